package model_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"opensearch-charm/internal/testbench/model"
)

func TestEveryReaderTracksARevision(t *testing.T) {
	w := started(t, 3)
	uri := w.exec("a/0", "secret-add --label l key=1")
	get := "secret-get " + uri + " key"
	w.exec("a/0", get)
	assert.Equal(t, "key: \"1\"", w.exec("a/1", "secret-get --label l"), "peers use the owner's label")
	w.exec("a/0", "secret-set "+uri+" key=2")
	assert.Equal(t, hooks{"a/0": {"secret-changed"}, "a/1": {"secret-changed"}}, w.settle())

	assert.Equal(t, "1", w.exec("a/0", get), "the owner too")
	assert.Equal(t, "2", w.exec("a/0", get+" --refresh", get))
	assert.Equal(t, "2", w.exec("a/1", get+" --peek"))
	assert.Empty(t, w.settle(), "a/1 still pins revision 1")

	w.exec("a/1", get+" --refresh")
	h := w.begin("a/0", "secret-remove")
	assert.Subset(t, h.Env(), map[string]string{"JUJU_SECRET_LABEL": "l", "JUJU_SECRET_REVISION": "1"})
	w.tool(h, "secret-remove "+uri+" --revision 1")
	w.ok(h.Finish(0))
	secret, err := w.Secret("l")
	w.ok(err)
	assert.Equal(t, []int{2}, secret.Revisions)
	assert.Empty(t, w.settle())
}

func TestPendingContentShowsOnlyWhenAskedFor(t *testing.T) {
	w := started(t, 1)
	assert.Equal(t, "key: one", w.exec("a/0", "secret-add --label l key=one", "secret-get --label l"))
	uri := w.Secrets()[0].URI
	h := w.open("a/0")
	w.tool(h, "secret-set "+uri+" key=two")
	assert.Equal(t, "key: one", w.tool(h, "secret-get --label l"))
	assert.Equal(t, "key: two", w.tool(h, "secret-get --label l --refresh"))
	w.ok(h.Finish(0))
	assert.Equal(t, "key: two", w.exec("a/0", "secret-get --label l"))
}

func TestAGrantEndsWithItsRelation(t *testing.T) {
	w := related(t, 1)
	uri := w.exec("a/0", "secret-add key=v")
	w.execRefused("b/0", "secret-get "+uri, "permission denied")
	assert.Contains(t, w.exec("a/0", "secret-grant -r 2 "+uri, "secret-info-get "+uri), "target: application-b")
	assert.Equal(t, "key: v", w.exec("b/0", "secret-get --label theirs "+uri, "secret-get --label theirs"))
	w.execRefused("b/0", "secret-info-get "+uri, "not found")

	h := w.open("b/0")
	w.tool(h, "secret-set "+uri+" key=mine")
	assert.ErrorContains(t, h.Finish(0), "permission denied")

	w.exec("a/0", "secret-revoke -r 2 "+uri)
	w.execRefused("b/0", "secret-get --label theirs", "permission denied")
	w.exec("a/0", "secret-grant -r 2 --unit b/0 "+uri)
	w.exec("b/0", "secret-get "+uri)
	w.ok(w.RemoveRelation("a", "b"))
	w.settle()
	w.execRefused("b/0", "secret-get "+uri, "permission denied")
}

func TestOnlyTheLeaderManagesAnApplicationsSecret(t *testing.T) {
	w := started(t, 2)
	uri := w.exec("a/0", "secret-add --label l key=v")
	h := w.open("a/1")
	for _, line := range []string{"secret-add key=v", "secret-set " + uri + " key=w", "secret-remove " + uri, "secret-grant -r 0 " + uri} {
		w.refused(h, line, 1, "this unit is not the leader")
	}
	w.refused(h, "secret-get --label other "+uri, 1, "only unit leaders")
	w.tool(h, "secret-add --owner unit --label l key=v")
	assert.ErrorContains(t, h.Finish(0), `label "l" already exists`)

	own := w.exec("a/0", "secret-add --owner unit --label own key=v")
	w.exec("a/1", "secret-add --owner unit --label own key=v")
	w.execRefused("a/1", "secret-get "+own, "permission denied")
}

func TestUserSecrets(t *testing.T) {
	w := started(t, 1)
	uri, err := w.AddSecret("login", map[string]string{"key": "one"})
	w.ok(err)
	_, err = w.AddSecret("login", map[string]string{"key": "one"})
	assert.ErrorContains(t, err, "already exists")
	w.execRefused("a/0", "secret-get "+uri, "permission denied")
	w.ok(w.GrantSecret("login", "a"))
	assert.Empty(t, w.settle())

	w.exec("a/0", "secret-get "+uri)
	w.ok(w.UpdateSecret("login", map[string]string{"key": "one"}))
	assert.Empty(t, w.settle())
	w.ok(w.UpdateSecret(uri, map[string]string{"key": "two"}))
	assert.Equal(t, hooks{"a/0": {"secret-changed"}}, w.settle())

	assert.ErrorContains(t, w.RemoveSecret(w.exec("a/0", "secret-add key=v")), "belongs to a")
}

func TestExpiryRepeatsUntilTheRevisionGoes(t *testing.T) {
	w := started(t, 1)
	w.ok(w.SetModelConfig(map[string]string{"update-status-hook-interval": "24h"}))
	uri := w.exec("a/0", "secret-add --owner unit --expire 1m --rotate hourly key=v")
	advance := func(d time.Duration) []string {
		next, _ := w.NextTimer()
		assert.Equal(t, d, next.Sub(w.now))
		w.now = next
		return w.settle()["a/0"]
	}
	assert.Equal(t, []string{"secret-expired"}, advance(time.Minute))
	assert.Equal(t, []string{"secret-expired"}, advance(5*time.Minute))
	w.exec("a/0", "secret-set "+uri+" key=w", "secret-remove --revision 1 "+uri)
	assert.Equal(t, []string{"secret-rotate"}, advance(54*time.Minute))
}

func TestParseSecretContent(t *testing.T) {
	file := filepath.Join(t.TempDir(), "content")
	assert.NoError(t, os.WriteFile(file, []byte("one: 1\n"), 0o600))
	content, err := model.ParseSecretContent([]string{"two=a=b", "three#base64=aGk=", "four#file=" + file}, file, os.ReadFile)
	assert.NoError(t, err)
	assert.Equal(t, map[string]string{"one": "1", "two": "a=b", "three": "hi", "four": "one: 1\n"}, content)

	for arg, want := range map[string]string{
		"a_b=hunter2":                         `key "a_b" not valid`,
		"hunter2":                             "use key=value",
		"key#base64=hunter2":                  "base64",
		"key#file=" + file + "x":              "no such file",
		"key=" + strings.Repeat("x", 750_001): "too large",
	} {
		_, err := model.ParseSecretContent([]string{arg}, "", os.ReadFile)
		if assert.ErrorContains(t, err, want) {
			assert.NotContains(t, err.Error(), "hunter2")
		}
	}
}
