package opensearch

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/testbench/fake/search"
	"opensearch-charm/internal/testbench/model"
	"opensearch-charm/internal/testbench/sim"
)

// withClaims returns an active cluster of three under a policy, with trust.
func withClaims(t *testing.T, policy claimPolicy) (rig, *fakeKubernetes) {
	t.Helper()
	r, k := newKubernetesRig(t, 0)
	r.Deploy("3.5", model.DeployOptions{Units: 3, Trust: true})
	r.configure(claimPolicyOption, string(policy))
	r.requireActive()
	require.Len(t, k.claims, 3)
	return r, k
}

func TestClaimsAreSweptWhenThePolicyChanges(t *testing.T) {
	r, k := withClaims(t, retain)
	r.scale(1)
	assert.Len(t, k.claims, 3)
	r.configure(claimPolicyOption, "delete")
	r.assertStatus(`^blocked.*"delete" is no policy: use DeleteOnScaledownOnly, DeleteOnScaledownAndClusterDeletion or Retain`)
	assert.Len(t, k.claims, 3)

	r.configure(claimPolicyOption, string(deleteOnScaledown))
	r.requireActive()
	assert.Equal(t, []string{"data-opensearch-0"}, slices.Collect(maps.Keys(k.claims)))
	for key := range r.Cluster().Persistent {
		assert.NotContains(t, key, "departure")
	}
}

func TestRestartsAndScalingToZeroDeleteNoClaim(t *testing.T) {
	r, _ := withClaims(t, deleteWithApplication)
	r.Unit(2).DeletePod()
	r.settle()
	r.scale(0)
	r.scale(2)
	assert.Empty(t, r.effects("kubernetes delete"))
	assert.Contains(t, r.Leader().Status(), "keeping the claims of opensearch-2, which left with no proof of a drain")
}

func TestFailedDrainDeletesNoClaim(t *testing.T) {
	r, k := withClaims(t, deleteOnScaledown)
	r.Cluster().Create(search.Index{Name: "logs", Shards: 6})
	r.Settle()
	r.configure("suspend", "2")
	r.AnyDeparture = true
	r.Scale(2)
	r.Until("the unit has given up", func() bool { return len(r.Units()) == 2 })
	r.configure("suspend", "")
	assert.Len(t, k.claims, 3)
	r.assertStatus("^blocked: .*opensearch-2 left undrained, and its volume has the only copy of logs")

	r.scale(3)
	r.requireActive()
	assert.Equal(t, "green", r.Cluster().Health().Status)
}

func TestScaleUpDuringASweepKeepsTheClaim(t *testing.T) {
	r, k := withClaims(t, retain)
	r.scale(2)
	k.onList = func() { r.Scale(3) }
	r.configure(claimPolicyOption, string(deleteOnScaledown))
	r.requireActive()
	assert.Len(t, r.Units(), 3)
	assert.Empty(t, r.effects("kubernetes delete"))
}

func TestClaimPolicyWithoutTrust(t *testing.T) {
	r, k := withClaims(t, deleteWithApplication)
	assert.Equal(t, 3, k.owned())
	k.trust(false)
	r.Config(claimPolicyOption, string(retain))
	r.Settle()
	assert.Regexp(t, "^active.*not enforced: run juju trust opensearch.*removal would still delete the volumes", r.Leader().Status())

	// The rights come after the hook that announces them.
	r.Must(r.Model.Trust(sim.App, true))
	hooks := r.Hooks
	r.Until("each unit has heard", func() bool { return r.Hooks >= hooks+3 })
	k.failure = nil
	r.settle()
	assert.Zero(t, k.owned())

	k.trust(false)
	r.settle()
	r.requireActive()
}

func TestClaimPolicyOutlastsAnOutageOfKubernetes(t *testing.T) {
	r, k := withClaims(t, deleteOnScaledown)
	k.failure = errors.New("connection refused")
	r.Scale(2)
	r.Until("the leader says so", func() bool {
		return len(r.Units()) == 2 && strings.Contains(r.Leader().Status(), "not enforced: connection refused")
	})
	assert.Regexp(t, "^active", r.Leader().Status())
	k.failure = nil
	r.settle()
	r.requireActive()
	assert.Len(t, k.claims, 2)
}

func TestPolicyChangeJustBeforeRemovalCounts(t *testing.T) {
	for _, c := range []struct {
		from, to claimPolicy
		owned    int
	}{{deleteWithApplication, retain, 0}, {retain, deleteWithApplication, 3}} {
		r, k := withClaims(t, c.from)
		r.Config(claimPolicyOption, string(c.to))
		r.Must(r.Model.RemoveApplication(sim.App))
		r.Settle()
		assert.Equal(t, c.owned, k.owned(), c.to)
	}
}

func TestOwnersFollowThePolicyWithNoContainer(t *testing.T) {
	r, k := withClaims(t, deleteWithApplication)
	r.Leader().Held = true
	r.Leader().KillContainer()
	r.Config(claimPolicyOption, string(retain))
	r.Settle()
	assert.Zero(t, k.owned())
}
