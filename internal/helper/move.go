package helper

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

const movingName = ".moving"

// sweep removes what an interrupted move or installation left, since OpenSearch
// takes every folder there for a plugin.
func sweep(dir string) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if entry.Name() == movingName || strings.HasPrefix(entry.Name(), ".installing-") {
			err = errors.Join(err, os.RemoveAll(filepath.Join(dir, entry.Name())))
		}
	}
	return err
}

// move renames a folder, if it is there, to or from the folder unloaded. A folder
// of the image itself cannot be renamed on an overlay, so it is copied. Wherever
// that is cut short, a plugin's folder in unloaded is whole.
func move(from, to, unloaded string, rename func(from, to string) error) error {
	if _, err := os.Stat(from); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err := os.MkdirAll(unloaded, 0o755); err != nil {
		return err
	}
	unloading := filepath.Dir(to) == unloaded
	if _, err := os.Stat(to); err == nil {
		if unloading {
			return os.RemoveAll(from)
		}
		if err := os.RemoveAll(to); err != nil {
			return err
		}
	}
	if err := rename(from, to); !errors.Is(err, syscall.EXDEV) {
		return err
	}
	partial, discarded := filepath.Join(filepath.Dir(to), movingName), filepath.Join(unloaded, movingName)
	if err := errors.Join(os.RemoveAll(partial), os.RemoveAll(discarded)); err != nil {
		return err
	}
	if err := os.CopyFS(partial, os.DirFS(from)); err != nil {
		return err
	}
	if err := rename(partial, to); err != nil {
		return err
	}
	if unloading {
		return os.RemoveAll(from)
	}
	if err := rename(from, discarded); err != nil {
		return err
	}
	return os.RemoveAll(discarded)
}
