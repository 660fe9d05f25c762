package plugins

import (
	"errors"
	"os"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/juju"
)

// folder makes a folder of pairs of a file's name and its content.
func folder(origin string, pairs ...string) Folder {
	files := fstest.MapFS{}
	for i := 0; i < len(pairs); i += 2 {
		files[pairs[i]] = &fstest.MapFile{Data: []byte(pairs[i+1])}
	}
	return Folder{Origin: origin, FS: files}
}

func setter(name, value string) string {
	return "format: 1\nname: " + name + "\nsettings: {" + name + ".k: {live: true, value: " + value + "}}\n"
}

func TestLaterFoldersOverrideWithAWarning(t *testing.T) {
	m := load([]Plugin{vector}, []Folder{
		folder("charm", "a.yaml", setter("a", "1"), "README.md", "[", "._a.yaml", "["),
		{Origin: "image", FS: os.DirFS(t.TempDir() + "/missing")},
		{Origin: "nowhere"},
		folder("resource", "other.YML", setter("a", "2"), "vector.yaml", setter("vector", "3")),
	})
	r := m.Resolve(t.Context(), input(nil), Config{Plugins: "a: true", Switches: map[string]bool{"plugin_vector": true}})
	assert.Empty(t, r.Problems)
	assert.False(t, r.Incomplete)
	assert.Equal(t, []string{
		`plugin "a" of plugins.d/other.YML (resource) overrides plugins.d/a.yaml (charm)`,
		`plugin "vector" of plugins.d/vector.yaml (resource) overrides the built-in one`,
	}, r.Warnings)
	assert.Equal(t, "resource", find(t, r, "a").Origin)
	assert.Equal(t, Text("2"), find(t, r, "a").Diff.Settings["a.k"])
	assert.Equal(t, Text("3"), find(t, r, "vector").Diff.Settings["vector.k"], "the switch still works")
}

func TestABrokenManifestNeitherFallsBackNorVanishes(t *testing.T) {
	m := load(nil, []Folder{
		folder("charm", "a.yaml", setter("a", "1"), "good.yaml", setter("good", "1")),
		folder("resource", "10-site.yaml", "format: 1\nname: a\nneeds: [", "new.yaml", "\t-"),
	})
	r := m.Resolve(t.Context(), input(nil), Config{Plugins: "{a: true, new: true, good: true}"})
	assert.Len(t, r.Problems, 2)
	assertFails(t, find(t, r, "a"), "fix the manifest plugins.d/10-site.yaml (resource): line 3")
	assertFails(t, find(t, r, "new"), "new.yaml (resource): line 1")
	assert.Equal(t, Enabled, find(t, r, "good").State)

	r = m.Resolve(t.Context(), input(nil), Config{Plugins: "a: false"})
	assert.Equal(t, Disabled, find(t, r, "a").State, "it can still be turned off")
	assert.Equal(t, Failed, find(t, r, "new").State, "it may have been on by default")
}

func TestAnUnreadableFolderIsReported(t *testing.T) {
	m := load([]Plugin{vector}, []Folder{{Origin: "image", Err: errors.New("no answer")}, {Origin: "resource", Err: juju.Waiting("soon")}})
	r := m.Resolve(t.Context(), input(nil), Config{})
	assert.Equal(t, []juju.Status{juju.Blocked("cannot read the plugins.d folder (image): no answer"), juju.Waiting("soon")}, r.Problems)
	assert.Equal(t, []string{"image", "resource"}, r.Unread)
	assert.True(t, r.Incomplete)
	assert.Equal(t, Enabled, find(t, r, "vector").State)
}

const head = `format: 1
name: a
options: {text: {type: string}, list: {type: list}, flag: {type: boolean}, unset: {type: string}, login: {type: secret}}
`

var mistakes = map[string]string{
	"name: a":                    `line 1: "format": give a format that this charm reads (1, 2)`,
	"name: a\nformat: 3\nnew: x": `line 2: "format": give a format`,
	"format: 1":                  "give the plugin a name",
	"format: 1\nname: settings":  `line 2: "name": a plugin's name`,
	"format: 1\nname: a\noptions:\n  o:\n    type: text":                              `line 4: "o": give a type`,
	"format: 1\nname: a\noptions:\n  o: {type: integer, default: x}":                  "its default must be a whole number",
	"format: 1\nname: a\noptions:\n  o:\n    constraints:\n      size: 1":             `line 6: "size": unknown kind of constraint "size": use one of byte_size, one_of, pattern, range`,
	"format: 1\nname: a\noptions:\n  o: {type: integer, constraints: {range: 2..1}}":  "write the lowest and the highest",
	"format: 1\nname: a\noptions:\n  o: {type: string, constraints: {pattern: '(a'}}": "missing closing )",
	head + "setting: {}":                                              `line 4: "setting": unknown field: use one of archives,`,
	head + "versions: three":                                          `line 4: "versions": "three" is no range`,
	head + "needs: ../x":                                              `line 4: "needs"`,
	head + "needs: ''":                                                `line 4: "needs"`,
	head + "settings:\n  k: {value: 1}":                               `line 5: "k": add "live: true"`,
	head + "settings:\n  k: 1":                                        `line 5: "k": must be a map`,
	head + "settings:\n  k:\n    value: {{ .text }}":                  "line 6: a key must be a name: put quotes",
	head + "settings:\n  k:\n    value: '{{ .txt }}'":                 `line 6: "value": .txt is not among`,
	head + "settings: {k: {value: '{{ .text'}}":                       "unclosed action",
	head + `settings: {k: {value: '{{ printf "x" }}'}}`:               "use one of base64decode, default, join, lower, not, secret, upper",
	head + "settings: {k: {value: '{{ range 9 }}x{{ end }}'}}":        "options, literals and functions only",
	head + `settings: {k: {value: '{{ define "x" }}y{{ end }}'}}`:     "cannot define",
	head + "settings: {k: {value: '{{ join .list }}'}}":               "join takes 2 arguments",
	head + `settings: {k: {value: '{{ secret .login "k" }}'}}`:        "under keystore only",
	head + "keystore: {k: {value: '{{ .login }}'}}":                   "read the secret option with",
	head + `keystore: {k: {value: '{{ secret .text "k" }}'}}`:         "an option of type secret",
	head + "keystore: {k: {live: true}}\nsettings: {k: {live: true}}": "a setting or a keystore entry",
	head + "archives: [{file: a.zip}]":                                `add "needs"`,
	head + "needs: x\narchives:\n- file: a.zip":                       "line 6: an archive needs file and sha256",
	head + "needs: x\narchives:\n- file: ../a.zip":                    `line 6: "file": must be the name of a file beside`,
	head + "index_terms: ['*']":                                       `line 4: "index_terms": list names like`,
	head + "needs: x\narchives:\n- sha256: abcd":                      "64 hexadecimal digits",
}

func TestManifestMistakesNameTheirLine(t *testing.T) {
	for text, want := range mistakes {
		m := load(nil, []Folder{folder("charm", "a.yaml", text)})
		require.Len(t, m.problems, 1, text)
		assert.ErrorContains(t, m.problems[0], want)
	}
}

const given = "a: {text: Hi, list: [x, y], flag: on, login: 'secret:abc'}"

func render(t *testing.T, manifest, plugins string) Source {
	in := input(map[string]map[string]string{"secret:abc": {"key": "${s}", "file": "/wA="}, "secret:denied": nil})
	return find(t, load(nil, []Folder{folder("charm", "a.yaml", manifest)}).Resolve(t.Context(), in, Config{Plugins: plugins}), "a")
}

var templates = map[string]*Value{
	`1.10`:                                Text("1.10"),
	`False`:                               Text("false"),
	`'{{ .list }}'`:                       List("x", "y"),
	`[w, '{{ .list }}', '{{ .text }}']`:   List("w", "x", "y", "Hi"),
	`'<{{ .list | join "," | upper }}>'`:  Text("<X,Y>"),
	`'{{ lower (default "z" .text) }}'`:   Text("hi"),
	`'{{ .unset | lower | default 5 }}m'`: Text("5m"),
	`'{{ not .flag }}'`:                   Text("false"),
	`'{{ .text }} and {{ .unset }}'`:      nil,
}

func TestTemplates(t *testing.T) {
	for template, want := range templates {
		s := render(t, head+"settings: {k: {live: true, value: "+template+"}}", given)
		require.NoError(t, s.Err, template)
		assert.Equal(t, map[string]*Value{"k": want}, s.Diff.Settings, template)
	}
	assertFails(t, render(t, head+"settings: {k: {live: true, value: 'x{{ .list }}'}}", given), "pass it to join")
	assertFails(t, render(t, head+"settings: {k: {live: true, value: '{{ .text }}{x}'}}", "a.text: $"), "would expand")

	assert.Equal(t, Text("{{ .flag }}"), render(t, head+"settings: {k: {live: true, value: '{{ .text }}'}}", "a.text: '{{ .flag }}'").Diff.Settings["k"],
		"an option's text is not a template")
}

const full = head + `settings:
  on: {live: true, value: 1, when_off: 0, default: 7}
  gone: {live: false, value: 1, versions: "<3"}
  declared: {live: false}
keystore:
  key: {live: true, value: '{{ secret .login "key" }}'}
  file: {live: false, value: '{{ secret .login "file" | base64decode }}'}
`

func TestOnAndOffAreOneDiff(t *testing.T) {
	assert.Equal(t, Diff{
		Settings: map[string]*Value{"on": Text("1"), "declared": nil},
		Secrets:  map[string][]byte{"key": []byte("${s}"), "file": {0xff, 0}},
	}, render(t, full, given).Diff)
	assert.Equal(t, Diff{
		Settings: map[string]*Value{"on": Text("0"), "declared": nil},
		Secrets:  map[string][]byte{"key": nil, "file": nil},
	}, render(t, full, "a: false").Diff)

	denied := render(t, full, "a.login: secret:denied")
	assertFails(t, denied, "run juju grant-secret secret:denied search")
	assertFails(t, render(t, "format: 1\nname: a\noptions: {o: {type: string, required: true}}", "a: true"), "needs its option o")

	m := load(nil, []Folder{folder("charm", "a.yaml", full)})
	for _, want := range []Declaration{
		{Key: "on", Kind: Dynamic, Default: Text("7")}, {Key: "declared", Kind: Static},
		{Key: "key", Kind: SecureReloadable}, {Key: "file", Kind: SecureStatic},
	} {
		got, _ := m.Declared("3.5.0", want.Key)
		assert.Equal(t, want, got)
	}
}

func FuzzManifest(f *testing.F) {
	f.Add(full, given)
	for text := range mistakes {
		f.Add(text, "a: true")
	}
	for template := range templates {
		f.Add(head+"settings: {k: {live: true, value: "+template+"}}", given)
	}
	f.Fuzz(func(t *testing.T, manifest, plugins string) {
		m := load([]Plugin{vector}, []Folder{folder("charm", "a.yaml", manifest)})
		for _, s := range m.Resolve(t.Context(), input(nil), Config{Plugins: plugins}).Sources {
			require.Equal(t, s.State == Failed, s.Err != nil)
			if s.Err != nil {
				require.NotContains(t, s.Err.Error(), "crashed with")
			}
		}
	})
}
