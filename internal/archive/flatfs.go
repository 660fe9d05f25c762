package archive

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"slices"
	"time"
)

// flatFS is one folder of files, by name.
type flatFS map[string]entry

func (f flatFS) Open(name string) (fs.File, error) {
	if name == "." {
		root := &dir{entry: entry{name: "."}}
		for _, name := range slices.Sorted(maps.Keys(f)) {
			root.left = append(root.left, fs.FileInfoToDirEntry(f[name]))
		}
		return root, nil
	}
	e, ok := f[name]
	if !ok {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	}
	content, err := e.open()
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	return openFile{e, content}, nil
}

// entry is a file, or the root if it has no open.
type entry struct {
	name string
	size int64
	open func() (io.ReadCloser, error)
}

func (e entry) Name() string               { return e.name }
func (e entry) Size() int64                { return e.size }
func (e entry) IsDir() bool                { return e.open == nil }
func (e entry) ModTime() time.Time         { return time.Time{} }
func (e entry) Sys() any                   { return nil }
func (e entry) Stat() (fs.FileInfo, error) { return e, nil }

func (e entry) Mode() fs.FileMode {
	if e.IsDir() {
		return fs.ModeDir | 0o555
	}
	return 0o444
}

type openFile struct {
	entry
	io.ReadCloser
}

type dir struct {
	entry
	left []fs.DirEntry
}

func (d *dir) Read([]byte) (int, error) { return 0, errors.New("is a directory") }
func (d *dir) Close() error             { return nil }

func (d *dir) ReadDir(n int) ([]fs.DirEntry, error) {
	if n > 0 && len(d.left) == 0 {
		return nil, io.EOF
	}
	if n <= 0 || n > len(d.left) {
		n = len(d.left)
	}
	read := d.left[:n:n]
	d.left = d.left[n:]
	return read, nil
}
