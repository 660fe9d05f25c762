package model_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAReaderHearsNothingOfWhatItMayNotRead(t *testing.T) {
	w := started(t, 1)
	uri, err := w.AddSecret("keys", map[string]string{"key": "1"})
	w.ok(err)
	w.ok(w.GrantSecret(uri, "a"))
	w.exec("a/0", "secret-get "+uri)

	w.ok(w.RevokeSecret(uri, "a"))
	w.ok(w.UpdateSecret(uri, map[string]string{"key": "2"}))
	assert.Empty(t, w.settle())
	w.ok(w.GrantSecret(uri, "a"))
	assert.Empty(t, w.settle(), "the grant makes up for nothing")

	w.ok(w.UpdateSecret(uri, map[string]string{"key": "3"}))
	w.ok(w.GrantSecret(uri, "a"))
	assert.Equal(t, hooks{"a/0": {"secret-changed"}}, w.settle())
	w.ok(w.RemoveSecret(uri))
	assert.Empty(t, w.settle())
}

func TestAnAgentThatStartsSkipsAllButASecretsFirstChange(t *testing.T) {
	w := started(t, 1)
	uri := w.exec("a/0", "secret-add key=1")
	w.exec("a/0", "secret-get "+uri)

	w.exec("a/0", "secret-set "+uri+" key=2")
	w.ok(w.RestartAgent("a/0"))
	assert.Contains(t, w.settle()["a/0"], "secret-changed")

	w.exec("a/0", "secret-set "+uri+" key=3")
	w.ok(w.RestartAgent("a/0"))
	assert.NotContains(t, w.settle()["a/0"], "secret-changed")
}
