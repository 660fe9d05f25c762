package model_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"opensearch-charm/internal/testbench/model"
)

func TestToolOutput(t *testing.T) {
	w := related(t, 1)
	w.ok(w.Refresh("a", nil, map[string]string{"extra": "/files/extra.zip"}))
	w.settle()
	h := w.open("a/0")
	for _, c := range []struct{ line, want string }{
		{"config-get --format=json", `{"count":1,"ratio":1,"text":"hello"}`},
		{"config-get --format=json --all", `{"count":1,"flag":null,"ratio":1,"text":"hello","token":null}`},
		{"config-get", "count: 1\nratio: 1\ntext: hello"},
		{"config-get absent", ""},
		{"is-leader --format=json", "true"},
		{"relation-ids feed --format=json", `["feed:2"]`},
		{"relation-ids absent --format=json", `[]`},
		{"relation-list -r feed:2 --format=json", `["b/0"]`},
		{"relation-list -r 2 --app --format=json", `"b"`},
		{"relation-get -r 2 --format=json absent b/0", "null"},
		{"relation-model-get -r 2 --format=json", `{"uuid":"` + w.UUID() + `"}`},
		{"state-get --format=json", "{}"},
		{"state-set empty=", ""},
		{"state-get --format=json", `{"empty":""}`},
		{"state-get --format=json absent", `""`},
		{"open-port 9200/tcp", ""},
		{"open-port --endpoints feed,peers 53/UDP", ""},
		{"close-port --endpoints peers 53/udp", ""},
		{"opened-ports --format=json", `["53/udp","9200/tcp"]`},
		{"opened-ports --endpoints", "53/udp (feed)\n9200/tcp (*)"},
		{"network-get feed --bind-address", w.Unit("a/0").Address},
		{"network-get -r 2 feed --ingress-address", w.Snapshot().Applications[0].Address},
		{"status-set --application=False blocked -- --why", ""},
		{"status-get --include-data --format=json", `{"message":"--why","status":"blocked","status-data":{}}`},
		{"status-get", "blocked"},
		{"storage-list --format=json", `["data/0"]`},
		{"storage-get -s data/0 --format=json", `{"kind":"filesystem","location":"/data"}`},
		{"resource-get extra", "/files/extra.zip"},
		{"secret-ids --format=json", "[]"},
		{"goal-state --format=json", `{"relations":{"feed":{"b":{"status":"joined","since":"2026-03-04 05:06:07Z"},` +
			`"b/0":{"status":"unknown","since":"2026-03-04 05:06:07Z"}}},"units":{"a/0":{"status":"blocked","since":"2026-03-04 05:06:07Z"}}}`},
	} {
		assert.Equal(t, c.want, w.tool(h, c.line), c.line)
	}
}

func TestToolErrors(t *testing.T) {
	w := started(t, 2)
	h := w.open("a/1")
	for _, c := range []struct {
		line string
		code int
		text string
	}{
		{"is-leader --bogus", 2, "option provided but not defined: --bogus"},
		{"is-leader extra", 2, "unrecognized args"},
		{"config-get --format=xml", 2, "unknown format"},
		{"relation-list", 2, "no relation id specified"},
		{"relation-set -r 0 bare", 2, `expected "key=value"`},
		{"status-set error", 2, "invalid status"},
		{"status-set --application active", 1, "this unit is not the leader"},
		{"status-get --application", 1, "this unit is not the leader"},
		{"leader-set k=v", 1, "not the leader"},
		{"state-get --strict absent", 1, "not found"},
		{"state-set " + strings.Repeat("k", 257) + "=v", 1, "key length"},
		{"state-set k=" + strings.Repeat("v", 64<<10+1), 1, "value length"},
		{"open-port 1-2/tcp", 1, "ranges are not supported"},
		{"open-port 70000", 2, "range"},
		{"network-get absent", 1, "no network config"},
		{"storage-get -s data/9", 2, "not found"},
		{"resource-get extra", 1, "not found"},
		{"credential-get", 1, "permission denied"},
		{"action-get", 1, "not running an action"},
		{"secret-get --label absent", 1, "not found"},
		{"secret-get nonsense", 2, "not valid"},
		{"secret-get --peek --refresh --label l", 2, "not both"},
		{"secret-add --owner unit ab=v", 2, `key "ab" not valid`},
		{"secret-add --owner unit --expire soon key=v", 2, "not valid"},
		{"secret-set", 2, "missing secret URI"},
		{"no-such-tool", 1, "bad request"},
	} {
		w.refused(h, c.line, c.code, c.text)
	}
}

func TestAToolAsksForStdin(t *testing.T) {
	w := started(t, 1)
	h := w.open("a/0")
	request := model.Request{Name: "relation-set", Args: []string{"-r", "0", "--file", "-"}}
	_, err := h.Call(request)
	assert.ErrorIs(t, err, model.ErrNeedsStdin)
	request.Stdin, request.StdinSet = []byte(`{"k": "a\nb", "private-address": ""}`), true
	_, err = h.Call(request)
	w.ok(err)
	w.ok(h.Finish(0))
	assert.Equal(t, "a\nb", w.Bag(0, "a/0")["k"])
	assert.NotContains(t, w.Bag(0, "a/0"), "private-address")
}

func TestTheLogHasToolsAndOutput(t *testing.T) {
	w := started(t, 1)
	w.ok(w.Trust("a", true))
	before := len(w.Log(0))
	h := w.begin("a/0", "config-changed")
	w.tool(h, "juju-log --log-level ERROR -- two words")
	h.Stdout("out\n")
	h.Stderr("err\n")
	var lines []string
	for _, e := range w.Log(before) {
		lines = append(lines, e.Level+" "+e.Module+" "+e.Message)
	}
	assert.Equal(t, []string{
		"ERROR unit.a/0.juju-log two words", "DEBUG unit.a/0.config-changed out", "WARNING unit.a/0.config-changed err",
	}, lines)
}
