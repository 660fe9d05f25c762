package workloads

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// tree builds a folder tree. Paths in it are absolute, as a container sees them.
// It keeps its first error and then does nothing more, so that a recipe reads as
// a list of steps.
type tree struct {
	root string
	// owner is the user and group of what is added next, when root builds.
	owner int
	err   error
}

func (t *tree) failed(err error) bool {
	if t.err == nil {
		t.err = err
	}
	return t.err != nil
}

func (t *tree) path(name string) string {
	return filepath.Join(t.root, name)
}

func (t *tree) own(name string, mode fs.FileMode) {
	if os.Geteuid() == 0 && t.failed(os.Chown(t.path(name), t.owner, t.owner)) {
		return
	}
	t.failed(os.Chmod(t.path(name), mode))
}

// mkdir makes the folders, and their parents, that do not exist yet.
func (t *tree) mkdir(names ...string) {
	for _, name := range names {
		if _, err := os.Stat(t.path(name)); err == nil || t.err != nil {
			continue
		}
		if name != "/" {
			t.mkdir(filepath.Dir(name))
		}
		if !t.failed(os.Mkdir(t.path(name), 0o755)) {
			t.own(name, 0o755)
		}
	}
}

// vacate readies a name for a new file. An old one is never written to, as other
// trees may have links to it.
func (t *tree) vacate(name string) bool {
	t.mkdir(filepath.Dir(name))
	return t.err == nil && !t.failed(os.RemoveAll(t.path(name)))
}

func (t *tree) write(name string, data []byte, mode fs.FileMode) {
	if t.vacate(name) && !t.failed(os.WriteFile(t.path(name), data, mode)) {
		t.own(name, mode)
	}
}

func (t *tree) edit(name string, change func(string) string) {
	data, err := os.ReadFile(t.path(name))
	if !t.failed(err) {
		t.write(name, []byte(change(string(data))), 0o644)
	}
}

func (t *tree) symlink(name, target string) {
	if t.vacate(name) {
		t.failed(os.Symlink(target, t.path(name)))
	}
}

// list returns the names in a folder of the host.
func (t *tree) list(dir string) []string {
	entries, err := os.ReadDir(dir)
	t.failed(err)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// add brings in a file or folder of the host, following links. A file that
// already has the right owner and mode is shared by a hard link.
func (t *tree) add(name, source string) {
	source, err := filepath.EvalSymlinks(source)
	if t.failed(err) {
		return
	}
	info, err := os.Stat(source)
	if t.failed(err) {
		return
	}
	if info.IsDir() {
		t.mkdir(name)
		for _, child := range t.list(source) {
			t.add(filepath.Join(name, child), filepath.Join(source, child))
		}
		return
	}
	if !t.vacate(name) {
		return
	}
	mode := fs.FileMode(0o644)
	if info.Mode()&0o100 != 0 {
		mode = 0o755
	}
	if info.Mode() == mode && t.owns(info) && os.Link(source, t.path(name)) == nil {
		return
	}
	if !t.failed(copyFile(t.path(name), source)) {
		t.own(name, mode)
	}
}

func (t *tree) owns(info fs.FileInfo) bool {
	uid, gid := os.Geteuid(), os.Getegid()
	if uid == 0 {
		uid, gid = t.owner, t.owner
	}
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(stat.Uid) == uid && int(stat.Gid) == gid
}

func copyFile(dest, source string) error {
	in, err := os.Open(source)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := os.Create(dest)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Close())
}
