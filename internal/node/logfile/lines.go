package logfile

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

// MaxLineBytes is how much of a line ReadLine returns.
const MaxLineBytes = 8 << 10

// NewLineReader reads output for ReadLine, and flushes log before each wait.
func NewLineReader(output io.Reader, log *Writer) *bufio.Reader {
	return bufio.NewReaderSize(flushFirst{output, log}, MaxLineBytes)
}

type flushFirst struct {
	source io.Reader
	log    *Writer
}

func (f flushFirst) Read(buffer []byte) (int, error) {
	f.log.Flush()
	return f.source.Read(buffer)
}

// ReadLine returns the next line without its end. The result is valid until the next call.
// Of an overlong line it returns the start: the rest must not pass for a line of its own.
func ReadLine(lines *bufio.Reader) ([]byte, error) {
	line, err := lines.ReadSlice('\n')
	if !errors.Is(err, bufio.ErrBufferFull) {
		return bytes.TrimRight(line, "\r\n"), err
	}
	line = append(bytes.Clone(line), " [cut]"...)
	for errors.Is(err, bufio.ErrBufferFull) {
		_, err = lines.ReadSlice('\n')
	}
	return line, err
}
