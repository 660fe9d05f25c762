package plugins

import (
	"crypto/sha256"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const headV2 = `format: 2
name: a
options: {text: {type: string}, list: {type: list}, flag: {type: boolean}, count: {type: integer}, unset: {type: string}, login: {type: secret}}
`

func resolveV2(t *testing.T, body, option string, files ...string) (*Manager, Source) {
	t.Helper()
	m := load(nil, []Folder{folder("resource", append(files, "a.yaml", headV2+body)...)})
	secrets := map[string]map[string]string{"secret:abc": {"password": "hunter2-hunter2\n"}}
	return m, find(t, m.Resolve(t.Context(), input(secrets), Config{Plugins: option}), "a")
}

func TestFormat2FillsValuesAndNeverTheShape(t *testing.T) {
	const body = `objects:
  ingest_pipelines:
    p:
      description: "of {{ .text }}"
      version: "{{ .count }}"
      _meta: {list: "{{ .list }}", flag: "{{ .flag }}", gone: "{{ .unset }}", theirs: "{{_ingest.timestamp}}", both: '{{ "{{f}}" }}-{{ .count }}'}
  users:
    u: {password_secret: "{{ .login }}", adopt: true}
files:
  words.txt: {text: '{{ .list | join "\n" }}'}
  login.txt: {text: '{{ secret .login "password" }}'}
  gone.txt: {text: "{{ .unset }}"}
`
	_, s := resolveV2(t, body, `a: {text: '", "x": "y', list: [b, c], flag: yes, count: 3, login: "secret:abc"}`)
	require.NoError(t, s.Err)
	assert.JSONEq(t, `{"description": "of \", \"x\": \"y", "version": 3, "_meta": {"list": ["b", "c"], "flag": true, "theirs": "{{_ingest.timestamp}}", "both": "{{f}}-3"}}`,
		string(s.Diff.Objects[ObjectID{Kind: "ingest_pipelines", Name: "p"}].Body))
	assert.Equal(t, &Object{Body: []byte("{}"), Adopt: true, Secrets: map[string][]byte{"/password": []byte("hunter2-hunter2")}}, s.Diff.Objects[ObjectID{Kind: "users", Name: "u"}])
	assert.Equal(t, map[string]*File{"words.txt": {Content: []byte("b\nc")}, "login.txt": {Content: []byte("hunter2-hunter2\n")}}, s.Diff.Files)

	_, s = resolveV2(t, body, "a: false")
	assert.Empty(t, s.Diff.Objects)
	assert.Empty(t, s.Diff.Files)
}

func TestFormat2ChecksALargeFile(t *testing.T) {
	digest := fmt.Sprintf("%x", sha256.Sum256([]byte("words")))
	body := "files: {a/b.txt: {file: b.txt, sha256: " + digest + "}}"
	m, s := resolveV2(t, body, "a: true", "b.txt", "words")
	assert.Same(t, s.Diff.Files["a/b.txt"], m.File(digest))
	content, err := m.File(digest).Read()
	require.NoError(t, err)
	assert.Equal(t, "words", string(content))

	m, _ = resolveV2(t, body, "a: true", "b.txt", "others")
	_, err = m.File(digest).Read()
	assert.ErrorContains(t, err, "not the manifest's")
}

func TestFormat2Mistakes(t *testing.T) {
	for body, problem := range map[string]string{
		"files: {../a: {text: b}}":                                        "inside the config folder",
		"files: {a: {file: b}}":                                           "either text, or file and sha256",
		"files: {a: {text: b, file: c}}":                                  "either text, or file and sha256",
		"objects: {role: {}}":                                             "unknown kind",
		"objects: {users: {admin: }}":                                     "the charm keeps this user",
		`objects: {users: {u: {password_secret: "{{ .text }}"}}}`:         "an option of type secret",
		`objects: {roles: {r: {description: "{{ .typo }}"}}}`:             "not among the manifest's options",
		`objects: {roles: {r: {description: '{{ secret .login "k" }}'}}}`: "use secret under",
	} {
		_, s := resolveV2(t, body, "a: true")
		assert.ErrorContains(t, s.Err, "line 4", body)
		assert.ErrorContains(t, s.Err, problem, body)
	}
	for _, field := range []string{"files", "objects"} {
		assert.ErrorContains(t, new(manifest).parse(Folder{}, "format: 1\nname: a\n"+field+": {}"), "unknown field", "format 1 stays as it is")
	}
}
