package archive

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func addArchives(f *testing.F) {
	f.Helper()
	files := fstest.MapFS{
		descriptorFile:     {Data: []byte("name=a\nclassname=A\ndependencies={ opensearch: \"[3.0.0,4.0.0)\" }\n")},
		"plugins.d/a.yaml": {Data: []byte("name: a\n")},
	}
	var zipped, tarred bytes.Buffer
	zipper, tarrer := zip.NewWriter(&zipped), tar.NewWriter(&tarred)
	for _, err := range []error{zipper.AddFS(files), zipper.Close(), tarrer.AddFS(files), tarrer.Close()} {
		require.NoError(f, err)
	}
	f.Add(zipped.Bytes())
	f.Add(tarred.Bytes())
}

func FuzzPluginZip(f *testing.F) {
	addArchives(f)
	f.Fuzz(func(t *testing.T, data []byte) {
		if plugin, err := ReadPlugin(data); err == nil {
			assert.NotEmpty(t, plugin.Name)
			assert.NotEmpty(t, plugin.Versions)
		}
	})
}

// A zip's checksums keep the fuzzer from its descriptor.
func FuzzDescriptorVersions(f *testing.F) {
	f.Add("opensearch.version=3.5.0-SNAPSHOT\r\n")
	f.Add(`dependencies={ opensearch: "[3.0.0,4.0.0)" }`)
	f.Fuzz(func(t *testing.T, text string) {
		assert.NotContains(t, versionsOf(text), "\n")
	})
}

func FuzzBundleFile(f *testing.F) {
	addArchives(f)
	f.Fuzz(func(t *testing.T, data []byte) {
		file := filepath.Join(t.TempDir(), "bundle")
		require.NoError(t, os.WriteFile(file, data, 0o600))
		bundle, err := OpenBundle(file, "plugins.d")
		if err != nil {
			return
		}
		entries, err := fs.ReadDir(bundle, ".")
		require.NoError(t, err)
		for _, entry := range entries {
			assert.True(t, filepath.IsLocal(entry.Name()) && filepath.Base(entry.Name()) == entry.Name(), entry.Name())
			// Damaged content may show only now.
			_, _ = fs.ReadFile(bundle, entry.Name())
		}
	})
}
