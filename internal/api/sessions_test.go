package api

import (
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/pki"
)

func TestASessionOutlivesItsClient(t *testing.T) {
	ca, err := pki.NewCA("ours", time.Now())
	require.NoError(t, err)
	pair, err := ca.Issue(pki.Request{CommonName: "admin", IPs: []net.IP{net.IPv4(127, 0, 0, 1)}, Server: true, Client: true, Lifetime: time.Hour}, time.Now())
	require.NoError(t, err)
	certificate, err := pair.TLS()
	require.NoError(t, err)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintf(w, `"%s, resumed: %t"`, r.TLS.PeerCertificates[0].Subject.CommonName, r.TLS.DidResume)
	}))
	server.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}, ClientAuth: tls.RequireAnyClientCert}
	server.StartTLS()
	defer server.Close()

	dir := filepath.Join(t.TempDir(), "sessions")
	call := func(roots string) string {
		config := TLSConfig(roots, func() (*tls.Certificate, error) { return &certificate, nil }, time.Now)
		config.ClientSessionCache = Sessions(dir)
		transport := NewTransport(config)
		defer transport.CloseIdleConnections()
		var answer string
		if err := New(server.URL, transport).Do(t.Context(), http.MethodGet, "/", nil, &answer); err != nil {
			return err.Error()
		}
		return answer
	}
	assert.Equal(t, "admin, resumed: false", call(ca.CertPEM()))
	assert.Equal(t, "admin, resumed: true", call(ca.CertPEM()))

	file := Sessions(dir).file("127.0.0.1")
	info, err := os.Stat(file)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode())
	for _, damaged := range []string{"", "{", `{"State":"AAAA"}`} {
		require.NoError(t, os.WriteFile(file, []byte(damaged), 0o600))
		assert.Equal(t, "admin, resumed: false", call(ca.CertPEM()))
	}

	other, err := pki.NewCA("another", time.Now())
	require.NoError(t, err)
	assert.Contains(t, call(other.CertPEM()), "unknown authority", "a session is no way around the roots")

	require.NoError(t, os.RemoveAll(dir))
	require.NoError(t, os.WriteFile(dir, nil, 0o600))
	assert.Equal(t, "admin, resumed: false", call(ca.CertPEM()), "with nowhere to keep a session")
}
