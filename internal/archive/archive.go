// Package archive reads the archives that a site supplies: a bundle of
// manifests, and the zip of an OpenSearch plugin. It refuses paths that escape,
// links and oversized content, and writes nothing.
package archive

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// The limits of an archive of either kind.
const (
	maxEntries  = 10_000
	maxUnpacked = 1 << 30
)

// inspector judges the entries of one archive from their headers.
type inspector struct {
	entries int
	size    uint64
	// files holds each file's path.
	files map[string]bool
}

// admit returns the clean path of an entry, or why the archive is refused.
func (i *inspector) admit(name string, mode fs.FileMode, size uint64) (string, error) {
	// Some Windows tools write backslashes.
	slashed := strings.ReplaceAll(name, `\`, "/")
	clean := path.Clean(slashed)
	i.entries++
	switch {
	case !fs.ValidPath(clean), slices.Contains(strings.Split(slashed, "/"), ".."), strings.HasPrefix(clean[1:], ":"):
		return "", fmt.Errorf("the path %.120q escapes the archive", name)
	case !mode.IsDir() && !mode.IsRegular():
		return "", fmt.Errorf("%.120q is a link or a special file", name)
	case i.entries > maxEntries:
		return "", fmt.Errorf("it has more than the limit of %d entries", maxEntries)
	case size > maxUnpacked-i.size:
		return "", fmt.Errorf("it unpacks to more than the limit of %d MiB", maxUnpacked>>20)
	case i.files[clean]:
		return "", fmt.Errorf("it holds %.120q twice", clean)
	}
	i.size += size
	if mode.IsRegular() {
		if i.files == nil {
			i.files = map[string]bool{}
		}
		i.files[clean] = true
	}
	return clean, nil
}
