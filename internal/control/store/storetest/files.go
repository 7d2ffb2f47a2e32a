package storetest

import (
	"bytes"
	"errors"
	"io/fs"
	"math/rand/v2"
	"testing"

	"github.com/berth/berth/internal/control/store"
)

// RunFiles tests empty files, and the keys beside them.
func RunFiles(t *testing.T, files store.Files, keys store.Keys) {
	s, ctx := &subject{t: t}, t.Context()
	_, err := files.Read(ctx, "builds/a", 0, 1)
	s.equal([]any{errors.Is(err, fs.ErrNotExist), files.Write(ctx, "builds/a", 1, nil), files.Delete(ctx, "builds/a")}, []any{true, store.ErrGap, nil})

	// Parts of any size, some of which go back over earlier ones, are read from anywhere.
	source := rand.NewChaCha8([32]byte{})
	random, whole := rand.New(source), []byte{}
	for i := range 30 {
		part, offset := make([]byte, []int{0, 1, 1000, store.MaxPart}[random.IntN(4)]), len(whole)
		if i%3 == 2 {
			offset = random.IntN(len(whole) + 1)
		}
		_, _ = source.Read(part)
		whole = append(whole[:offset], part...)
		s.equal(files.Write(ctx, "builds/a.part", int64(offset), part), nil)
		from, limit := random.IntN(len(whole)+2), 1+random.IntN(store.MaxPart)
		read, err := files.Read(ctx, "builds/a.part", int64(from), limit)
		s.equal([]any{i, err, bytes.Equal(read, whole[min(from, len(whole)):min(from+limit, len(whole))])}, []any{i, nil, true})
	}
	s.equal(files.Write(ctx, "builds/a.part", int64(len(whole))+1, nil), store.ErrGap)

	s.equal(errors.Join(files.Write(ctx, "builds/a", 0, []byte("old")), files.Write(ctx, "builds/empty", 0, nil), files.Write(ctx, "builds2/b", 0, nil)), nil)
	s.equal(files.Rename(ctx, "builds/a.part", "builds/a"), nil)
	s.equal(errors.Is(files.Rename(ctx, "builds/a.part", "builds/a"), fs.ErrNotExist), true)
	var copied bytes.Buffer
	s.equal([]any{store.Copy(ctx, &copied, files, "builds/a"), bytes.Equal(copied.Bytes(), whole)}, []any{nil, true})
	listed, err := files.List(ctx, "builds")
	s.equal([]any{listed, err}, []any{[]store.File{{Name: "builds/a", Size: int64(len(whole))}, {Name: "builds/empty"}}, nil})
	s.equal(files.Delete(ctx, "builds/a"), nil)
	s.equal(errors.Is(store.Copy(ctx, &copied, files, "builds/a"), fs.ErrNotExist), true)

	for _, offered := range []string{"first", "second"} {
		kept, err := keys("a.key", func() ([]byte, error) { return []byte(offered), nil })
		s.equal([]any{string(kept), err}, []any{"first", nil})
	}
}
