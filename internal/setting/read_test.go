package setting_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/setting"
)

func values(entries []setting.Entry) map[string]*setting.Value {
	all := map[string]*setting.Value{}
	for _, e := range entries {
		all[e.Key] = e.Value
	}
	return all
}

func text(s string) *setting.Value { return new(setting.Text(s)) }

const dotted = "a.b: 1.10\na.c: true\nd: [x, 010]\n"

var spellings = map[string]string{
	"dotted":          dotted,
	"nested":          "a:\n  b: 1.10\n  c: true\nd:\n  - x\n  - 010",
	"mixed":           "a: {b: 1.10}\na.c: True\nd:\n- x\n- 010\nempty: {}",
	"quoted":          `{"a.b": '1.10', 'a.c': "true", d: ["x", "010"]}`,
	"compact JSON":    `{"a":{"b":1.10,"c":true},"d":["x","010"]}`,
	"JSON with tabs":  "{\n\t\"a.b\": 1.10,\n\t\"a.c\":\ttrue,\n\t\"d\": [\"x\", \"010\"]\n}\n",
	"CRLF and a BOM":  "\ufeff" + strings.ReplaceAll(dotted, "\n", "\r\n"),
	"CR":              strings.ReplaceAll(dotted, "\n", "\r"),
	"UTF-16":          "\xff\xfe" + strings.Join(strings.Split(dotted, ""), "\x00") + "\x00",
	"comments":        "# top\n---\na.b: 1.10 # why\n\na.c: TRUE\nd: [x, 010]\n---\n# nothing\n",
	"indented":        "  a.b: 1.10\n  a.c: true\n  d: [x, 010]",
	"merged":          "a:\n  <<: [{b: 1.10, c: false}]\n  c: true\nd: [x, 010]",
	"tabs at the end": "a.b: 1.10\t\na.c: true\n\t\nd: [x, 010]\n\t",
}

func TestEverySpellingGivesTheSameSettings(t *testing.T) {
	want := map[string]*setting.Value{"a.b": text("1.10"), "a.c": text("true"), "d": new(setting.List("x", "010"))}
	for name, document := range spellings {
		t.Run(name, func(t *testing.T) {
			entries, err := setting.Read(document)
			require.NoError(t, err)
			assert.Equal(t, want, values(entries))
		})
	}
}

func TestEmptyDocumentsSetNothing(t *testing.T) {
	for _, document := range []string{"", " \n\t", "# none", "---\n", "null", "{}", "\ufeff\r\n", `""`} {
		entries, err := setting.Read(document)
		require.NoError(t, err, "%q", document)
		assert.Empty(t, entries, "%q", document)
	}
}

func TestValuesKeepTheirText(t *testing.T) {
	entries, err := setting.Read("a: no\nb: 1e3\nc: 2024-01-02\nd: 'True'\ne:\nf: ''\ng: []\nh: &x 0x1F\ni: *x\ni.j: 'null'")
	require.NoError(t, err)
	assert.Equal(t, map[string]*setting.Value{
		"a": text("no"), "b": text("1e3"), "c": text("2024-01-02"), "d": text("True"), "e": nil, "f": text(""),
		"g": new(setting.List()), "h": text("0x1F"), "i": text("0x1F"), "i.j": text("null"),
	}, values(entries))
}

func TestMistakesNameTheirLine(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 10; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
	}
	for _, c := range []struct{ name, document, want string }{
		{"duplicate", "a: 1\nb: 2\na: 1", `line 3: "a": the key is already set on line 1`},
		{"duplicate once flat", "a.b: 1\na:\n  b: 2", `line 3: "a.b": the key is already set on line 1`},
		{"tab", "x: 1\na:\n\tb: 1", "line 3: a tab indents this line"},
		{"tab after a value", "a:\n  b: 1\n\tc: 1", "line 3: a tab indents this line"},
		{"bad indentation", "x: 1\na:\n    b: 1\n    c: 1\n  d: 1\ne: 1", "line 5: not valid YAML"},
		{"fault on the first line", "a: b: c\nd: 1", "line 1: not valid YAML"},
		{"open bracket", "x: 1\na: [1, 2\nb: 1", "line 2: not valid YAML"},
		{"open quote", "x: 1\na: 'b\nc: 1", "line 2: not valid YAML"},
		{"missing colon", "x: 1\na=1\nb: 1", "line 2: not valid YAML"},
		{"JSON without a comma", "{\n\"a\": 1,\n\"b\": \"2\"\n\"c\": 3\n}", "line 4: not valid YAML"},
		{"no-break space that hides a key", "a:\n  b:\u00a01", "line 2: this line has a no-break space"},
		{"no-break space that breaks a map", "a:\n  b:\u00a01\n  c: 2", "line 2: this line has a no-break space"},
		{"no-break space as indentation", "a:\n\u00a0\u00a0b: 1", "line 2: this line has a no-break space"},
		{"Markdown", "```yaml\na: 1\n```", "line 1: remove the ``` lines"},
		{"properties", "\na=1", "line 2: expected a map"},
		{"two documents", "a: 1\n---\nb: 1", "line 3: a second document"},
		{"bare star", "a: 1\nb: *host\nc: 1", "line 2: an alias has no anchor"},
		{"tag", "a: !b", "line 1: put quotes"},
		{"Latin-1", "a: 1\nb: caf\xe9 noir\nc: 1", "line 2: invalid trailing UTF-8 octet: save the text as UTF-8"},
		{"list of maps", "a:\n- b: 1", `line 1: "a": a list may hold only single values`},
		{"placeholder", "a: [x, '${HOME}']", `line 1: "a": opensearch.yml would expand`},
		{"NUL", `a: "\0"`, `line 1: "a": the value is not text`},
		{"space in a key", "a b: 1", `line 1: "a b": a key is made of`},
		{"empty part", "a..b: 1", `line 1: "a..b": a key is made of`},
		{"wildcard", "a.*: null", `line 1: "a.*": a key is made of`},
		{"index setting", "index:\n  codec: x", `line 2: "index.codec": put it in an index template`},
		{"archived", "archived.a: 1", `line 1: "archived.a": OpenSearch no longer knows`},
		{"body of a request", `{"persistent": {"a": 1}}`, `leave out the "persistent" level`},
		{"long key", strings.Repeat("k", 256) + ": 1", "limit of 255 bytes"},
		{"size", "a: 1\nb: " + strings.Repeat("x", setting.MaxSize), "line 2: the text is longer than the limit of 256 KiB"},
		{"depth", strings.Repeat("{a: ", 17) + "1" + strings.Repeat("}", 17), "limit of 16 levels"},
		{"depth past the parser's", "a: " + strings.Repeat("[", 20_000), "limit of 16 levels"},
		{"alias of itself", "a: &a {b: *a}", "limit of 16 levels"},
		{"alias bomb", bomb, "limit of 100 aliases"},
		{"wide aliases", "a: &a " + strings.Repeat("x", 200<<10) + "\nb: [*a, *a, *a, *a, *a, *a]", "limit of 1024 KiB"},
		{"many values", "a: [" + strings.Repeat("1,", 10_000) + "]", "limit of 10000 keys and values"},
	} {
		t.Run(c.name, func(t *testing.T) {
			_, err := setting.Read(c.document)
			assert.ErrorContains(t, err, c.want)
		})
	}
}

func TestSecureValuesStayAsTyped(t *testing.T) {
	entries, err := setting.ReadSecure("a: True\nb: {c: '${x}'}\nd: !!binary /wA=\ne: |\r\n  one\r\n  \t\r\n  two\r\nf: ''")
	require.NoError(t, err)
	assert.Equal(t, map[string]*setting.Value{
		"a": text("True"), "b.c": text("${x}"), "d": text("\xff\x00"), "e": text("one\n\t\ntwo\n"), "f": text(""),
	}, values(entries))
}

func TestSecureErrorsQuoteNothing(t *testing.T) {
	for _, line := range []string{
		"a: *hunter2", "a: &hunter2", "a: &hunter2 x", "a: !hunter2", "a: [hunter2]", "a: {hunter2}", "a: 'hunter2", "a: #hunter2",
		"a: hunter2: x", "hunter2:", "hunter2", "a: !!binary hunter2", "a: {hunter2: 1, hunter2: 2}", "a: %hunter2", `a: "\qhunter2"`,
	} {
		_, err := setting.ReadSecure("fine: 1\n" + line)
		require.ErrorContains(t, err, "line 2: ", line)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func FuzzRead(f *testing.F) {
	for _, document := range spellings {
		f.Add(document)
	}
	f.Add("a: &x {b: !!binary aGk=}\nc: {<<: *x}\n? [d]\n: |\n  e")
	f.Fuzz(func(t *testing.T, document string) {
		_, secureErr := setting.ReadSecure(document)
		entries, err := setting.Read(document)
		for _, err := range []error{err, secureErr} {
			if fault := new(setting.Error); err != nil {
				require.ErrorAs(t, err, &fault)
				require.Positive(t, fault.Line)
			}
		}
		require.Len(t, values(entries), len(entries))
		for _, e := range entries {
			require.NoError(t, setting.CheckKey(e.Key))
		}
	})
}

func TestJSONIsReadAsJSONReadsIt(t *testing.T) {
	entries, err := setting.Read(`{"a": "x\/y",` + "\n" + `"b": "\ud83d\ude00 \"q\" \\/"}`)
	require.NoError(t, err)
	assert.Equal(t, []setting.Entry{{Key: "a", Line: 1, Value: new(setting.Text("x/y"))}, {Key: "b", Line: 2, Value: new(setting.Text(`😀 "q" \/`))}}, entries)
}
