package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
)

// openInput takes "-" for standard input, which closing leaves open.
func openInput(path string) (io.ReadCloser, error) {
	if path == "-" {
		return io.NopCloser(os.Stdin), nil
	}
	return os.Open(path)
}

// inputName is what findings call the input at path.
func inputName(path string) string {
	if path == "-" {
		return "stdin"
	}
	return path
}

func readUpTo(path string, limit int64) ([]byte, error) {
	file, err := openInput(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, limit))
}

// checkDirectory refuses what cannot be uploaded as a directory.
func checkDirectory(path string) error {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return cmp.Or(err, fmt.Errorf("%s is not a directory; unpack an archive first", path))
	}
	return nil
}
