package process

import (
	"cmp"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/words"
	"github.com/berth/berth/internal/node/driver"
)

func (r *Runtime) writeFiles(launch driver.Launch, work string, values map[string]string) error {
	if err := cmp.Or(os.MkdirAll(r.layout.ServerDir(launch.ID), 0o711), os.MkdirAll(work, 0o700)); err != nil {
		return err
	}
	// A world's directory has been the game's, or an archive's, so a link in it must not lead anywhere else.
	root, err := os.OpenRoot(work)
	if err != nil {
		return err
	}
	defer root.Close()
	for name, file := range launch.Game.Files {
		if err := writeFile(root, name, game.Fill(file.Text, values), file.Merge); err != nil {
			return fmt.Errorf("its file %s: %w", name, err)
		}
	}
	owned := []string{work}
	if launch.Certificate != nil {
		files := r.CertificateFiles(launch.ID)
		owned = append(owned, filepath.Dir(files.Key))
		if err := writeCertificate(files, *launch.Certificate); err != nil {
			return err
		}
	}
	for _, dir := range owned {
		err = cmp.Or(err, r.giveToUser(dir))
	}
	return err
}

func writeCertificate(files driver.CertificateFiles, certificate driver.Certificate) error {
	issuers, root := splitChain(certificate.Chain)
	err := os.MkdirAll(filepath.Dir(files.Key), 0o700)
	for path, content := range map[string][]byte{files.Certificate: certificate.Chain, files.Key: certificate.Key, files.Issuers: issuers, files.Root: root} {
		err = cmp.Or(err, os.WriteFile(path, content, 0o600))
	}
	return err
}

// splitChain takes a certificate that stands alone for its own issuer, because TLS libraries refuse an empty file.
func splitChain(chain []byte) (issuers, root []byte) {
	var certificates [][]byte
	for block, rest := pem.Decode(chain); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			root = pem.EncodeToMemory(block)
			certificates = append(certificates, root)
		}
	}
	if len(certificates) < 2 {
		return root, root
	}
	return slices.Concat(certificates[1:]...), root
}

// writeFile replaces a file in one step, so that a full disk does not cost a world its settings.
func writeFile(root *os.Root, name, text string, merge bool) error {
	present, err := root.ReadFile(name)
	if merge && err == nil {
		// Settings in an older encoding are merged as the bytes that they are.
		decoded, decodeErr := words.DecodeFile(present)
		if decodeErr != nil {
			decoded = string(present)
		}
		text = game.MergeSettings(decoded, text)
	}
	switch {
	case err == nil && string(present) == text:
		return nil
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return err
	}
	if err := cmp.Or(root.MkdirAll(path.Dir(name), 0o700), root.WriteFile(name+".new", []byte(text), 0o600)); err != nil {
		return err
	}
	return root.Rename(name+".new", name)
}

func (r *Runtime) giveToUser(dir string) error {
	if r.user == nil {
		return nil
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	// Everything is listed first and the directories go last, so that the user cannot swap a path meanwhile.
	var paths []string
	if err := fs.WalkDir(root.FS(), ".", func(path string, _ fs.DirEntry, err error) error {
		paths = append(paths, path)
		return err
	}); err != nil {
		return err
	}
	for _, path := range slices.Backward(paths) {
		if err := root.Lchown(path, r.user.UID, r.user.GID); err != nil {
			return err
		}
	}
	return nil
}
