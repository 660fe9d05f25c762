package plugins

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"opensearch-charm/internal/archive"
	"opensearch-charm/juju"
)

const (
	folderName   = "plugins.d"
	maxManifests = 200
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

// path names a file of the folder for an operator.
func (f Folder) path(file string) string {
	return fmt.Sprintf("%s/%s (%s)", folderName, file, f.Origin)
}

// manifests lists the folder's manifests in order of name.
func (f Folder) manifests() ([]fs.DirEntry, error) {
	if f.Err != nil || f.FS == nil {
		return nil, f.Err
	}
	entries, err := fs.ReadDir(f.FS, ".")
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	entries = slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return !isManifest(e) })
	if len(entries) > maxManifests {
		return nil, fmt.Errorf("it has more than the limit of %d manifests", maxManifests)
	}
	return entries, nil
}

func isManifest(e fs.DirEntry) bool {
	extension := strings.ToLower(path.Ext(e.Name()))
	return !e.IsDir() && !strings.HasPrefix(e.Name(), ".") && (extension == ".yaml" || extension == ".yml")
}

// OpenResource opens the file of the plugins resource: a zip, tar or tar.gz
// with manifests at its root or in plugins.d. An empty file gives an empty
// folder. The error is a blocked juju.Status.
func OpenResource(file string) (fs.FS, error) {
	files, err := archive.OpenBundle(file, folderName)
	var entries []fs.DirEntry
	if err == nil {
		entries, err = fs.ReadDir(files, ".")
	}
	if len(entries) > 0 && !slices.ContainsFunc(entries, isManifest) {
		err = fmt.Errorf("it has no .yaml manifest at its root or in %s/", folderName)
	}
	if err != nil {
		return nil, juju.Blocked("cannot use the plugins resource: %v; attach another with juju attach-resource", err)
	}
	return files, nil
}
