package words

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

// DecodeFile returns the text of a file as people save it: UTF-8 or UTF-16, with or
// without a byte order mark, with any kind of line end. The result's lines end in "\n".
func DecodeFile(content []byte) (string, error) {
	if order, ok := utf16Order(content); ok {
		decoded, err := unicode.UTF16(order, unicode.UseBOM).NewDecoder().Bytes(content)
		if err != nil {
			return "", fmt.Errorf("the file is not valid UTF-16: %w", err)
		}
		content = decoded
	}
	// Files that were joined together have a mark at the start of each part.
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n", "\ufeff", "").Replace(string(content))
	number := 0
	for line := range strings.Lines(text) {
		if number++; !utf8.ValidString(line) || strings.Contains(line, "\x00") {
			return "", fmt.Errorf("line %d is not UTF-8 text; save the file as UTF-8", number)
		}
	}
	return text, nil
}

func utf16Order(content []byte) (unicode.Endianness, bool) {
	if len(content) < 2 {
		return unicode.BigEndian, false
	}
	if bytes.HasPrefix(content, []byte{0xff, 0xfe}) || content[0] != 0 && content[1] == 0 {
		return unicode.LittleEndian, true
	}
	return unicode.BigEndian, bytes.HasPrefix(content, []byte{0xfe, 0xff}) || content[0] == 0 && content[1] != 0
}
