package gamelog

import (
	"net/netip"
	"regexp"
	"strings"
	"unicode/utf8"
)

const (
	// MaxLineBytes is the longest line that is read. One that the keeper has cut is longer, by its mark.
	MaxLineBytes   = 8 << 10
	maxSourceBytes = 1024
	maxFieldBytes  = 256
)

// plain removes what a game prints for a terminal's sake. It obeys none of it, or chat could rub out its own sender.
func plain(text string) string {
	text = strings.ToValidUTF8(text, "\ufffd")
	var kept strings.Builder
	for {
		before, after, found := strings.Cut(text, "\x1b[")
		if !found {
			break
		}
		if rest := strings.TrimLeft(after, "0123456789;?"); rest != "" && isLetter(rest[0]) {
			kept.WriteString(before)
			text = rest[1:]
		} else {
			kept.WriteString(text[:len(text)-len(after)])
			text = after
		}
	}
	if kept.Len() > 0 {
		text = kept.String() + text
	}
	return strings.TrimLeft(strings.TrimRight(text, "\r"), "\r\u200e\u200f\ufeff")
}

func isLetter(b byte) bool { return 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' }

// clip returns at most limit bytes of whole characters, in a copy that does not keep the line alive.
func clip(text string, limit int) string {
	if len(text) > limit {
		for !utf8.RuneStart(text[limit]) {
			limit--
		}
		text = text[:limit]
	}
	return strings.Clone(text)
}

// hostOf returns the IP address in text, which may have brackets or a port. It is empty for anything else.
func hostOf(text string) string {
	address, err := netip.ParseAddr(strings.Trim(text, "[]"))
	if colon := strings.LastIndexByte(text, ':'); err != nil && colon > 0 {
		address, err = netip.ParseAddr(strings.Trim(text[:colon], "[]"))
	}
	if err != nil {
		return ""
	}
	return address.Unmap().WithZone("").String()
}

const (
	addressBytes  = "0123456789abcdefABCDEF:."
	hiddenAddress = "[address]"
)

// addressLike errs on the side of matching: games print addresses in forms that no parser takes.
var addressLike = func() *regexp.Regexp {
	const (
		v4   = `\d{1,3}(?:\.\d{1,3}){3}`
		v6   = `(?:[[:xdigit:]:]*::|(?:[[:xdigit:]]{1,4}:){6})[[:xdigit:]:.]*(?:%[\w.-]+)?`
		port = `(?::\d+)?`
	)
	return regexp.MustCompile(`\[(?:` + v6 + `)\]` + port + `|` + v6 + `|` + v4 + port)
}()

func hideAddresses(text string, limit int) string {
	if len(text) > limit-utf8.UTFMax {
		// The text may have been clipped inside an address.
		text = strings.TrimRight(text, addressBytes)
	}
	return clip(addressLike.ReplaceAllLiteralString(text, hiddenAddress), limit)
}

// WithoutAddress returns the stay with no address in its player, its source line or its reason.
func (s Stay) WithoutAddress() Stay {
	s.Player.Address = ""
	s.Source.Text = hideAddresses(s.Source.Text, maxSourceBytes)
	s.Reason = hideAddresses(s.Reason, maxSourceBytes)
	return s
}
