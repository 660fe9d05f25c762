package opensearch

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/peer"
	"opensearch-charm/internal/testbench/fake/search"
	"opensearch-charm/internal/testbench/model"
)

func (r rig) zones() (zones []string) {
	for _, u := range r.Units() {
		zones = append(zones, u.Node.Effective(cluster.ZoneKey))
	}
	return zones
}

func (r rig) aware() bool { return r.Cluster().Manager.Effective(cluster.AwarenessKey) == "zone" }

// untilAware fails if awareness comes before every node has a zone.
func (r rig) untilAware() {
	r.t.Helper()
	r.Until("awareness is on", func() bool { return r.Cluster() != nil && r.aware() })
	for _, member := range r.Cluster().Members {
		assert.NotEmpty(r.t, member.Effective(cluster.ZoneKey), member.Name)
	}
	r.settle()
}

func TestZoneAwarenessFollowsTrustAndThePods(t *testing.T) {
	t.Parallel()
	r, k := newKubernetesRig(t, 0)
	k.places = map[string]peer.Place{"opensearch-0": {Host: "one", Zone: "a"}, "opensearch-1": {Host: "two", Zone: "b"}, "opensearch-2": {Host: "three"}}
	r.Deploy("3.5", model.DeployOptions{Units: 3, Config: map[string]string{claimPolicyOption: string(retain)}})
	k.trust(false)
	r.settle()
	r.requireActive()
	_, findings := r.diagnose(r.Leader())
	assert.Contains(t, findings, "unknown-zone")
	assert.Equal(t, "no PodDisruptionBudget is kept", findings["disruption-budget"].Problem)

	r.configure("zone_awareness", "true")
	r.assertStatus("^blocked: .*zone_awareness needs trust: run juju trust opensearch --scope=cluster")
	r.assertStarts(1, 1, 1)

	k.trust(true)
	r.settle()
	assert.Regexp(t, "^blocked: .*has no zone: add the label topology.kubernetes.io/zone.*three", r.Unit(2).Status())
	assert.Regexp(t, "^waiting: .*until every node has its zone: opensearch-2$", r.Leader().Status())
	assert.False(t, r.aware())

	// No event tells of a label.
	k.places["opensearch-2"] = peer.Place{Host: "three", Zone: "c"}
	r.untilAware()
	r.requireActive()
	r.assertStarts(2, 2, 2)

	k.places["opensearch-1"] = peer.Place{Host: "four", Zone: "c"}
	r.Unit(1).LosePod()
	r.settle()
	assert.Equal(t, []string{"a", "c", "c"}, r.zones())
	assert.Regexp(t, "^active: .*2 of 3 managers share a zone", r.Leader().Status())

	k.places["opensearch-1"] = peer.Place{Host: "two", Zone: "b"}
	k.trust(false)
	r.Unit(1).DeletePod()
	r.settle()
	r.scale(4)
	assert.Equal(t, []string{"a", "c", "c", "unknown"}, r.zones())
	assert.Contains(t, r.Unit(1).Status(), "needs trust")
	assert.True(t, r.aware())
	k.trust(true)
	r.settle()
	assert.Equal(t, []string{"a", "b", "c", "zone-of-opensearch-3"}, r.zones())

	r.Effects = nil
	r.configure("zone_awareness", "false")
	r.requireActive()
	assert.False(t, r.aware())
	assert.Empty(t, r.restarted())
}

func TestZoneAwarenessWaitsForTheOperatorsOwnZoneToGo(t *testing.T) {
	t.Parallel()
	r, _ := newKubernetesRig(t, 0)
	r.Deploy("3.5", model.DeployOptions{Trust: true, Config: map[string]string{"settings": "node.attr.zone: mine"}})
	r.settle()
	r.requireActive()
	r.configure("zone_awareness", "true")
	r.assertStatus("^blocked: .*node.attr.zone.*remove it, since zone_awareness sets it")
	assert.Equal(t, []string{"mine"}, r.zones())
	r.Config("settings", "")
	r.untilAware()
	r.requireActive()
	assert.Equal(t, []string{"zone-of-opensearch-0"}, r.zones())
}

func TestLargeDeploymentHasOneAwarenessAndOneBudget(t *testing.T) {
	t.Parallel()
	r, k := newKubernetesRig(t, 0)
	k.places["data-0"] = peer.Place{Host: "unlabelled"}
	f := fleetRig{r}.usual(1)
	assert.Equal(t, "main 1 [data failover main] IfHealthyBudget: one pod may go", k.budgets())

	f.set("data", "zone_awareness", "true")
	f.assertLeader("data", "^blocked: .*zone_awareness is for the whole cluster")
	f.set("data", "zone_awareness", "false")
	f.set("main", "zone_awareness", "true")
	f.assertLeader("main", "^waiting: .*until every node has its zone: data-0$")
	k.places["data-0"] = peer.Place{Host: "unlabelled", Zone: "a"}
	f.untilAware()
	assert.Equal(t, []string{"data/0"}, f.restarted())

	f.remove("main")
	f.settle()
	assert.True(t, f.aware())
	assert.Equal(t, "failover 1 [data failover] IfHealthyBudget: one pod may go", k.budgets())
}

func TestSharedHostIsANoteOnlyInProduction(t *testing.T) {
	t.Parallel()
	r, k := newKubernetesRig(t, 0)
	k.places = map[string]peer.Place{"opensearch-0": {Host: "one", Zone: "a"}, "opensearch-1": {Host: "one", Zone: "a"}}
	r.Deploy("3.5", model.DeployOptions{Units: 3, Trust: true, Memory: 8 << 30, Config: map[string]string{"heap_size": "1g"}})
	r.Settle()
	r.Cluster().Create(search.Index{Name: "logs", Shards: 6, Replicas: 1})
	r.settle()
	r.requireActive()
	kinds, _ := r.diagnose(r.Unit(2))
	assert.Equal(t, []string{"warning shared-host", "warning shared-host"}, kinds[:2])
	r.configure("profile", "production")
	assert.Regexp(t, "^active: .*2 of 3 managers share a host.*all copies of a shard share a host: set zone_awareness=true", r.Leader().Status())
}
