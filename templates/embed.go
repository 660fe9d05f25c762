package templates

import (
	"embed"
	"io/fs"
)

//go:embed opensearch
var embedded embed.FS

// OpenSearch returns the templates of an OpenSearch node of the given release.
func OpenSearch(release string) Set {
	folder, err := fs.Sub(embedded, "opensearch")
	if err != nil {
		panic("internal error: " + err.Error())
	}
	return Set{FS: folder, Release: release}
}
