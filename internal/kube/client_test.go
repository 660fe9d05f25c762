package kube

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
)

// serve returns the folder of a service account, and what client-go reads from it.
func serve(t *testing.T, handler http.HandlerFunc) (dir string, load func() (*rest.Config, error)) {
	server := httptest.NewTLSServer(handler)
	t.Cleanup(server.Close)
	dir = t.TempDir()
	require.NoError(t, os.CopyFS(dir, fstest.MapFS{
		"token": {Data: []byte("canary\n")}, "namespace": {Data: []byte("prod")},
		"ca.crt": {Data: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})},
	}))
	return dir, func() (*rest.Config, error) {
		return &rest.Config{Host: server.URL, BearerTokenFile: dir + "/token", TLSClientConfig: rest.TLSClientConfig{CAFile: dir + "/ca.crt"}}, nil
	}
}

func TestCallsAsTheServiceAccount(t *testing.T) {
	client, err := fromAccount(serve(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "Bearer canary", r.Header.Get("Authorization"))
		assert.Equal(t, "/apis/apps/v1/namespaces/prod/statefulsets/db", r.URL.Path)
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"apiVersion":"apps/v1","kind":"StatefulSet","metadata":{"name":"db","creationTimestamp":null},"spec":{"replicas":3}}`)
	}))
	require.NoError(t, err)
	set, err := client.StatefulSet(t.Context(), "db")
	require.NoError(t, err)
	assert.Equal(t, 3, set.Spec.Replicas)
}

func TestAnswersThatAreNotTheAPIs(t *testing.T) {
	for code, message := range map[int]string{200: "cannot call Kubernetes", 307: "status code 307", 502: "an error on the server"} {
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
	dir, load := serve(t, http.NotFound)
	_, err := fromAccount(dir, func() (*rest.Config, error) { return nil, rest.ErrNotInCluster })
	assert.ErrorContains(t, err, "KUBERNETES_SERVICE_HOST")
	require.NoError(t, os.WriteFile(dir+"/ca.crt", []byte("junk"), 0o600))
	_, err = fromAccount(dir, load)
	assert.ErrorContains(t, err, "cannot trust the Kubernetes API")
	require.NoError(t, os.Remove(dir+"/namespace"))
	_, err = fromAccount(dir, load)
	assert.ErrorContains(t, err, "cannot read the service account")
	require.NoError(t, os.Remove(dir+"/token"))
	_, err = fromAccount(dir, load)
	assert.ErrorIs(t, err, ErrForbidden)
}

func TestNodeAddressPrefersTheExternalOne(t *testing.T) {
	var node Node
	assert.Empty(t, node.Address())
	for _, kind := range []string{"Hostname", "InternalIP", "ExternalIP"} {
		node.Status.Addresses = append(node.Status.Addresses, NodeAddress{Type: kind, Address: "the " + kind})
		assert.Equal(t, "the "+kind, node.Address())
	}
}
