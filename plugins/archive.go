package plugins

import (
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"opensearch-charm/internal/archive"
	"opensearch-charm/juju"
)

// Archive is the zip of an OpenSearch plugin, beside its manifest.
type Archive struct {
	folder             Folder
	file, name, digest string
	versions           string
	indexTerms         []string
}

// Name returns the name of the OpenSearch plugin, as the manifest declares it.
func (a *Archive) Name() string { return a.name }

// SHA256 returns the digest that the manifest gives, in lower-case hex.
func (a *Archive) SHA256() string { return a.digest }

// IndexTerms returns the patterns of the names by which an index uses the
// OpenSearch plugin, as the manifest declares them.
func (a *Archive) IndexTerms() []string { return slices.Clone(a.indexTerms) }

// Open returns the bytes of the zip, unchecked.
func (a *Archive) Open() (io.ReadCloser, error) {
	return a.folder.FS.Open(a.file)
}

// Verify checks the zip's size, digest and paths, and that its descriptor
// gives the declared name and suits a version of OpenSearch. The error is a
// blocked juju.Status.
func (a *Archive) Verify(version string) error {
	if err := a.check(version); err != nil {
		return juju.Blocked("fix the zip or its manifest: cannot install %s: %v", a.folder.path(a.file), err)
	}
	return nil
}

func (a *Archive) check(version string) error {
	data, err := a.read()
	if err != nil {
		return err
	}
	if digest := fmt.Sprintf("%x", sha256.Sum256(data)); digest != a.digest {
		return fmt.Errorf("its SHA-256 is %s, not the manifest's %s", digest, a.digest)
	}
	plugin, err := archive.ReadPlugin(data)
	switch {
	case err != nil:
		return err
	case plugin.Name != a.name:
		return fmt.Errorf("it holds the plugin %.80q, but the manifest needs %q", plugin.Name, a.name)
	case !within(version, plugin.Versions):
		return fmt.Errorf("it is built for OpenSearch %.40s, not %s", plugin.Versions, version)
	}
	return nil
}

func (a *Archive) read() ([]byte, error) {
	info, err := fs.Stat(a.folder.FS, a.file)
	if err != nil {
		return nil, err
	}
	if info.Size() > archive.MaxPlugin {
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", archive.MaxPlugin>>20)
	}
	file, err := a.Open()
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	// A file that has grown since is cut short, and then fails its digest.
	return io.ReadAll(io.LimitReader(file, archive.MaxPlugin))
}
