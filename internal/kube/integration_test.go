//go:build integration

package kube_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"opensearch-charm/internal/kube"
	"opensearch-charm/internal/testbench/local/controlplane"
)

const statefulSet = `{"metadata":{"name":"db"},"spec":{"replicas":2,"podManagementPolicy":"Parallel",
	"selector":{"matchLabels":{"app.kubernetes.io/name":"db"}},
	"template":{"metadata":{"labels":{"app.kubernetes.io/name":"db"}},
		"spec":{"serviceAccountName":"db","containers":[{"name":"charm","image":"one"}]}},
	"volumeClaimTemplates":[{"metadata":{"name":"data"},
		"spec":{"accessModes":["ReadWriteOnce"],"resources":{"requests":{"storage":"1Gi"}}}}]}}`

// This runs the StatefulSet controller, which juju-local does not.
func TestAgainstKubernetes(t *testing.T) {
	ctx := t.Context()
	address := netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 250, byte(rand.IntN(256)), 1}), 6443)
	plane, err := controlplane.Start(ctx, controlplane.Options{
		Dir: t.TempDir(), Address: address, Namespace: "prod", Controllers: []string{"statefulset", "garbagecollector", "pvc-protection"},
	})
	require.NoError(t, err)
	defer plane.Stop()
	client := plane.Admin
	call := func(method, group, resource, name, body string) {
		t.Helper()
		require.NoError(t, client.Do(ctx, method, client.Path(group, resource, name), json.RawMessage(body), nil))
	}
	await := func(check func(*assert.CollectT)) {
		t.Helper()
		require.EventuallyWithT(t, check, 2*time.Minute, 50*time.Millisecond)
	}
	claims := func(t require.TestingT, count int) []kube.Claim {
		all, err := client.Claims(ctx)
		require.NoError(t, err)
		require.Len(t, all, count)
		return all
	}
	_, err = client.StatefulSet(ctx, "db")
	require.ErrorIs(t, err, kube.ErrNotFound)
	call(http.MethodPost, "api/v1", "serviceaccounts", "", `{"metadata":{"name":"db"}}`)
	call(http.MethodPost, "api/v1", "serviceaccounts", "", `{"metadata":{"name":"other"}}`)
	call(http.MethodPost, "apis/apps/v1", "statefulsets", "", statefulSet)
	await(func(t *assert.CollectT) { claims(t, 2) })

	// An account has no rights but those that it is given.
	var answer struct{ Status struct{ Token string } }
	require.NoError(t, client.Do(ctx, http.MethodPost, client.Path("api/v1", "serviceaccounts", "db")+"/token", struct{}{}, &answer))
	untrusted, err := kube.New(rest.Config{Host: "https://" + address.String(), BearerToken: answer.Status.Token, TLSClientConfig: rest.TLSClientConfig{CAData: plane.CA}}, "prod")
	require.NoError(t, err)
	_, err = untrusted.Claims(ctx)
	assert.ErrorIs(t, err, kube.ErrForbidden)

	t.Run("owned objects", func(t *testing.T) { testOwnedObjects(t, client, untrusted) })

	// Owners come and go one by one, and nothing is done to a claim that has changed.
	account, err := client.ServiceAccount(ctx, "db")
	require.NoError(t, err)
	other, err := client.ServiceAccount(ctx, "other")
	require.NoError(t, err)
	stale := claims(t, 2)[0]
	require.NoError(t, client.ChangeOwners(ctx, stale, []kube.Owner{other}, nil))
	assert.ErrorIs(t, client.ChangeOwners(ctx, stale, []kube.Owner{account}, nil), kube.ErrConflict)
	assert.ErrorIs(t, client.DeleteClaim(ctx, stale), kube.ErrConflict)
	require.NoError(t, client.ChangeOwners(ctx, claims(t, 2)[0], []kube.Owner{account}, nil))
	assert.ElementsMatch(t, []kube.Owner{account, other}, claims(t, 2)[0].Owners)
	require.NoError(t, client.ChangeOwners(ctx, claims(t, 2)[0], nil, []kube.Owner{other}))
	assert.Equal(t, []kube.Owner{account}, claims(t, 2)[0].Owners)

	// A partition keeps the lower pod, and the current revision, through an update.
	var set kube.StatefulSet
	await(func(t *assert.CollectT) {
		set, err = client.StatefulSet(ctx, "db")
		require.NoError(t, err)
		require.NotEmpty(t, set.Status.CurrentRevision)
		require.NoError(t, client.SetPartition(ctx, set, 1))
	})
	assert.ErrorIs(t, client.SetPartition(ctx, set, 0), kube.ErrConflict)
	require.NoError(t, client.ChangeOwners(ctx, claims(t, 2)[0], []kube.Owner{{APIVersion: "apps/v1", Kind: "StatefulSet", Name: "db", UID: set.UID}}, nil))
	for ordinal := range 2 {
		await(func(t *assert.CollectT) {
			status := json.RawMessage(`{"status":{"phase":"Running","conditions":[{"type":"Ready","status":"True"}]}}`)
			assert.NoError(t, client.Do(ctx, http.MethodPatch, client.Path("api/v1", "pods", fmt.Sprint("db-", ordinal))+"/status", status, nil))
		})
	}
	call(http.MethodPatch, "apis/apps/v1", "statefulsets", "db", `{"spec":{"template":{"spec":{"containers":[{"name":"charm","image":"two"}]}}}}`)
	await(func(t *assert.CollectT) {
		now, err := client.StatefulSet(ctx, "db")
		require.NoError(t, err)
		pods, err := client.Pods(ctx, "db")
		require.NoError(t, err)
		require.Len(t, pods, 2)
		assert.Equal(t, 1, now.Partition())
		assert.Equal(t, set.Status.CurrentRevision, now.Status.CurrentRevision)
		assert.NotEqual(t, now.Status.CurrentRevision, now.Status.UpdateRevision)
		assert.Equal(t, []string{now.Status.CurrentRevision, now.Status.UpdateRevision}, []string{pods[0].Revision(), pods[1].Revision()})
		assert.Equal(t, []bool{true, false}, []bool{pods[0].Ready(), pods[1].Ready()})
	})

	// The controller has taken itself off the claim, and left the account, with
	// which the claim then goes.
	await(func(t *assert.CollectT) { assert.Equal(t, []kube.Owner{account}, claims(t, 2)[0].Owners) })
	call(http.MethodDelete, "apis/apps/v1", "statefulsets", "db", "{}")
	call(http.MethodDelete, "api/v1", "serviceaccounts", "db", "{}")
	await(func(t *assert.CollectT) { assert.Equal(t, "data-db-1", claims(t, 1)[0].Name) })
	require.NoError(t, client.DeleteClaim(ctx, claims(t, 1)[0]))
	await(func(t *assert.CollectT) { claims(t, 0) })
}
