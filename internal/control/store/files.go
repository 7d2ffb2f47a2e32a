package store

import (
	"context"
	"errors"
	"io"
)

// MaxPart is the most bytes that one Write or Read of Files takes.
const MaxPart = 1 << 20

// Files keeps what is too large or too secret for a record, where every replica reaches it. A name is a
// path with slashes that Berth has made, such as "backups/ID.tar.gz". A missing file is fs.ErrNotExist.
//
// A file is written under a name that ends in Unfinished, and never changes once it is renamed.
type Files interface {
	// Write replaces all from offset on, which is at most the file's size. At offset 0 it creates the file.
	Write(ctx context.Context, name string, offset int64, data []byte) error
	// Rename makes the file durable under its new name, in place of any other.
	Rename(ctx context.Context, from, to string) error
	// Read returns up to limit bytes, and fewer only at the file's end.
	Read(ctx context.Context, name string, offset int64, limit int) ([]byte, error)
	// Delete succeeds also if there is no such file.
	Delete(ctx context.Context, name string) error
	// List returns the files in a folder such as "backups", by name.
	List(ctx context.Context, folder string) ([]File, error)
}

// Folders lists all that Files has, and so what a backup holds.
var Folders = []string{"backups", "builds"}

// Unfinished ends the name of a file that is still being written.
const Unfinished = ".part"

// File is an entry of Files.
type File struct {
	Name string
	Size int64
}

// ErrGap refuses a Write beyond a file's end.
var ErrGap = errors.New("the part starts beyond the end of what has been written")

// Copy writes a whole file to w.
func Copy(ctx context.Context, w io.Writer, files Files, name string) error {
	for offset := int64(0); ; offset += MaxPart {
		part, err := files.Read(ctx, name, offset, MaxPart)
		if err == nil {
			_, err = w.Write(part)
		}
		if err != nil || len(part) < MaxPart {
			return err
		}
	}
}
