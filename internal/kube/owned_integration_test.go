//go:build integration

package kube_test

import (
	"encoding/json"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/kube"
	"opensearch-charm/internal/testbench/local/controlplane"
)

func testOwnedObjects(t *testing.T, client *controlplane.Client, untrusted *kube.Client) {
	t.Helper()
	ctx := t.Context()
	call := func(method, name, body string) error {
		return client.Do(ctx, method, client.Path("api/v1", "services", name), json.RawMessage(body), nil)
	}
	service := func(name, kind string, annotations map[string]string) kube.Object {
		spec := `{"type":"` + kind + `","ports":[{"name":"https","port":9200,"protocol":"TCP"}]}`
		return kube.Object{Meta: kube.Meta{Name: name, Annotations: annotations}, Spec: json.RawMessage(spec)}
	}
	apply := func(kind string, annotations map[string]string) (_ kube.Object, nodePort int) {
		t.Helper()
		object, err := client.Apply(ctx, "db", kube.ServiceKind, service("db-external", kind, annotations))
		require.NoError(t, err)
		var spec struct{ Ports []struct{ NodePort int } }
		require.NoError(t, json.Unmarshal(object.Spec, &spec))
		return object, spec.Ports[0].NodePort
	}
	for _, name := range []string{"db", "theirs"} {
		require.NoError(t, call(http.MethodPost, "", `{"metadata":{"name":"`+name+`"},"spec":{"ports":[{"port":1}]}}`))
	}
	_, err := untrusted.Apply(ctx, "db", kube.ServiceKind, service("db-external", "NodePort", nil))
	assert.ErrorIs(t, err, kube.ErrForbidden)
	assert.Empty(t, kube.Objection(err))
	_, err = client.Apply(ctx, "db", kube.ServiceKind, service("db-external", "LoadBalancer", map[string]string{
		"service.beta.kubernetes.io/load-balancer-source-ranges": "the office",
	}))
	assert.Regexp(t, "^metadata.annotations.*Invalid value", kube.Objection(err))

	// The same again writes nothing.
	first, port := apply("NodePort", nil)
	require.NotZero(t, port)
	again, _ := apply("NodePort", nil)
	assert.Equal(t, first.Version, again.Version)

	// What Kubernetes chose and what others set outlast any change.
	_, kept := apply("LoadBalancer", map[string]string{"ours": "1"})
	assert.Equal(t, port, kept)
	require.NoError(t, call(http.MethodPatch, "db-external", `{"metadata":{"annotations":{"cloud":"2"}}}`))
	last, kept := apply("NodePort", nil)
	assert.Equal(t, port, kept)
	assert.Equal(t, map[string]string{"cloud": "2"}, last.Annotations)

	// Somebody else's object is neither changed nor deleted.
	_, err = client.Apply(ctx, "db", kube.ServiceKind, service("theirs", "NodePort", nil))
	assert.ErrorIs(t, err, kube.ErrForeign)
	require.NoError(t, client.Remove(ctx, "db", kube.ServiceKind, "theirs"))
	assert.NoError(t, call(http.MethodGet, "theirs", "{}"))

	for range 2 {
		require.NoError(t, client.Remove(ctx, "db", kube.ServiceKind, "db-external"))
		assert.ErrorIs(t, call(http.MethodGet, "db-external", "{}"), kube.ErrNotFound)
	}

	// Trust is no cure for a quota.
	quota := func(method, name, body string) error {
		return client.Do(ctx, method, client.Path("api/v1", "resourcequotas", name), json.RawMessage(body), nil)
	}
	require.NoError(t, quota(http.MethodPost, "", `{"metadata":{"name":"few"},"spec":{"hard":{"services.loadbalancers":"0"}}}`))
	require.NoError(t, quota(http.MethodPatch, "few/status", `{"status":{"hard":{"services.loadbalancers":"0"},"used":{"services.loadbalancers":"0"}}}`))
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		assert.NoError(t, client.Remove(ctx, "db", kube.ServiceKind, "db-external"))
		_, err := client.Apply(ctx, "db", kube.ServiceKind, service("db-external", "LoadBalancer", nil))
		assert.ErrorIs(t, err, kube.ErrForbidden)
		assert.Regexp(t, "^exceeded quota", kube.Objection(err))
	}, 2*time.Minute, 50*time.Millisecond)

	// It goes with the application's Service.
	apply("NodePort", nil)
	require.NoError(t, call(http.MethodDelete, "db", "{}"))
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		assert.ErrorIs(t, call(http.MethodGet, "db-external", "{}"), kube.ErrNotFound)
	}, 2*time.Minute, 50*time.Millisecond)
}
