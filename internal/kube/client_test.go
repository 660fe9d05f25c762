package kube

import (
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func serve(t *testing.T, handler http.HandlerFunc) (account fstest.MapFS, host, port string) {
	server := httptest.NewTLSServer(handler)
	t.Cleanup(server.Close)
	host, port, err := net.SplitHostPort(server.Listener.Addr().String())
	require.NoError(t, err)
	return fstest.MapFS{
		"token": {Data: []byte("canary\n")}, "namespace": {Data: []byte("prod")},
		"ca.crt": {Data: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})},
	}, host, port
}

func TestCallsAsTheServiceAccount(t *testing.T) {
	client, err := fromAccount(serve(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "Bearer canary", r.Header.Get("Authorization"))
		assert.Equal(t, "/apis/apps/v1/namespaces/prod/statefulsets/db", r.URL.Path)
		fmt.Fprint(w, `{"metadata":{"name":"db","creationTimestamp":null},"spec":{"replicas":3}}`)
	}))
	require.NoError(t, err)
	set, err := client.StatefulSet(t.Context(), "db")
	require.NoError(t, err)
	assert.Equal(t, 3, set.Spec.Replicas)
}

func TestAnswersThatAreNotTheAPIs(t *testing.T) {
	for code, message := range map[int]string{200: "cannot read the answer", 307: "307 Temporary Redirect", 502: "502 Bad Gateway"} {
		client, err := fromAccount(serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(code)
			fmt.Fprint(w, "<html>")
		}))
		require.NoError(t, err)
		_, err = client.Claims(t.Context())
		assert.ErrorContains(t, err, message)
		assert.NotErrorIs(t, err, ErrForbidden)
		assert.NotContains(t, err.Error(), "canary")
	}
}

func TestIncompleteAccount(t *testing.T) {
	account, host, port := serve(t, http.NotFound)
	_, err := fromAccount(account, "", "")
	assert.ErrorContains(t, err, "KUBERNETES_SERVICE_HOST")
	account["ca.crt"].Data = []byte("junk")
	_, err = fromAccount(account, host, port)
	assert.ErrorContains(t, err, "holds no certificate")
	delete(account, "namespace")
	_, err = fromAccount(account, host, port)
	assert.ErrorContains(t, err, "cannot read the service account")
	delete(account, "token")
	_, err = fromAccount(account, host, port)
	assert.ErrorIs(t, err, ErrForbidden)
}
