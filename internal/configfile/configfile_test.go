package configfile

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/node"
)

func TestCheckPath(t *testing.T) {
	for _, good := range []string{"stop.txt", "analysis/synonyms-2.txt", "hunspell/en_GB/en_GB.dic", "charming/a", "analysis/opensearch.yml"} {
		assert.NoError(t, CheckPath(good), good)
	}
	for problem, paths := range map[string][]string{
		"inside the config folder": {"", "/etc/passwd", "../bin/a", "a/../../b", "./a", "a//b", "a/"},
		"use / between":            {`a\b`, "a b", "é.txt", ".hidden", "a\x00", "-a", "a\n"},
		"the charm owns":           {"opensearch.yml", "charm/ca.crt", "jvm.options.d/a.options", "opensearch-security/roles.yml", "a/log4j2.properties"},
		"at most 200 bytes":        {strings.Repeat("a", 201)},
	} {
		for _, path := range paths {
			assert.ErrorContains(t, CheckPath(path), problem, path)
		}
	}
}

func TestReadOptionKeepsTheText(t *testing.T) {
	for text, want := range map[string]Text{
		"a: |\n  # kept\n  é => e\n":           "# kept\né => e\n",
		"\ufeffa: |\r\n  one\r\n\r\n  two\r\n": "one\n\ntwo\n",
		"a: |\n  one\ttwo\n":                   "one\ttwo\n",
		`{"a": "\ufeffone\ntwo"}`:              "one\ntwo",
		"a: 1.10":                              "1.10",
		"a: ''":                                "",
	} {
		source, mistakes := ReadOption(text)
		assert.Empty(t, mistakes, text)
		assert.Equal(t, map[string]Content{"a": want}, source.Files, text)
	}
}

func FuzzReadOption(f *testing.F) {
	f.Add("analysis/a.txt: |\n  a, b\n../b: c\nd: [e]")
	f.Fuzz(func(t *testing.T, text string) {
		source, _ := ReadOption(text)
		for path := range source.Files {
			assert.True(t, fs.ValidPath(path), path)
		}
	})
}

func TestAccept(t *testing.T) {
	rules := Rules{
		App: "app", Digest: func(values ...string) string { return values[0] },
		Unknown: func(source string) bool { return source == "failed" }, Admit: func(string, []byte) error { return nil },
	}
	of := func(name, path, text string) Source {
		return Source{Name: name, Files: map[string]Content{path: Text(text)}}
	}
	had := func(by, app string) node.Files { return node.Files{"f": {By: []string{by}, App: app, Digest: "old"}} }
	many := Source{Name: "a", Files: map[string]Content{}}
	for i := range MaxFiles + 1 {
		many.Files[fmt.Sprint(i)] = Text("")
	}
	for name, test := range map[string]struct {
		last    node.Files
		sources []Source
		digest  string
		dropped bool
		fault   string
	}{
		"equal texts agree":                  {had("a", "app"), []Source{of("a", "f", "new"), of("b", "f", "new")}, "new", false, ""},
		"different texts keep the last":      {had("a", "app"), []Source{of("a", "f", "new"), of("b", "f", "other")}, "old", false, "a and b declare it differently"},
		"a file is no folder":                {had("a", "app"), []Source{of("a", "f", "old"), of("b", "f/g", "x")}, "old", false, "both a file and a folder"},
		"a plugin's path is checked":         {had("a", "app"), []Source{of("a", "f", "old"), of("b", "../g", "x")}, "old", false, "inside the config folder"},
		"one that nobody wants is dropped":   {had("a", "app"), nil, "old", true, ""},
		"that of a failed source stays":      {had("failed", "app"), nil, "old", false, ""},
		"that of a half-read source stays":   {had("a", "app"), []Source{{Name: "a", Partial: true}}, "old", false, ""},
		"that of a former main stays":        {had("a", "former"), []Source{{Name: "a"}}, "old", false, ""},
		"until the new one declares its own": {had("a", "former"), []Source{{Name: "a", Files: map[string]Content{}}}, "old", true, ""},
		"too many change nothing":            {had("a", "app"), []Source{many}, "old", false, "the limit is 200"},
	} {
		t.Run(name, func(t *testing.T) {
			accepted := rules.Accept(test.last, test.sources)
			assert.Equal(t, map[string]string{"f": test.digest}, accepted.Files.Digests())
			assert.Equal(t, test.dropped, accepted.Files["f"].Dropped)
			if test.fault == "" {
				assert.Empty(t, accepted.Faults)
			} else {
				require.Len(t, accepted.Faults, 1)
				assert.ErrorContains(t, accepted.Faults[0], test.fault)
			}
		})
	}
}

func TestAnalysisFindsItsFiles(t *testing.T) {
	a := AnalysisOf(json.RawMessage(`{"settings": {
		"index.analysis.filter.same.synonyms_path": "./a/same.txt", "index.analysis.filter.same.updateable": "true",
		"index.analysis.filter.stem.type": "hunspell", "index.analysis.filter.stem.locale": "en_GB",
		"index.analysis.tokenizer.icu.rule_files": "Latn:latin.rbbi,Cyrl:cyrillic.rbbi",
		"index.analysis.analyzer.plain.stopwords_path": "/etc/opensearch/stop.txt",
		"index.analysis.analyzer.wide.tokenizer": "standard", "index.analysis.analyzer.wide.filter": ["lowercase", "same"],
		"index.provided_name": "books"}}`))
	for file, want := range map[string][2]int{
		"a/same.txt": {1, 0}, "hunspell/en_GB/en_GB.dic": {0, 1}, "cyrillic.rbbi": {0, 1}, "stop.txt": {0, 1},
		"same.txt": {}, "hunspell/de/de.dic": {}, "lowercase": {}, "books": {},
	} {
		are, areNot := a.Updateable(file)
		assert.Equal(t, want, [2]int{are, areNot}, file)
	}
	trials := a.Trials("a/same.txt", "trial")
	require.Len(t, trials, 1)
	assert.JSONEq(t, `{"text":"a","tokenizer":"standard","char_filter":[],"filter":["lowercase",{"synonyms_path":"trial","updateable":"true"}]}`, string(trials[0]))
}

func TestTrialsReplaceAPathInEachSpelling(t *testing.T) {
	for value, want := range map[string]string{
		"/etc/opensearch/a/f.txt":    "/etc/opensearch/trial",
		"other.txt, a/f.txt":         "other.txt,trial",
		"Latn:a/f.txt,Cyrl:ba/f.txt": "Latn:trial,Cyrl:ba/f.txt",
	} {
		a := Analysis{"tokenizer.t": {"files": {value}}, "analyzer.a": {"tokenizer": {"t"}}}
		trials := a.Trials("a/f.txt", "trial")
		require.Len(t, trials, 1, value)
		assert.Contains(t, string(trials[0]), fmt.Sprintf(`{"files":%q}`, want))
	}
}
