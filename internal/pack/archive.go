package pack

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// archive maps the name of each member to its content.
type archive map[string][]byte

// digest is kept as the zip file's comment, to tell whether it is up to date.
func (a archive) digest() string {
	sum := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(a)) {
		fmt.Fprintf(sum, "%q %x\n", name, sha256.Sum256(a[name]))
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}

// save replaces the file at path in one step, unless it has this content already.
func (a archive) save(path string) error {
	digest := a.digest()
	if old, err := zip.OpenReader(path); err == nil {
		defer old.Close()
		if old.Comment == digest {
			return nil
		}
	}
	data, err := a.zip(digest)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	next, err := os.CreateTemp(filepath.Dir(path), ".pack-")
	if err != nil {
		return err
	}
	defer os.Remove(next.Name())
	_, err = next.Write(data)
	if err := errors.Join(err, next.Chmod(0o644), next.Close()); err != nil {
		return err
	}
	return os.Rename(next.Name(), path)
}

func (a archive) zip(comment string) ([]byte, error) {
	var data bytes.Buffer
	w := zip.NewWriter(&data)
	for _, name := range slices.Sorted(maps.Keys(a)) {
		header := &zip.FileHeader{Name: name, Method: zip.Deflate, Modified: time.Date(1980, 1, 1, 0, 0, 0, 0, time.UTC)}
		header.SetMode(0o644)
		if name == "dispatch" {
			header.SetMode(0o755)
		}
		member, err := w.CreateHeader(header)
		if err != nil {
			return nil, err
		}
		if _, err := member.Write(a[name]); err != nil {
			return nil, err
		}
	}
	err := errors.Join(w.SetComment(comment), w.Close())
	return data.Bytes(), err
}

func readMember(path, name string) ([]byte, error) {
	r, err := zip.OpenReader(path)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return fs.ReadFile(r, name)
}
