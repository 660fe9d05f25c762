package local

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"go.yaml.in/yaml/v3"

	"opensearch-charm/internal/testbench/model"
)

// AddCharm checks a packed charm or a charm's folder, and keeps a copy.
func (m *Machine) AddCharm(path string) (*model.Charm, error) {
	dir, err := m.newDir("charms")
	if err != nil {
		return nil, err
	}
	charm, err := copyCharm(dir, path)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot use charm %s: %w", path, err), RemoveAll(dir))
	}
	charm.Source = dir
	return charm, nil
}

func copyCharm(dir, path string) (*model.Charm, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, errors.New("no charm was found there; pack it first")
	}
	if info.IsDir() {
		charm, err := checkCharm(os.DirFS(path))
		if err != nil {
			return nil, err
		}
		return charm, os.CopyFS(dir, os.DirFS(path))
	}
	archive, err := zip.OpenReader(path)
	if err != nil {
		return nil, fmt.Errorf("%w; give a packed .charm file or a charm's folder", err)
	}
	defer archive.Close()
	charm, err := checkCharm(archive)
	if err != nil {
		return nil, err
	}
	return charm, unpack(dir, archive.File)
}

func checkCharm(files fs.FS) (*model.Charm, error) {
	charm, err := model.ReadCharm(files)
	if err != nil {
		return nil, err
	}
	if info, err := fs.Stat(files, "dispatch"); err != nil || info.Mode()&0o100 == 0 {
		return nil, errors.New("it needs an executable file named dispatch")
	}
	var manifest struct {
		Bases []struct {
			Architectures []string `yaml:"architectures"`
		} `yaml:"bases"`
	}
	data, err := fs.ReadFile(files, "manifest.yaml")
	if err != nil || yaml.Unmarshal(data, &manifest) != nil || len(manifest.Bases) == 0 {
		return nil, errors.New("it needs a manifest.yaml that lists its bases")
	}
	for _, base := range manifest.Bases {
		if len(base.Architectures) == 0 || slices.Contains(base.Architectures, runtime.GOARCH) {
			return charm, nil
		}
	}
	return nil, fmt.Errorf("it is not built for %s; use the one packed for this machine", runtime.GOARCH)
}

// unpack writes an archive's members under dir, and never outside it.
func unpack(dir string, members []*zip.File) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, member := range members {
		if err := unpackMember(root, member); err != nil {
			return fmt.Errorf("cannot unpack %s: %w", member.Name, err)
		}
	}
	return nil
}

func unpackMember(root *os.Root, member *zip.File) error {
	if member.Mode().IsDir() {
		return root.MkdirAll(member.Name, 0o755)
	}
	if err := root.MkdirAll(filepath.Dir(member.Name), 0o755); err != nil {
		return err
	}
	content, err := member.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	data, err := io.ReadAll(content)
	if err != nil {
		return err
	}
	if member.Mode()&fs.ModeSymlink != 0 {
		return root.Symlink(string(data), member.Name)
	}
	return root.WriteFile(member.Name, data, member.Mode().Perm()|0o600)
}
