package plugins

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/juju"
)

// member is an entry of an archive. One with a size only claims that size.
type member struct {
	name, content string
	link          bool
	size          int64
}

func zipOf(t *testing.T, members ...member) string {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, m := range members {
		header, create := &zip.FileHeader{Name: m.name}, w.CreateHeader
		if m.link {
			header.SetMode(fs.ModeSymlink)
		}
		if m.size > 0 {
			header.UncompressedSize64, header.CompressedSize64, create = uint64(m.size), uint64(len(m.content)), w.CreateRaw
		}
		file, err := create(header)
		require.NoError(t, err)
		_, err = file.Write([]byte(m.content))
		require.NoError(t, err)
	}
	require.NoError(t, w.Close())
	return out.String()
}

func tarOf(t *testing.T, members ...member) string {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, m := range members {
		header := &tar.Header{Name: m.name, Size: max(m.size, int64(len(m.content)))}
		if m.link {
			header.Typeflag, header.Linkname = tar.TypeLink, "other"
		}
		require.NoError(t, w.WriteHeader(header))
		if m.size > 0 {
			return out.String()
		}
		_, err := w.Write([]byte(m.content))
		require.NoError(t, err)
	}
	require.NoError(t, w.Close())
	return out.String()
}

func tgzOf(t *testing.T, members ...member) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, err := w.Write([]byte(tarOf(t, members...)))
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return out.String()
}

func openResource(t *testing.T, content string) (fs.FS, error) {
	path := filepath.Join(t.TempDir(), "plugins")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return OpenResource(path)
}

var packers = map[string]func(*testing.T, ...member) string{"zip": zipOf, "tar": tarOf, "tar.gz": tgzOf}

func TestResourceLayouts(t *testing.T) {
	large := strings.Repeat("0123456789", 40_000)
	for kind, pack := range packers {
		for _, prefix := range []string{"", "./", "plugins.d/", `plugins.d\`} {
			files, err := openResource(t, pack(t, member{name: "__MACOSX/"}, member{name: "__MACOSX/._a.yaml"},
				member{name: prefix + "a.zip", content: large}, member{name: prefix + "a.yaml", content: "text"}))
			require.NoError(t, err, "%s %s", kind, prefix)
			require.NoError(t, fstest.TestFS(files, "a.yaml", "a.zip"))
			for name, want := range map[string]string{"a.yaml": "text", "a.zip": large} {
				got, err := fs.ReadFile(files, name)
				require.NoError(t, err)
				assert.Equal(t, want, string(got))
			}
		}
	}
}

func TestAnEmptyResourceMeansNone(t *testing.T) {
	for _, content := range []string{"", "\n", zipOf(t), tarOf(t), tgzOf(t)} {
		files, err := openResource(t, content)
		require.NoError(t, err)
		assert.NoError(t, fstest.TestFS(files))
	}
}

var unsafe = map[string][]member{
	`"../a" escapes`:    {{name: "../a"}},
	`"/etc/a" escapes`:  {{name: "/etc/a"}},
	`"b/../a" escapes`:  {{name: "b/../a"}},
	`"..\\a" escapes`:   {{name: `..\a`}},
	`"C:/a" escapes`:    {{name: "C:/a"}},
	"is a link":         {{name: "a", link: true}},
	`holds "a" twice`:   {{name: "a"}, {name: "./a"}},
	"limit of 1024 MiB": {{name: "a", content: "x"}, {name: "b", size: 1 << 30}},
}

func TestBadResourcesAreRefused(t *testing.T) {
	refused := func(content, want string) {
		_, err := openResource(t, content)
		require.ErrorAs(t, err, new(juju.Status), want)
		assert.ErrorContains(t, err, want)
	}
	refused("format: 1\nname: a\n", "not a whole zip, tar or tar.gz")
	for _, pack := range packers {
		for want, members := range unsafe {
			refused(pack(t, members...), want)
		}
		refused(pack(t, member{name: "site/a.yaml"}), "no file at its root or in plugins.d/")
		refused(pack(t, member{name: "plugin.jar"}), "no .yaml manifest")
		refused(pack(t, member{name: "a.yaml"}, member{name: "plugins.d/a.yaml"}), "both at its root and in")
		whole := pack(t, member{name: "a.yaml", content: strings.Repeat("x", 2000)})
		refused(whole[:len(whole)/2], "not a whole")
	}
	many := make([]member, 10_001)
	for i := range many {
		many[i].name = fmt.Sprint(i)
	}
	refused(zipOf(t, many...), "limit of 10000 entries")
}

func descriptor(lines string) member {
	return member{name: "plugin-descriptor.properties", content: "# name=comment\r\nclassname=X\r\n" + lines}
}

func digestOf(content string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(content)))
}

func installer(digest string) string {
	return "format: 1\nname: site\nneeds: os-vector\nsettings: {k: {live: true, when_off: 0}}\n" +
		"archives: [{file: old.zip, versions: '<3', sha256: " + digestOf("old") + "}, {file: a.zip, versions: '3', sha256: " + strings.ToUpper(digest) + "}]"
}

func TestVerify(t *testing.T) {
	archiveOf := func(content, digest string) *Archive {
		return load(nil, []Folder{folder("resource", "site.yaml", installer(digest), "a.zip", content)}).Archive(digest)
	}
	verify := func(members ...member) error {
		content := zipOf(t, members...)
		return archiveOf(content, digestOf(content)).Verify("3.5.0-SNAPSHOT")
	}
	good := descriptor("name = os-vector\nopensearch.version=3.5.0")
	for _, versions := range []string{"opensearch.version=3.5.0", `dependencies={ opensearch: "~3.5.0" }`, `dependencies={ opensearch: "[3.0.0, 4.0.0)" }`} {
		assert.NoError(t, verify(descriptor("name=os-vector\n"+versions)), versions)
	}
	for want, members := range unsafe {
		assert.ErrorContains(t, verify(append(members, good)...), want)
	}
	for want, members := range map[string][]member{
		"built for OpenSearch 3.4.0, not 3.5.0": {descriptor("name=os-vector\nopensearch.version=3.4.0")},
		"built for OpenSearch >=3.0.0, <3.5.0":  {descriptor("name=os-vector\nopensearch.version=[3.0.0,3.5.0)")},
		`holds the plugin "other"`:              {descriptor("name=other\nopensearch.version=3.5.0")},
		"needs name, classname and":             {descriptor("name=os-vector")},
		"no plugin-descriptor.properties":       {{name: "nested/plugin-descriptor.properties"}},
		"as a file and as a folder":             {good, {name: "a"}, {name: "a/b"}},
		`cannot unpack "a"`:                     {good, {name: "a", content: "more than it claims", size: 1}},
	} {
		assert.ErrorContains(t, verify(members...), want)
	}
	assert.ErrorContains(t, archiveOf("x", digestOf("y")).Verify("3.5.0"), "cannot install plugins.d/a.zip (resource): its SHA-256 is "+digestOf("x"))

	content := zipOf(t, good, member{name: "lib/a.jar", content: "code"})
	assert.NoError(t, archiveOf(content, digestOf(content)).Verify("3.5.0"))
}

func TestAnOversizedZipIsRefusedUnread(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(dir+"/site.yaml", []byte(installer(digestOf(""))), 0o600))
	require.NoError(t, os.WriteFile(dir+"/a.zip", nil, 0o600))
	require.NoError(t, os.Truncate(dir+"/a.zip", 257<<20))
	assert.ErrorContains(t, load(nil, []Folder{{FS: os.DirFS(dir)}}).Archive(digestOf("")).Verify("3.5.0"), "limit of 256 MiB")
}

func TestAnArchiveSuppliesWhatTheImageLacks(t *testing.T) {
	// The folder has no zip, which shows that resolving reads none.
	m := load([]Plugin{vector}, []Folder{folder("resource", "site.yaml", installer(digestOf("new")))})
	on := Config{Plugins: "site: true"}
	for version, content := range map[string]string{"2.19.1": "old", "3.5.0": "new"} {
		r := m.Resolve(t.Context(), Input{Version: version}, on)
		install := find(t, r, "site").Diff.Install
		assert.Equal(t, "os-vector", install.Name())
		assert.Equal(t, digestOf(content), install.SHA256())
		assert.Equal(t, Enabled, find(t, r, "vector").State)
	}
	assertFails(t, find(t, m.Resolve(t.Context(), Input{Version: "4.0.0"}, on), "site"), "a manifest with its zip for 4.0.0")
	assert.Nil(t, find(t, m.Resolve(t.Context(), input(nil), on), "site").Diff.Install, "the image has it")

	r := m.Resolve(t.Context(), Input{Version: "3.5.0"}, Config{})
	assert.Nil(t, find(t, r, "site").Diff.Install)
	assert.Equal(t, map[string]*Value{"k": nil}, find(t, r, "site").Diff.Settings, "no key outlives its plugin")
	assert.Equal(t, Unavailable, find(t, r, "vector").State)
	assert.Nil(t, m.Archive(digestOf("other")))
}
