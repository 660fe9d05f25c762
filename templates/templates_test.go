package templates_test

import (
	"encoding/json"
	"io/fs"
	"os/exec"
	"testing"
	"testing/fstest"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"opensearch-charm/templates"
)

var awkward = []string{
	"", "null", "1.10", "- a", " a: b #c ", "x\r\ny: z\n", `"'\`, "$(echo no) `echo no` $HOME", "<&>",
	"żółć 😀", "\u0085\u2028\ufeff\uffff", "\x1b\x7f\t",
}

func render(name, text string, data any) (string, error) {
	out, err := templates.Set{FS: fstest.MapFS{"common/" + name + ".tmpl": {Data: []byte(text)}}}.Render(name, data)
	return string(out), err
}

func TestLookupTakesTheNewestFolderThatIsNotNewer(t *testing.T) {
	files := fstest.MapFS{"3.2/other.tmpl": {}, "9/x.tmpl/unreadable": {}}
	for _, folder := range []string{"common", "2.9", "2.19", "3", "3.10"} {
		files[folder+"/x.tmpl"] = &fstest.MapFile{Data: []byte(folder)}
	}
	for release, want := range map[string]string{
		"": "common", "2.8.9": "common", "2.9.0": "2.9", "2.18.0": "2.9", "2.19.1": "2.19",
		"3.0.0-beta1": "3", "3.5.0": "3", "3.10-SNAPSHOT": "3.10", "4.0.0": "3.10",
	} {
		out, err := templates.Set{FS: files, Release: release}.Render("x", nil)
		require.NoError(t, err)
		assert.Equal(t, want, string(out), release)
	}
	_, err := templates.Set{FS: files, Release: "3.1"}.Render("other", nil)
	assert.ErrorIs(t, err, fs.ErrNotExist)
	_, err = templates.Set{FS: files, Release: "9.0"}.Render("x", nil)
	assert.Error(t, err, "an older template does not stand in for one that cannot be read")
}

func TestRefusals(t *testing.T) {
	data := map[string]any{"map": map[string]string{}, "nil": nil, "lines": "a\n-Xmx1m", "nul": "\x00"}
	for _, test := range []struct{ name, text, want string }{
		{"x.yml", "{{.typo}}", `no entry for key "typo"`},
		{"x.yml", "{{if .map.typo}}{{end}}", `no entry for key "typo"`},
		{"x.yml", "{{.nil}}", "value is missing"},
		{"x.yml", `{{index . "typo"}}`, "value is missing"},
		{"x.yml", "{{", "unclosed action"},
		{"jvm.options", "{{.lines}}", "line break"},
		{"x.sh", "{{.nul}}", "NUL"},
	} {
		out, err := render(test.name, "start "+test.text, data)
		assert.ErrorContains(t, err, "cannot render "+test.name)
		assert.ErrorContains(t, err, test.want)
		assert.Empty(t, out)
	}
}

func TestEveryPrintedValueIsQuotedOnce(t *testing.T) {
	for text, want := range map[string]string{
		``:                                    ``,
		`{{$v := .s}}{{$v = .s}}{{$v}}`:       `"a"`,
		`{{if .n}}{{.s}}{{end}}`:              `"a"`,
		`{{with .no}}{{else}}{{.s}}{{end}}`:   `"a"`,
		`{{range .list}}{{.}}{{end}}`:         `"b""c"`,
		`{{block "inner" .s}}{{.}}{{end}}`:    `"a"`,
		`{{.s | printf "%s:"}}`:               `"a:"`,
		`{{.n}} {{.no}} {{.list}} {{.empty}}`: `7 false ["b","c"] []`,
	} {
		out, err := render("x.yaml", text, map[string]any{"s": "a", "n": 7, "no": false, "list": []string{"b", "c"}, "empty": []string{}})
		require.NoError(t, err)
		assert.Equal(t, want, out, text)
	}
}

func TestShellReadsBackWhatWasQuoted(t *testing.T) {
	script, err := render("x.sh", "printf '%s|' {{range .}}{{.}} {{end}}", awkward)
	require.NoError(t, err)
	out, err := exec.CommandContext(t.Context(), "sh", "-c", script).Output()
	require.NoError(t, err)
	want := ""
	for _, text := range awkward {
		want += text + "|"
	}
	assert.Equal(t, want, string(out))
}

func TestLineFormats(t *testing.T) {
	for _, test := range []struct{ name, value, want string }{
		{"x.properties", ` a=b:c#!\`, `\ a\=b\:c\#\!\\`},
		{"x.properties", "ż😀\n", `\u017c\ud83d\ude00\u000a`},
		{"x.txt", "ż \"a\"\t", "ż \"a\"\t"},
	} {
		out, err := render(test.name, "{{.}}", test.value)
		require.NoError(t, err)
		assert.Equal(t, test.want, out)
	}
}

func FuzzYAMLAndJSON(f *testing.F) {
	for _, text := range append(awkward, "\x00", "\xff") {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		want := text
		if !utf8.ValidString(text) {
			want = string([]rune(text))
		}
		for _, format := range []struct {
			name, text string
			decode     func([]byte, any) error
		}{
			{"x.yml", "a: {{.}}\nb: [{{.}}]\n", yaml.Unmarshal},
			{"x.json", `{"a": {{.}}, "b": [{{.}}]}`, json.Unmarshal},
		} {
			out, err := render(format.name, format.text, text)
			require.NoError(t, err)
			var got map[string]any
			require.NoError(t, format.decode([]byte(out), &got), out)
			assert.Equal(t, map[string]any{"a": want, "b": []any{want}}, got)
		}
	})
}
