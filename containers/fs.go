package containers

import (
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"
)

// FS returns a folder of the container as a read-only file system. Open streams
// a file; use fs.ReadDir for a folder.
func (c *Container) FS(dir string) fs.FS {
	return containerFS{c, dir}
}

type containerFS struct {
	container *Container
	root      string
}

func (f containerFS) locate(op, name string) (string, error) {
	if !fs.ValidPath(name) {
		return "", &fs.PathError{Op: op, Path: name, Err: fs.ErrInvalid}
	}
	return path.Join(f.root, name), nil
}

func (f containerFS) ReadFile(name string) ([]byte, error) {
	file, err := f.locate("read", name)
	if err != nil {
		return nil, err
	}
	content, err := f.container.Read(file)
	return slices.Clone(content), err
}

func (f containerFS) ReadDir(name string) ([]fs.DirEntry, error) {
	dir, err := f.locate("readdir", name)
	if err != nil {
		return nil, err
	}
	infos, err := f.container.List(dir)
	entries := make([]fs.DirEntry, len(infos))
	for i, info := range infos {
		entries[i] = fs.FileInfoToDirEntry(stdInfo{info})
	}
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, err
}

// Stat follows links, as in the ConfigMap that a folder may be mounted from.
func (f containerFS) Stat(name string) (fs.FileInfo, error) {
	file, err := f.locate("stat", name)
	if err != nil {
		return nil, err
	}
	info, err := f.container.Stat(file)
	if err == nil && info.Mode&fs.ModeSymlink != 0 {
		info, err = f.container.pebble.Stat(file)
	}
	if err != nil {
		return nil, err
	}
	return stdInfo{info}, nil
}

func (f containerFS) Open(name string) (fs.File, error) {
	info, err := f.Stat(name)
	if err != nil {
		return nil, err
	}
	reader, writer := io.Pipe()
	go func() { writer.CloseWithError(f.container.pebble.Pull(path.Join(f.root, name), writer)) }()
	return streamedFile{reader, info}, nil
}

type streamedFile struct {
	io.ReadCloser
	info fs.FileInfo
}

func (f streamedFile) Stat() (fs.FileInfo, error) { return f.info, nil }

type stdInfo struct{ info FileInfo }

func (i stdInfo) Name() string       { return i.info.Name }
func (i stdInfo) Size() int64        { return i.info.Size }
func (i stdInfo) Mode() fs.FileMode  { return i.info.Mode }
func (i stdInfo) ModTime() time.Time { return i.info.ModTime }
func (i stdInfo) IsDir() bool        { return i.info.Mode.IsDir() }
func (i stdInfo) Sys() any           { return nil }
