package archive

import (
	"archive/tar"
	"errors"
	"io"
	"io/fs"
	"maps"
	"slices"
)

// flatFS is one folder of files, by name.
type flatFS map[string]entry

func (f flatFS) Open(name string) (fs.File, error) {
	if name == "." {
		root := &dir{entry: entry{FileInfo: describe(".", tar.TypeDir, 0)}}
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

// entry is a file, with the way to its content.
type entry struct {
	fs.FileInfo
	open func() (io.ReadCloser, error)
}

func (e entry) Stat() (fs.FileInfo, error) { return e.FileInfo, nil }

// describe returns what a read-only file or folder says of itself.
func describe(name string, kind byte, size int64) fs.FileInfo {
	return (&tar.Header{Name: name, Typeflag: kind, Size: size, Mode: 0o444}).FileInfo()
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
