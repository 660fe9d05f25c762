package builtin

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/configfile"
	"opensearch-charm/internal/object"
	"opensearch-charm/juju"
	"opensearch-charm/plugins"
	"opensearch-charm/plugins/internal/fake"
	"opensearch-charm/relations"
)

const page = "how-to/add-a-plugin.md"

// blocks returns a page's code blocks in one language.
func blocks(t *testing.T, page, language string) []string {
	text, err := os.ReadFile("../../../docs/" + page)
	require.NoError(t, err)
	var found []string
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(string(text), -1) {
		found = append(found, match[1])
	}
	return found
}

func resolve(t *testing.T, name, manifest, option string, model fake.Juju) plugins.Source {
	files := fstest.MapFS{}
	if manifest != "" {
		files[name+".yaml"] = &fstest.MapFile{Data: []byte(manifest)}
	}
	in := plugins.Input{Juju: model.Client(), Version: "3.5.0", Installed: map[string]plugins.Installed{
		"lang-painless": {}, "opensearch-notifications-core": {}, "repository-s3": {},
	}}
	r := plugins.Load(plugins.Folder{Origin: "resource", FS: files}).Resolve(t.Context(), in, plugins.Config{Plugins: option})
	require.Empty(t, r.Problems)
	return r.Sources[slices.IndexFunc(r.Sources, func(s plugins.Source) bool { return s.Name == name })]
}

func TestThePageShowsTheCompiledFiles(t *testing.T) {
	var files []string
	for _, name := range []string{"buckets.go", "mail.go"} {
		text, err := os.ReadFile(name)
		require.NoError(t, err)
		files = append(files, string(text))
	}
	assert.Equal(t, files, blocks(t, page, "go"))
	assert.Less(t, strings.Count(files[0], "\n"), 30)
	assert.Less(t, strings.Count(blocks(t, page, "yaml")[0], "\n"), 30)
}

func TestTheDeclarations(t *testing.T) {
	templates := blocks(t, "how-to/templates-and-synonyms.md", "yaml")
	files, mistakes := configfile.ReadOption(templates[0])
	assert.Empty(t, mistakes)
	assert.Len(t, files.Files, 1)
	for _, text := range []string{templates[1], blocks(t, "how-to/users-and-roles.md", "yaml")[0], blocks(t, "how-to/audit-and-log-levels.md", "yaml")[2]} {
		option := object.ReadOption(text)
		assert.Empty(t, option.Mistakes)
		assert.NotEmpty(t, option.Objects)
	}
	assert.Contains(t, resolve(t, "dictionary", templates[2], "", fake.Juju{}).Diff.Files, "analysis/words.txt")
}

func TestTheManifests(t *testing.T) {
	manifests := blocks(t, page, "yaml")
	assert.Equal(t, map[string]*plugins.Value{
		"script.max_size_in_bytes": plugins.Text("131072"), "script.painless.regex.enabled": plugins.Text("false"),
	}, resolve(t, "scripts", manifests[0], "scripts: {regex: false}", fake.Juju{}).Diff.Settings)
	assert.Equal(t, "opensearch-knn", resolve(t, "knn-zip", manifests[1], "", fake.Juju{}).Diff.Install.Name())

	model := fake.Juju{Secrets: map[string]map[string]string{"secret:abc": {"access-key": "id", "secret-key": "key"}}}
	s := resolve(t, "archive-store", blocks(t, "reference/manifest.md", "yaml")[0], `archive-store: {credentials: "secret:abc"}`, model)
	assert.Equal(t, map[string][]byte{"s3.client.archive.access_key": []byte("id"), "s3.client.archive.secret_key": []byte("key")}, s.Diff.Secrets)
}

func TestTheGoFile(t *testing.T) {
	for option, want := range map[string]*plugins.Value{
		"buckets: {limit: 500}": plugins.Text("500"), "buckets: true": plugins.Text("10000"), "buckets: false": nil,
	} {
		assert.Equal(t, map[string]*plugins.Value{"search.max_buckets": want}, resolve(t, "buckets", "", option, fake.Juju{}).Diff.Settings)
	}
}

func TestTheRelation(t *testing.T) {
	model := fake.Juju{
		Endpoint: "mail-login",
		Remote:   juju.Bag{"user": "ann", "password_id": "secret:abc"},
		Secrets:  map[string]map[string]string{"secret:abc": {"password": "hunter2"}},
	}
	s := resolve(t, "mail", "", "", model)
	assert.Equal(t, map[string][]byte{sender + "username": []byte("ann"), sender + "password": []byte("hunter2")}, s.Diff.Secrets)

	handler := s.Plugin.(plugins.Related).Handlers(model.Client(), nil)[0]
	assert.True(t, strings.HasPrefix(blocks(t, page, "yaml")[2], fmt.Sprintf("%s:\n", handler.Endpoint())))
	for secret, want := range map[juju.SecretID]bool{"secret://uuid/abc": true, "secret:ann": false} {
		watches, err := handler.(relations.SecretWatcher).Watches(secret)
		require.NoError(t, err)
		assert.Equal(t, want, watches)
	}

	deleted := map[string][]byte{sender + "username": nil, sender + "password": nil}
	assert.Equal(t, deleted, resolve(t, "mail", "", "mail: false", model).Diff.Secrets)
	assert.Equal(t, deleted, resolve(t, "mail", "", "", fake.Juju{}).Diff.Secrets)
	delete(model.Remote, "password_id")
	assert.Equal(t, juju.Waiting("waiting for password_id from the mail-login relation"), resolve(t, "mail", "", "", model).Err)
}
