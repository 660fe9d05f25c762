package archive

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"strings"
)

// OpenBundle returns the files that a zip, tar or tar.gz file holds at its root
// or in the given folder, together as one folder. An empty file has none. The
// file stays open for as long as the result is in use.
func OpenBundle(path, folder string) (bundle fs.FS, err error) {
	file, err := os.Open(path) //nolint:gosec // The path is Juju's.
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = file.Close()
		}
	}()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if info.Size() > maxUnpacked {
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", maxUnpacked>>20)
	}
	head := make([]byte, min(512, info.Size()))
	if _, err := io.ReadFull(file, head); err != nil {
		return nil, err
	}
	b := &collector{folder: folder, files: flatFS{}}
	switch {
	case int64(len(head)) == info.Size() && len(bytes.TrimSpace(head)) == 0: // "echo > file" is empty too.
	case bytes.HasPrefix(head, []byte("PK\x03\x04")), bytes.HasPrefix(head, []byte("PK\x05\x06")):
		err = b.addZip(file, info.Size())
	default:
		err = b.addTar(tarFile{file, info.Size(), bytes.HasPrefix(head, []byte("\x1f\x8b"))})
	}
	if err != nil {
		return nil, err
	}
	if len(b.files) == 0 && len(b.inspector.files) > 0 {
		return nil, fmt.Errorf("it has no file at its root or in %s/", folder)
	}
	return b.files, nil
}

type collector struct {
	inspector inspector
	folder    string
	files     flatFS
}

func (b *collector) add(name string, mode fs.FileMode, size uint64, open func() (io.ReadCloser, error)) error {
	clean, err := b.inspector.admit(name, mode, size)
	if err != nil {
		return err
	}
	clean = strings.TrimPrefix(clean, b.folder+"/")
	if mode.IsDir() || strings.Contains(clean, "/") || strings.HasPrefix(clean, ".") {
		return nil
	}
	if _, taken := b.files[clean]; taken {
		return fmt.Errorf("it holds %.120q both at its root and in %s/", clean, b.folder)
	}
	b.files[clean] = entry{describe(clean, tar.TypeReg, int64(min(size, math.MaxInt64))), open}
	return nil
}

func (b *collector) addZip(file io.ReaderAt, size int64) error {
	reader, err := newZip(file, size)
	if err != nil {
		return err
	}
	for _, f := range reader.File {
		if err := b.add(f.Name, zipMode(f), f.UncompressedSize64, f.Open); err != nil {
			return err
		}
	}
	return nil
}

func newZip(file io.ReaderAt, size int64) (*zip.Reader, error) {
	reader, err := zip.NewReader(file, size)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // The inspector names such a path.
		return nil, fmt.Errorf("it is not a whole zip file: %w", err)
	}
	return reader, nil
}

func zipMode(f *zip.File) fs.FileMode {
	if strings.HasSuffix(f.Name, `\`) {
		return fs.ModeDir
	}
	return f.Mode()
}

// A tar has no index, so the one pass over it keeps small files in memory, up
// to a total. The others are found again when they are opened.
const (
	maxKeptFile = 256 << 10
	maxKept     = 16 << 20
)

func (b *collector) addTar(file tarFile) error {
	reader, err := file.reader()
	if err != nil {
		return notTar(err)
	}
	var kept int64
	for index := 0; ; index++ {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
			return notTar(err)
		}
		mode := fs.ModeIrregular
		switch header.Typeflag {
		case tar.TypeReg:
			mode = 0
		case tar.TypeDir, tar.TypeXGlobalHeader: // git archive writes the latter.
			mode = fs.ModeDir
		}
		open := func() (io.ReadCloser, error) { return file.entry(index) }
		if header.Size <= maxKeptFile && kept < maxKept {
			data, err := io.ReadAll(reader)
			if err != nil {
				return notTar(err)
			}
			kept += int64(len(data))
			open = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil }
		}
		if err := b.add(header.Name, mode, uint64(max(header.Size, 0)), open); err != nil {
			return err
		}
	}
}

func notTar(err error) error {
	return fmt.Errorf("it is not a whole zip, tar or tar.gz file: %w", err)
}

type tarFile struct {
	file    io.ReaderAt
	size    int64
	gzipped bool
}

func (t tarFile) reader() (*tar.Reader, error) {
	section := io.NewSectionReader(t.file, 0, t.size)
	if !t.gzipped {
		return tar.NewReader(section), nil
	}
	unzipped, err := gzip.NewReader(section)
	if err != nil {
		return nil, err
	}
	// Headers take room too, which their sizes do not count.
	return tar.NewReader(io.LimitReader(unzipped, 2*maxUnpacked)), nil
}

func (t tarFile) entry(index int) (io.ReadCloser, error) {
	reader, err := t.reader()
	for i := 0; err == nil && i <= index; i++ {
		_, err = reader.Next()
	}
	if err != nil {
		return nil, err
	}
	return io.NopCloser(reader), nil
}
