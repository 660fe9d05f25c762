//go:build integration

package s3server

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// address is one that tests in other processes do not use.
func address(n int) string {
	return fmt.Sprintf("127.%d.%d.%d", 240+n, os.Getpid()>>8&255, os.Getpid()&255)
}

func TestKeysAreCheckedAndDataOutlivesARestart(t *testing.T) {
	ctx := t.Context()
	owner, writer, next := Key{"owner", "secret-1", true}, Key{"writer", "secret-2", false}, Key{"next", "secret-3", false}
	s, err := Start(ctx, Options{Address: address(0), Dir: t.TempDir(), Keys: []Key{owner, writer}, Buckets: []string{"given"}})
	require.NoError(t, err)
	defer s.Stop()
	content := bytes.Repeat([]byte("snapshot"), 1<<15)
	// The server refuses without reading on, so a long body could lose the answer to a reset.
	put := func(key Key, path string) error {
		_, err := send(ctx, key, http.MethodPut, s.Endpoint()+path, []byte("short"))
		return err
	}

	_, err = send(ctx, writer, http.MethodPut, s.Endpoint()+"/given/a/one", content)
	require.NoError(t, err)
	require.ErrorContains(t, put(Key{Access: "writer", Secret: "wrong"}, "/given/two"), "SignatureDoesNotMatch")
	require.ErrorContains(t, put(next, "/given/two"), "InvalidAccessKeyId")
	require.ErrorContains(t, put(writer, "/refused/two"), "403")
	require.NoError(t, put(owner, "/made/two"))
	buckets, err := s.Buckets(ctx)
	require.NoError(t, err)
	assert.Equal(t, []string{"given", "made"}, buckets)
	_, err = s.Objects(ctx, "absent")
	require.ErrorContains(t, err, "NoSuchBucket")

	_, err = Start(ctx, Options{Address: address(0), Dir: t.TempDir()})
	require.ErrorContains(t, err, "give each server its own address")

	s.Stop()
	require.ErrorContains(t, put(writer, "/given/two"), "connection refused")
	require.NoError(t, s.Restart(ctx, []Key{next}))
	require.ErrorContains(t, put(writer, "/given/two"), "InvalidAccessKeyId")
	stored, err := send(ctx, next, http.MethodGet, s.Endpoint()+"/given/a/one", nil)
	require.NoError(t, err)
	assert.True(t, bytes.Equal(content, stored), "the object is intact")
	require.NoError(t, put(next, "/given/two"))
	objects, err := s.Objects(ctx, "given")
	require.NoError(t, err)
	assert.Equal(t, []string{"a/one", "two"}, objects)
}

func TestHTTPSServesTheCertificateAndAdmitsNobodyWithoutKeys(t *testing.T) {
	// The standard library's test certificate names example.com; nothing is sent there.
	donor := httptest.NewTLSServer(nil)
	defer donor.Close()
	key, err := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	s, err := Start(t.Context(), Options{
		Address: address(1), Dir: t.TempDir(), Buckets: []string{"given"},
		CertPEM: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw}),
		KeyPEM:  pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}),
	})
	require.NoError(t, err)
	defer s.Stop()

	trusting := donor.Client()
	trusting.Transport.(*http.Transport).TLSClientConfig.ServerName = "example.com"
	resp, err := trusting.Get(s.HTTPSEndpoint() + "/given")
	require.NoError(t, err)
	defer resp.Body.Close()
	assert.Equal(t, http.StatusForbidden, resp.StatusCode)
}

func TestBadOptionsAreRefused(t *testing.T) {
	for want, opts := range map[string]Options{
		"must be in 127.0.0.0/8":    {Dir: t.TempDir()},
		"no folder":                 {Address: address(2)},
		"a certificate and its key": {Address: address(2), Dir: t.TempDir(), CertPEM: []byte("x")},
		"and a secret key":          {Address: address(2), Dir: t.TempDir(), Keys: []Key{{Access: "a"}}},
	} {
		_, err := Start(t.Context(), opts)
		require.ErrorContains(t, err, want)
	}
}
