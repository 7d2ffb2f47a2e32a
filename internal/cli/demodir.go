package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/berth/berth/internal/disk"
	"github.com/berth/berth/internal/envfile"
)

// demoMark is the file by which a data directory is known to be the demo's.
const demoMark = "berth-demo"

// claimDemoDir returns a directory that holds nobody's installation. discard removes it if it is a temporary one.
func claimDemoDir(wanted string) (dir string, discard func() error, err error) {
	if wanted == "" {
		if dir, err = os.MkdirTemp("", "berth-demo-"); err != nil {
			return "", nil, fmt.Errorf("%w; name a directory with --data", err)
		}
		discard = func() error { return os.RemoveAll(dir) }
	} else {
		dir, discard = wanted, func() error { return nil }
	}
	has := func(name string) bool {
		_, err := os.Lstat(filepath.Join(dir, name))
		return err == nil
	}
	// The demo's nodes have other names, so these two show that a directory has been put to real use, even one that it has marked.
	foreign := []string{"node", "replica"}
	if !has(demoMark) {
		foreign = append(foreign, "control", envfile.Name, "lock", demoNodesDir)
	}
	if i := slices.IndexFunc(foreign, has); i >= 0 {
		return "", nil, fmt.Errorf("%s is not the demo's, and may be part of a real installation; give --data an empty directory, or leave it out", filepath.Join(dir, foreign[i]))
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", nil, err
	}
	if err := disk.Ensure(filepath.Join(dir, demoMark), []byte("This directory holds the data of \"berth demo\".\n"), 0o644); err != nil {
		return "", nil, errors.Join(err, discard())
	}
	return dir, discard, nil
}
