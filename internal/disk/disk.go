// Package disk writes the small files of a data directory, and keeps a second process out of it.
package disk

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
)

// WriteDurably replaces a file so that it holds the old or the new content even after a power cut.
func WriteDurably(path string, content []byte, mode os.FileMode) error {
	if err := replace(path, content, mode, true); err != nil {
		return err
	}
	return syncDir(path)
}

// Keep returns a private file's content, and first writes what create returns if there is no such file.
func Keep(path string, create func() ([]byte, error)) ([]byte, error) {
	content, err := os.ReadFile(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return content, err
	}
	if content, err = create(); err != nil {
		return nil, err
	}
	return content, WriteDurably(path, content, 0o600)
}

// WriteJSONDurably is WriteJSON that lasts through a power cut.
func WriteJSONDurably(path string, value any) error {
	content, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return WriteDurably(path, content, 0o600)
}

// RenameDurably is os.Rename that lasts through a power cut.
func RenameDurably(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return syncDir(to)
}

func syncDir(path string) error {
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	_ = dir.Sync() // Windows cannot sync a directory
	return dir.Close()
}

// Ensure is WriteDurably unless the file already has that content, so that a restart works on a full disk.
func Ensure(path string, content []byte, mode os.FileMode) error {
	if present, err := os.ReadFile(path); err == nil && bytes.Equal(present, content) {
		return nil
	}
	return WriteDurably(path, content, mode)
}

// WriteJSON stores a value so that the file holds the old or the new one even if this process is killed.
// It does not wait for the disk, and so suits facts about processes, which a power cut ends anyway.
//
// It appends a line, which costs a sixth of replacing the file, and replaces it only when it has grown.
func WriteJSON(path string, value any) error {
	content, err := json.Marshal(value)
	if err != nil {
		return err
	}
	// O_NONBLOCK means nothing for a file, and spares the four system calls with which Go would set and unset it.
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND|syscall.O_NONBLOCK, 0o600)
	if err != nil {
		return err
	}
	if info, err := file.Stat(); err == nil && info.Size() > int64(max(32<<10, 4*len(content))) {
		return errors.Join(file.Close(), replace(path, content, 0o600, false))
	}
	// The line break comes first, so that a line which was cut short spoils no other.
	_, err = file.Write(append([]byte{'\n'}, content...))
	return errors.Join(err, file.Close())
}

// ReadJSON reads the last value that WriteJSON stored whole.
func ReadJSON(path string, value any) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	for _, line := range slices.Backward(bytes.Split(content, []byte{'\n'})) {
		if json.Valid(line) {
			return json.Unmarshal(line, value)
		}
	}
	return fmt.Errorf("%s holds no whole JSON value", path)
}

func replace(path string, content []byte, mode os.FileMode, sync bool) error {
	temporary := path + ".new"
	file, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode)
	if err != nil {
		return err
	}
	if _, err = file.Write(content); err == nil && sync {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err == nil {
		err = os.Rename(temporary, path)
	}
	if err != nil {
		_ = os.Remove(temporary)
	}
	return err
}
