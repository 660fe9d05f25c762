package plugins

import (
	"crypto/sha256"
	"fmt"
	"io"

	"opensearch-charm/internal/configfile"
	"opensearch-charm/juju"
)

// File is a file for the nodes' config folder. It may be secret: it travels in a Juju
// secret, and only the node can read it.
type File struct {
	Content []byte

	// A large file lies beside its manifest, and has no Content.
	folder       Folder
	name, digest string
}

// SHA256 returns the digest that a manifest gives of a large file, and "" for any other.
func (f *File) SHA256() string { return f.digest }

// Read returns the content, also of a large file. The error is a blocked juju.Status.
func (f *File) Read() ([]byte, error) {
	if f.digest == "" {
		return f.Content, nil
	}
	content, err := f.readLarge()
	if err != nil {
		return nil, juju.Blocked("fix the file or its manifest: cannot use %s: %v", f.folder.path(f.name), err).UntilEvent()
	}
	return content, nil
}

func (f *File) readLarge() ([]byte, error) {
	file, err := f.folder.FS.Open(f.name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	if info, err := file.Stat(); err == nil && info.Size() > configfile.MaxLarge {
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", configfile.MaxLarge>>20)
	}
	// A file that has grown since is cut short, and then fails its digest.
	content, err := io.ReadAll(io.LimitReader(file, configfile.MaxLarge))
	if digest := fmt.Sprintf("%x", sha256.Sum256(content)); err == nil && digest != f.digest {
		err = fmt.Errorf("its SHA-256 is %s, not the manifest's %s", digest, f.digest)
	}
	return content, err
}

// File returns the large file that a known manifest gives with a digest, or nil.
func (m *Manager) File(sha256 string) *File {
	for _, name := range m.known.names() {
		if found, ok := m.known[name].plugin.(*manifest); ok && found.large[sha256] != nil {
			return found.large[sha256]
		}
	}
	return nil
}
