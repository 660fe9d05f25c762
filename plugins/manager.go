package plugins

import (
	"context"
	"errors"
	"io"
	"io/fs"
)

// Folder is a plugins.d folder.
type Folder struct {
	// Origin says where it is, such as "charm", "image" or "resource".
	Origin string
	// FS has the manifests at its root. Nil, or a root that does not exist,
	// means no manifests.
	FS fs.FS
	// Err is why the folder could not be opened, such as the error of
	// OpenResource. A juju.Status is shown as it is.
	Err error
}

// Manager knows the plugins of one hook.
type Manager struct{}

// Load returns a manager of the built-in plugins and of the folders' manifests.
func Load(folders ...Folder) *Manager { return &Manager{} }

// Resolve works out what each source wants.
func (m *Manager) Resolve(ctx context.Context, in Input, cfg Config) Resolution { return Resolution{} }

// Declared returns what a known plugin declares of a key on a version of OpenSearch.
func (m *Manager) Declared(version, key string) (Declaration, bool) { return Declaration{}, false }

// Archive returns the archive with a digest, or nil.
func (m *Manager) Archive(sha256 string) *Archive { return nil }

// OpenResource opens the plugins resource. For an empty file it returns nil.
func OpenResource(path string) (fs.FS, error) { return nil, errors.ErrUnsupported }

// Archive is the zip of an OpenSearch plugin, beside its manifest.
type Archive struct{ name, digest string }

// Name returns the name of the OpenSearch plugin.
func (a *Archive) Name() string { return a.name }

// SHA256 returns the digest that the manifest gives, in lower-case hex.
func (a *Archive) SHA256() string { return a.digest }

// Open returns the bytes of the zip, unchecked.
func (a *Archive) Open() (io.ReadCloser, error) { return nil, errors.ErrUnsupported }

// Verify checks the zip for a version of OpenSearch.
func (a *Archive) Verify(version string) error { return errors.ErrUnsupported }

// Files is Verify, and returns the files of the very bytes that it checked.
func (a *Archive) Files(version string) (fs.FS, error) { return nil, errors.ErrUnsupported }
