package archive

import (
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"slices"

	"github.com/berth/berth/internal/core/world"
)

// Send packs what dir holds, with every name below prefix, and passes the archive to send in parts of at most world.ChunkBytes.
func Send(ctx context.Context, dir, prefix string, send func(offset int64, data []byte) error) (size int64, checksum string, err error) {
	digest, parts := sha256.New(), &sender{send: send}
	buffered := bufio.NewWriterSize(parts, world.ChunkBytes)
	err = cmp.Or(pack(ctx, io.MultiWriter(digest, buffered), dir, prefix), buffered.Flush())
	return parts.offset, hex.EncodeToString(digest.Sum(nil)), cmp.Or(parts.err, err)
}

type sender struct {
	send   func(offset int64, data []byte) error
	offset int64
	err    error
}

func (s *sender) Write(data []byte) (int, error) {
	for part := range slices.Chunk(data, world.ChunkBytes) {
		// The part may be sent after send has given up waiting.
		if s.err = s.send(s.offset, slices.Clone(part)); s.err != nil {
			return 0, s.err
		}
		s.offset += int64(len(part))
	}
	return len(data), nil
}

// Fetch returns a reader of size bytes that gets them in parts.
func Fetch(size int64, fetch func(offset int64) ([]byte, error)) io.Reader {
	return &fetcher{fetch: fetch, size: size}
}

type fetcher struct {
	fetch        func(offset int64) ([]byte, error)
	offset, size int64
	unread       []byte
}

func (f *fetcher) Read(buffer []byte) (count int, err error) {
	if f.offset >= f.size {
		return 0, io.EOF
	}
	if len(f.unread) == 0 {
		if f.unread, err = f.fetch(f.offset); len(f.unread) == 0 {
			return 0, cmp.Or(err, io.ErrUnexpectedEOF)
		}
	}
	count = copy(buffer, f.unread)
	f.unread, f.offset = f.unread[count:], f.offset+int64(count)
	return count, nil
}
