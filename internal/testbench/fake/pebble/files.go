package pebble

import (
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"syscall"

	"opensearch-charm/containers"
)

// Files is a file tree: that of a container, or a volume. Its methods are what
// a program in the container does, so they pass no hook of the Pebble.
type Files struct {
	// Full makes every write to this tree fail for lack of space.
	Full bool
	root *entry
}

type entry struct {
	mode     fs.FileMode
	owner    containers.Owner
	content  []byte
	children map[string]*entry
	// mounted is set on the root of a tree.
	mounted *Files
}

// NewFiles returns an empty tree that belongs to root.
func NewFiles() *Files {
	f := &Files{root: newFolder(containers.Owner{}, 0o755)}
	f.root.mounted = f
	return f
}

func newFolder(owner containers.Owner, mode fs.FileMode) *entry {
	return &entry{mode: fs.ModeDir | mode, owner: owner, children: map[string]*entry{}}
}

func (e *entry) info(name string) containers.FileInfo {
	return containers.FileInfo{Name: name, Size: int64(len(e.content)), Mode: e.mode, Owner: e.owner}
}

func errRelative(file string) error {
	return fmt.Errorf("path must be absolute, got %q", file)
}

func (f *Files) find(file string) (*entry, error) {
	if !path.IsAbs(file) {
		return nil, errRelative(file)
	}
	at := f.root
	for name := range strings.SplitSeq(file, "/") {
		if name == "" {
			continue
		}
		if at = at.children[name]; at == nil {
			return nil, &fs.PathError{Op: "open", Path: file, Err: fs.ErrNotExist}
		}
	}
	return at, nil
}

// folder returns a folder to write in, and creates it as Pebble does: each new
// one on the way gets the owner.
func (f *Files) folder(dir string, owner containers.Owner, mode fs.FileMode) (*entry, error) {
	if !path.IsAbs(dir) {
		return nil, errRelative(dir)
	}
	at, tree := f.root, f
	for name := range strings.SplitSeq(dir, "/") {
		if name == "" {
			continue
		}
		if at.children[name] == nil {
			if tree.Full {
				break
			}
			at.children[name] = newFolder(owner, mode)
		}
		if at = at.children[name]; !at.mode.IsDir() {
			return nil, &fs.PathError{Op: "mkdir", Path: dir, Err: syscall.ENOTDIR}
		}
		if at.mounted != nil {
			tree = at.mounted
		}
	}
	if tree.Full {
		return nil, &fs.PathError{Op: "write", Path: dir, Err: syscall.ENOSPC}
	}
	return at, nil
}

// Mount shows a volume at a folder. The volume outlives the tree.
func (f *Files) Mount(dir string, volume *Files) error {
	parent, err := f.folder(path.Dir(dir), containers.Owner{}, 0o755)
	if err == nil {
		parent.children[path.Base(dir)] = volume.root
	}
	return err
}

// MakeDir creates a folder and those above it.
func (f *Files) MakeDir(dir string, owner containers.Owner, mode fs.FileMode) error {
	_, err := f.folder(dir, owner, mode)
	return err
}

// Write replaces a file, and creates the folders above it. It keeps content.
func (f *Files) Write(file string, content []byte, owner containers.Owner, mode fs.FileMode) error {
	parent, err := f.folder(path.Dir(file), owner, 0o755)
	if err != nil {
		return err
	}
	if old := parent.children[path.Base(file)]; old != nil && old.mode.IsDir() {
		return &fs.PathError{Op: "write", Path: file, Err: syscall.EISDIR}
	}
	parent.children[path.Base(file)] = &entry{mode: mode, owner: owner, content: content}
	return nil
}

// Read returns a file's content, which the caller must not change.
func (f *Files) Read(file string) ([]byte, error) {
	return f.ReadAs(file, containers.Owner{})
}

// ReadAs is Read for a user, who needs the permission.
func (f *Files) ReadAs(file string, user containers.Owner) ([]byte, error) {
	found, err := f.find(file)
	switch {
	case err != nil:
		return nil, err
	case found.mode.IsDir():
		return nil, fmt.Errorf("can only read a regular file: %q", file)
	case user.UID == 0, user.UID == found.owner.UID, user.GID == found.owner.GID && found.mode&0o040 != 0, found.mode&0o004 != 0:
		return found.content, nil
	}
	return nil, &fs.PathError{Op: "open", Path: file, Err: fs.ErrPermission}
}

// Stat describes a path.
func (f *Files) Stat(file string) (containers.FileInfo, error) {
	found, err := f.find(file)
	if err != nil {
		return containers.FileInfo{}, err
	}
	return found.info(path.Base(file)), nil
}

// List describes what a folder holds, or a file itself.
func (f *Files) List(dir string) ([]containers.FileInfo, error) {
	found, err := f.find(dir)
	if err != nil {
		return nil, err
	}
	if !found.mode.IsDir() {
		return []containers.FileInfo{found.info(path.Base(dir))}, nil
	}
	infos := make([]containers.FileInfo, 0, len(found.children))
	for name, child := range found.children {
		infos = append(infos, child.info(name))
	}
	slices.SortFunc(infos, func(a, b containers.FileInfo) int { return strings.Compare(a.Name, b.Name) })
	return infos, nil
}

// Remove deletes a file or a tree, if it is there.
func (f *Files) Remove(file string) {
	if parent, err := f.find(path.Dir(file)); err == nil {
		delete(parent.children, path.Base(file))
	}
}

// Chown gives a path and all below it to an owner.
func (f *Files) Chown(file string, owner containers.Owner) error {
	found, err := f.find(file)
	if err == nil {
		found.walk(file, func(_ string, e *entry) { e.owner = owner })
	}
	return err
}

// Walk visits every regular file, in order.
func (f *Files) Walk(visit func(file string, info containers.FileInfo, content []byte)) {
	f.root.walk("/", func(file string, e *entry) {
		if e.mode.IsRegular() {
			visit(file, e.info(path.Base(file)), e.content)
		}
	})
}

func (e *entry) walk(file string, visit func(string, *entry)) {
	visit(file, e)
	for _, name := range slices.Sorted(maps.Keys(e.children)) {
		e.children[name].walk(path.Join(file, name), visit)
	}
}
