package opensearch

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"opensearch-charm/internal/testbench/fake/search"
)

func TestAnotherClustersCAVouchesForNodesAlone(t *testing.T) {
	other := deployed(t, "3.5", 1)
	ca := other.action(other.Leader(), "get-password", nil)["transport-ca"].(string)
	theirNode, theirAdmin := other.Unit(0).Node.Certificate("transport"), other.adminCertificate(other.Unit(0))
	f := newFleet(t).usual(1)
	assertTrust := func(trusted bool) {
		t.Helper()
		for _, u := range f.Units() {
			assert.Equal(t, trusted, u.Node.Accepts("transport", theirNode), u.Name)
			assert.False(t, u.Node.Accepts("http", theirAdmin), u.Name)
		}
	}

	for _, text := range []string{ca, "\ufeff" + strings.ReplaceAll(ca, "\n", "\r\n"), strings.ReplaceAll(ca, "\n", `\n`)} {
		f.set("main", "remote_cluster_cas", text)
		f.requireActive()
		assertTrust(true)
	}
	for text, status := range map[string]string{
		"archive":                                 "use the transport-ca",
		other.Unit(0).File("charm/http.crt"):      "is no CA of this charm",
		ca + other.Unit(0).File("charm/http.key"): "private key",
		f.LeaderOf("main").File("charm/ca.crt"):   "own CA",
	} {
		f.set("main", "remote_cluster_cas", text)
		f.assertLeader("main", "^blocked: .*remote_cluster_cas: .*"+status)
		assertTrust(true)
	}
	f.set("main", "remote_cluster_cas", ca)

	assert.Contains(t, f.Action(f.LeaderOf("main"), "rotate-ca", nil).Message, "give a grace")
	rotation := f.watchRotation()
	f.action(f.LeaderOf("main"), "rotate-ca", noGrace)
	rotation.finish()
	assertTrust(true)

	f.set("main", "remote_cluster_cas", "")
	assertTrust(false)
	assert.Empty(t, f.restarted())
	f.set("data", "remote_cluster_cas", ca)
	f.assertLeader("data", "^blocked: .*set it on the main")
}

// A node that finds one in its file does not start while that cluster is down.
func TestARemoteClusterIsInNoFile(t *testing.T) {
	t.Parallel()
	const seeds = "cluster.remote.archive.seeds"
	r := deployed(t, "3.5", 1, "settings", seeds+": [archive:9300]")
	r.assertEffective(seeds, "[archive:9300]")
	assert.NotContains(t, r.Unit(0).File("opensearch.yml"), seeds)

	r.configure("settings", "")
	r.requireActive()
	assert.NotContains(t, r.Cluster().Persistent, seeds)
	r.assertStarts(1)
}

func TestARoleStaysWhileAnIndexNeedsIt(t *testing.T) {
	t.Parallel()
	r := deployed(t, "3.5", 1, "roles", "cluster_manager,data,warm")
	r.Cluster().Create(search.Index{Name: "old", Shards: 1, StoreType: "remote_snapshot"})
	r.configure("roles", "cluster_manager,data")
	r.assertStatus("^blocked: .*indices need warm: .*old")
	r.assertStarts(1)

	r.Cluster().Delete("old")
	r.Until("the role has gone", func() bool { return r.Unit(0).Starts == 2 })
	r.settle()
	r.requireActive()
	r.assertEffective("node.roles", "[cluster_manager, data]")
}
