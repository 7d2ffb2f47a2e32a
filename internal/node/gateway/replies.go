package gateway

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"log/slog"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/berth/berth/internal/disk"
	"github.com/berth/berth/internal/link"
)

const (
	repliesDir    = "replies"
	repliesSuffix = ".json"
)

func replyKey(port, name string) string { return port + "/" + name }

func repliesPath(dir, world string) string {
	return filepath.Join(dir, repliesDir, url.PathEscape(world)+repliesSuffix)
}

func worldsWithReplies(dir string) (worlds []string) {
	files, _ := os.ReadDir(filepath.Join(dir, repliesDir)) // it is made with the first reply
	for _, file := range files {
		name, whole := strings.CutSuffix(file.Name(), repliesSuffix)
		if world, err := url.PathUnescape(name); whole && err == nil {
			worlds = append(worlds, world)
		}
	}
	return worlds
}

func deleteReplies(dir string, doomed func(world string) bool) (err error) {
	for _, world := range worldsWithReplies(dir) {
		if doomed(world) {
			err = errors.Join(err, os.Remove(repliesPath(dir, world)))
		}
	}
	return err
}

// replyStore holds each world's last real status replies. Its get and put never wait for the disk.
type replyStore struct {
	dir     string
	changed link.Bell
	// writing is held while files change.
	writing sync.Mutex

	mu      sync.Mutex
	byWorld map[string]map[string][]byte
	unsaved map[string]bool
}

func loadReplies(dir string) *replyStore {
	s := &replyStore{dir: dir, changed: link.NewBell(), byWorld: map[string]map[string][]byte{}, unsaved: map[string]bool{}}
	for _, world := range worldsWithReplies(dir) {
		var replies map[string][]byte
		// A damaged file costs only the answers until the world is next awake.
		if content, err := os.ReadFile(repliesPath(dir, world)); err == nil && json.Unmarshal(content, &replies) == nil {
			s.byWorld[world] = replies
		}
	}
	return s
}

func (s *replyStore) get(world, key string) []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.byWorld[world][key]
}

func (s *replyStore) put(world, key string, reply []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if bytes.Equal(s.byWorld[world][key], reply) {
		return
	}
	if s.byWorld[world] == nil {
		s.byWorld[world] = map[string][]byte{}
	}
	s.byWorld[world][key], s.unsaved[world] = reply, true
	s.changed.Ring()
}

func (s *replyStore) forget(doomed func(world string) bool) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.mu.Lock()
	maps.DeleteFunc(s.byWorld, func(world string, _ map[string][]byte) bool { return doomed(world) })
	maps.DeleteFunc(s.unsaved, func(world string, _ bool) bool { return doomed(world) })
	s.mu.Unlock()
	return deleteReplies(s.dir, doomed)
}

// keepSaving writes changes, at most once a second, until ctx ends.
func (s *replyStore) keepSaving(ctx context.Context) {
	for ctx.Err() == nil {
		select {
		case <-s.changed:
		case <-ctx.Done():
		}
		s.save()
		link.Pause(ctx, retryPause)
	}
	s.save()
}

func (s *replyStore) save() {
	s.writing.Lock()
	defer s.writing.Unlock()
	changed := map[string]map[string][]byte{}
	s.mu.Lock()
	for world := range s.unsaved {
		changed[world] = maps.Clone(s.byWorld[world])
	}
	clear(s.unsaved)
	s.mu.Unlock()
	for world, replies := range changed {
		content, _ := json.Marshal(replies) // bytes always can be
		err := os.Mkdir(filepath.Join(s.dir, repliesDir), 0o700)
		if err == nil || errors.Is(err, fs.ErrExist) {
			err = disk.WriteDurably(repliesPath(s.dir, world), content, 0o600)
		}
		if err != nil {
			slog.Warn("a world's status replies are in memory only", "world", world, "error", err)
		}
	}
}
