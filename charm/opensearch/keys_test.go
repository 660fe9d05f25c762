package opensearch

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/testbench/model"
)

// operatorsKey returns a key that must stay secret, and its PEM.
func (r rig) operatorsKey() (*rsa.PublicKey, string) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	r.Must(err)
	der, err := x509.MarshalPKCS8PrivateKey(key)
	r.Must(err)
	text := string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
	r.Canary(strings.Split(text, "\n")[12])
	return &key.PublicKey, text
}

func TestSetPrivateKey(t *testing.T) {
	for _, layer := range []string{"http", "transport"} {
		t.Run(layer, func(t *testing.T) {
			t.Parallel()
			r := deployed(t, "3.5", 2)
			u, category := r.Unit(1), "unit-"+layer
			served := func() *x509.Certificate { return u.Node.Certificate(layer) }
			key, text := r.operatorsKey()
			r.action(u, "set-tls-private-key", map[string]any{"category": category, "key": text})
			r.settle()
			assert.True(t, key.Equal(served().PublicKey))
			assert.Len(t, r.effects("reloadcerts"), 1, "of this layer on this unit")
			r.assertStarts(1, 1)

			r.Note("it outlasts a renewal, the CA and the pod")
			r.Jump(300 * day)
			r.action(r.Leader(), "rotate-ca", noGrace)
			r.settle()
			assert.True(t, key.Equal(served().PublicKey))
			u.DeletePod()
			r.settle()
			assert.True(t, key.Equal(served().PublicKey))

			for range 2 {
				before := served()
				r.action(u, "set-tls-private-key", map[string]any{"category": category})
				r.settle()
				assert.NotEqual(t, before.RawSubjectPublicKeyInfo, served().RawSubjectPublicKeyInfo)
			}
			r.requireActive()
			r.assertCertificatesValid()
		})
	}
}

func TestSetPrivateKeyWithAProvider(t *testing.T) {
	t.Parallel()
	r := deployed(t, "3.5", 1)
	u, ca := r.Unit(0), r.relateSigner(nil)
	r.settle()
	first := u.Node.Certificate("http")
	key, text := r.operatorsKey()
	ca.silent = true
	r.action(u, "set-tls-private-key", map[string]any{"category": "unit-http", "key": text})
	r.settle()
	assert.Equal(t, first, u.Node.Certificate("http"), "until the provider answers")
	ca.silent = false
	ca.act()
	r.settle()
	given := u.Node.Certificate("http")
	assert.True(t, key.Equal(given.PublicKey))

	r.Jump(20 * time.Minute)
	r.settle()
	assert.True(t, u.Node.Certificate("http").NotAfter.After(given.NotAfter), "the same key makes another request")
	assert.True(t, key.Equal(u.Node.Certificate("http").PublicKey))

	r.action(u, "set-tls-private-key", map[string]any{"category": "unit-http"})
	r.settle()
	assert.False(t, key.Equal(u.Node.Certificate("http").PublicKey))
	assert.Len(t, ca.requests(), 1)
	r.assertIssuer("First CA")
	r.assertStarts(1)
}

func TestRefusedPrivateKeyChangesNothing(t *testing.T) {
	r := deployed(t, "3.5", 1)
	for pattern, params := range map[string]map[string]any{
		"run rotate-ca":                         {"category": "app-admin"},
		"(?s)give unit-http.*found 0 private":   {"category": "http", "key": "my key"},
		"found 0 private keys":                  {"category": "unit-http", "key": ""},
		"a password only decrypts a given key:": {"category": "unit-http", "password": "secret"},
	} {
		task := r.Action(r.Unit(0), "set-tls-private-key", params)
		require.Equal(t, model.TaskFailed, task.Status)
		assert.Regexp(t, pattern, task.Message)
	}
	r.settle()
	assert.Empty(t, r.Effects)
}
