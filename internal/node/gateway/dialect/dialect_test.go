package dialect

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/berth/berth/internal/core/game"
)

func handshake(host string, intent byte) string {
	varint := func(n int) string {
		if n < 128 {
			return string([]byte{byte(n)})
		}
		return string([]byte{byte(n) | 0x80, byte(n >> 7)})
	}
	body := "\x00\xf2\x05" + varint(len(host)) + host + "\x63\xdd" + string([]byte{intent})
	return varint(len(body)) + body
}

var streams = []struct {
	name    string
	dialect game.Dialect
	sent    string
	kind    Kind
	asks    string
}{
	{"nothing", game.Minecraft, "", Undecided, ""},
	{"half a handshake", game.Minecraft, handshake("host", 2)[:6], Undecided, ""},
	{"status", game.Minecraft, handshake("host", 1) + "\x01\x00", Query, "status"},
	{"status and ping", game.Minecraft, handshake("host", 1) + "\x01\x00\x09\x0112345678", Query, "status status"},
	{"login after status", game.Minecraft, handshake("host", 1) + handshake("host", 2), Query, ""},
	{"own probe", game.Minecraft, minecraftStatusProbe, Query, "status"},
	{"login", game.Minecraft, handshake("host", 2) + "\x05\x00\x03bob", Player, ""},
	{"login through Forge", game.Minecraft, handshake("host\x00FML3\x00", 2), Player, ""},
	{"transfer", game.Minecraft, handshake("host", 3), Player, ""},
	{"legacy ping", game.Minecraft, "\xfe\x01\xfa\x00\x0b", Query, "legacy"},
	{"other intent", game.Minecraft, handshake("host", 4), Unknown, ""},
	{"huge packet", game.Minecraft, "\xff\xff\x7f", Unknown, ""},
	{"TLS", game.Minecraft, "\x16\x03\x01" + strings.Repeat("\x00", 30), Unknown, ""},
	{"game info", game.OpenTTD, "\x03\x00\x07", Query, "info"},
	{"game and company info", game.OpenTTD, "\x03\x00\x07\x03\x00\x04", Query, "info"},
	{"join", game.OpenTTD, "\x08\x00\x0213.0\x00", Player, ""},
	{"join after game info", game.OpenTTD, "\x03\x00\x07\x08\x00\x0213.0\x00", Player, "info"},
	{"HTTP", game.OpenTTD, "GET / HTTP/1.1\r\n", Unknown, ""},
}

func follow(spoken game.Dialect, pieces ...[]byte) (*Stream, string) {
	stream := NewStream(spoken)
	var asks []string
	for _, piece := range pieces {
		for _, question := range stream.Feed(piece) {
			asks = append(asks, question.Reply)
		}
	}
	return stream, strings.Join(asks, " ")
}

func TestStreamsHoweverTheyAreCut(t *testing.T) {
	for _, c := range streams {
		for cut := range len(c.sent) + 1 {
			if stream, asks := follow(c.dialect, []byte(c.sent[:cut]), []byte(c.sent[cut:])); stream.Kind != c.kind || asks != c.asks {
				t.Errorf("%s cut at %d: %q asking %q, want %q asking %q", c.name, cut, stream.Kind, asks, c.kind, c.asks)
			}
		}
	}
}

func TestHandshakeThatStartsLikeALegacyPing(t *testing.T) {
	sent := handshake(strings.Repeat("h", 246), 2)
	if stream, _ := follow(game.Minecraft, []byte(sent)); !strings.HasPrefix(sent, "\xfe\x01") || stream.Kind != Player {
		t.Fatalf("%q is %q", sent[:4], stream.Kind)
	}
}

var datagrams = []struct {
	dialect game.Dialect
	sent    string
	kind    Kind
	answer  string
}{
	{game.NoDialect, "", Player, ""},
	{game.OpenTTD, "\x03\x00\x00", Query, ""},
	{game.Minecraft, "\xfe\xfd\x09\x00\x00\x00\x01", Query, ""},
	{game.Minecraft, "voice", Unknown, ""},
	{game.Quake3, outOfBand + "getstatus\x00", Query, "getstatus\n\\a\\b\nplayers"},
	{game.Quake3, outOfBand + "GetInfo xyz\n", Query, "getinfo\n\\a\\b\\challenge\\xyz\nplayers"},
	{game.Quake3, outOfBand + `getinfo x\a\c`, Query, "getinfo\n\\a\\b\nplayers"},
	{game.Quake3, outOfBand + "getinfo " + strings.Repeat("x", 129), Query, ""},
	{game.Quake3, outOfBand + "getchallenge 1 Quake3Arena", Player, ""},
	{game.Quake3, outOfBand + "connect \x01\x02", Player, ""},
	{game.Quake3, outOfBand + "rcon secret status", Unknown, ""},
	{game.Quake3, "\x01\x00\x00\x00getinfo", Unknown, ""},
	{game.Source, outOfBand + "TSource Engine Query\x00", Query, ""},
	{game.Source, outOfBand + "U\xff\xff\xff\xff", Query, ""},
	{game.Source, outOfBand + "qconnect0x00000000", Player, ""},
	{game.Teeworlds, "\x04\x00\x00\xff\xff\xff\xff\x05ABCD", Knock, ""},
	{game.Teeworlds, "\x04\x00\x00WXYZ\x01ABCD", Player, ""},
	{game.Teeworlds, "\x10\x00\x00\x01TKEN", Player, ""},
	{game.Teeworlds, "\x21WXYZABCD" + outOfBand + "gie3", Query, ""},
	{game.Teeworlds, "\x00\x05\x01WXYZinput", Unknown, ""},
}

func TestDatagrams(t *testing.T) {
	for _, c := range datagrams {
		kind, question := ReadDatagram(c.dialect, []byte(c.sent))
		var answer []byte
		if question.Reply != "" {
			answer = question.Answer([]byte(question.Reply + "\n\\a\\b\nplayers"))
		}
		if kind != c.kind || string(answer) != c.answer {
			t.Errorf("%s %q: %q answered %q, want %q answered %q", c.dialect, c.sent, kind, answer, c.kind, c.answer)
		}
	}
}

var replies = []struct {
	dialect  game.Dialect
	protocol game.Protocol
	heard    string
	want     string
}{
	{game.Minecraft, game.TCP, "\x04\x00\x02{}\x09\x01", "status \x04\x00\x02{}"},
	{game.Minecraft, game.TCP, "\x04\x00\x02{", ""},
	{game.Minecraft, game.TCP, "\x09\x0112345678", ""},
	{game.Minecraft, game.TCP, "\xff\x00\x02\x00\xa7\x001", "legacy \xff\x00\x02\x00\xa7\x001"},
	{game.Minecraft, game.TCP, "\xff\x00\x03\x00\xa7\x001", ""},
	{game.OpenTTD, game.TCP, "\x05\x00\x06abc", "info \x05\x00\x06ab"},
	{game.OpenTTD, game.TCP, "\x05\x00\x06a", ""},
	{game.OpenTTD, game.TCP, "\x03\x00\x01", ""},
	{game.OpenTTD, game.UDP, "\x05\x00\x06ab", ""},
	{game.Quake3, game.UDP, outOfBand + "infoResponse\n\\a\\challenge\\challenge\\x", "getinfo " + outOfBand + "infoResponse\n\\a\\challenge"},
	{game.Quake3, game.UDP, outOfBand + "statusResponse\n\\challenge\\x\\a\\b\n0 0 \"p\"\n", "getstatus " + outOfBand + "statusResponse\n\\a\\b\n0 0 \"p\"\n"},
	{game.Quake3, game.UDP, outOfBand + "challengeResponse 1", ""},
}

func TestReplies(t *testing.T) {
	for _, c := range replies {
		got := ""
		if reply, found := ReadReply(c.dialect, c.protocol, []byte(c.heard)); found {
			got = fmt.Sprintf("%s %s", reply.Name, reply.Content)
		}
		if got != c.want {
			t.Errorf("%s %q: got %q, want %q", c.dialect, c.heard, got, c.want)
		}
	}
}

func FuzzDialects(f *testing.F) {
	for _, c := range streams {
		f.Add([]byte(c.sent), uint16(2))
	}
	for _, c := range datagrams {
		f.Add([]byte(c.sent), uint16(0))
	}
	for _, c := range replies {
		f.Add([]byte(c.heard), uint16(0))
	}
	f.Fuzz(func(t *testing.T, data []byte, at uint16) {
		for _, name := range game.NoDialect.Choices() {
			spoken := game.Dialect(name)
			AnswersQuery(spoken, data)
			if _, question := ReadDatagram(spoken, data); len(question.Answer(data)) > len(data)+len(challengeKey)+maxChallengeBytes {
				t.Errorf("%s: the answer grew too much", spoken)
			}
			for _, protocol := range []game.Protocol{game.TCP, game.UDP} {
				if reply, _ := ReadReply(spoken, protocol, data); len(reply.Content) > len(data) {
					t.Errorf("%s: the reply grew", spoken)
				}
			}
			if NewStream(spoken) != nil {
				checkStream(t, spoken, data, min(int(at), len(data)))
			}
		}
	})
}

func checkStream(t *testing.T, spoken game.Dialect, data []byte, cut int) {
	whole, asks := follow(spoken, data)
	if whole.following() && len(whole.Unread) > maxPacketBytes+3 {
		t.Errorf("%s: %d bytes are kept", spoken, len(whole.Unread))
	}
	// Only silence tells a legacy ping from the start of some handshakes.
	if bytes.HasPrefix(data, []byte{0xfe}) {
		return
	}
	if pieces, asksInPieces := follow(spoken, data[:cut], data[cut:]); pieces.Kind != whole.Kind || asksInPieces != asks {
		t.Errorf("%s: %q asking %q, but cut at %d %q asking %q", spoken, whole.Kind, asks, cut, pieces.Kind, asksInPieces)
	}
}
