package harness

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"testing/fstest"
)

const pythonDispatch = `#!/bin/sh
PYTHONPATH=lib:venv:src exec python3 src/charm.py
`

const manifest = `bases:
  - name: ubuntu
    channel: "24.04"
    architectures: [` + runtime.GOARCH + `]
`

// PackCharm packs the folder tests/charms/<name>, and returns the archive. If
// the folder has a requirements.txt, which must pin every package, those go into
// venv/. A missing dispatch runs src/charm.py, and a missing manifest.yaml names
// this machine's architecture.
func PackCharm(name string) ([]byte, error) {
	root, err := Root()
	if err != nil {
		return nil, err
	}
	archive, err := packFolder(filepath.Join(root, "tests", "charms", name))
	if err != nil {
		return nil, fmt.Errorf("cannot pack charm %q: %w", name, err)
	}
	return archive, nil
}

func packFolder(dir string) ([]byte, error) {
	var archive bytes.Buffer
	p := packer{zip.NewWriter(&archive), map[string]bool{}}
	if err := p.add("", os.DirFS(dir)); err != nil {
		return nil, err
	}
	err := p.add("", fstest.MapFS{
		"dispatch":      {Data: []byte(pythonDispatch), Mode: 0o755},
		"manifest.yaml": {Data: []byte(manifest), Mode: 0o644},
	})
	if err == nil && p.added["requirements.txt"] {
		var venv string
		if venv, err = InstallPython(filepath.Join(dir, "requirements.txt")); err == nil {
			err = p.add("venv", os.DirFS(venv))
		}
	}
	if err := errors.Join(err, p.zip.Close()); err != nil {
		return nil, err
	}
	return archive.Bytes(), nil
}

type packer struct {
	zip   *zip.Writer
	added map[string]bool
}

// add puts files under a prefix, but for names that are there already.
func (p packer) add(prefix string, files fs.FS) error {
	return fs.WalkDir(files, ".", func(file string, entry fs.DirEntry, err error) error {
		name := path.Join(prefix, file)
		switch {
		case err == nil && entry.Name() == "__pycache__":
			return fs.SkipDir
		case err != nil || entry.IsDir() || p.added[name]:
			return err
		}
		p.added[name] = true
		info, statErr := fs.Stat(files, file)
		data, readErr := fs.ReadFile(files, file)
		if err := errors.Join(statErr, readErr); err != nil {
			return err
		}
		header := &zip.FileHeader{Name: name}
		header.SetMode(info.Mode())
		member, err := p.zip.CreateHeader(header)
		if err == nil {
			_, err = member.Write(data)
		}
		return err
	})
}

// InstallPython returns a cached folder with the packages that a requirements
// file pins, for the Python that hooks find.
func InstallPython(requirements string) (string, error) {
	pins, err := os.ReadFile(requirements)
	if err != nil {
		return "", err
	}
	version, err := hookPython()
	if err != nil {
		return "", err
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	cache = filepath.Join(cache, "juju-local", "venvs")
	venv := filepath.Join(cache, fmt.Sprintf("%s-%s-%.8x", runtime.GOARCH, version, sha256.Sum256(pins)))
	if _, err := os.Stat(venv); err == nil {
		return venv, nil
	}
	if err := os.MkdirAll(cache, 0o755); err != nil {
		return "", err
	}
	partial, err := os.MkdirTemp(cache, ".partial-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(partial)
	output, err := exec.Command("python3", "-m", "pip", "install", "--quiet", "--no-compile", "--no-deps", "--only-binary=:all:",
		"--python-version", version, "--target", partial, "--requirement", requirements).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("pip failed: %w; the tests need python3 with pip\n%s", err, output)
	}
	// Another test may have installed the same in the meantime.
	if err := os.Rename(partial, venv); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	return venv, nil
}

// Python returns the interpreter that hooks find on juju-local: the system's if
// there is one, whatever shim PATH has first.
func Python() string {
	const system = "/usr/bin/python3"
	if _, err := os.Stat(system); err != nil {
		return "python3"
	}
	return system
}

// hookPython gives the version of the Python that hooks find.
func hookPython() (string, error) {
	if juju := os.Getenv("JUJU"); juju != "" && filepath.Base(juju) != "juju-local" {
		return "3.12", nil // That of the base in the manifest.
	}
	version, err := exec.Command(Python(), "-c", "import sys; print(*sys.version_info[:2], sep='.')").Output()
	if err != nil {
		return "", fmt.Errorf("cannot run python3: %w; install Python 3.10 or later, with pip", err)
	}
	return strings.TrimSpace(string(version)), nil
}
