package opensearch

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"opensearch-charm/internal/testbench/model"
	"opensearch-charm/internal/testbench/sim"
)

// idleCalls returns the calls of the leader's update-status, by whom they go to.
func (r rig) idleCalls() map[string][]string {
	calls := map[string][]string{}
	r.Inject = func(call sim.Call) sim.Fault {
		calls[call.To] = append(calls[call.To], call.What)
		return sim.None
	}
	r.Force(r.Leader(), model.Event{Kind: model.UpdateStatus})
	r.Inject = nil
	return calls
}

func TestIdleHookAsksJujuEachThingOnce(t *testing.T) {
	// The rig leaves status-set out. A commit is no call.
	assert.ElementsMatch(t, slices.Concat([]string{
		"is-leader", "state-get", "config-get", "goal-state", "opened-ports",
		"relation-list", "relation-get", "relation-get",
		"commit",
	}, slices.Repeat([]string{"relation-ids"}, 18)), deployed(t, "3.5", 1).idleCalls()["juju"])
}

func TestIdleHookKeepsAClientThatCameAfterTheLastOne(t *testing.T) {
	r := serving(t, 1)
	before := len(r.idleCalls()["juju"])
	client := r.relateClient("app", "index", "logs")
	r.settle()
	assert.Greater(t, len(r.idleCalls()["juju"]), before)
	assert.True(t, client.works())
}

func TestIdleHookAsksTheNodeEachThingOnce(t *testing.T) {
	assert.Equal(t, []string{
		"GET /_cluster/state/cluster_manager_node,nodes,blocks,routing_table/.opendistro_security", "GET /_cluster/settings", "GET /_plugins/_security/health",
		"GET /_plugins/_security/api/internalusers/admin", "GET /_cluster/health",
	}, deployed(t, "3.5", 1).idleCalls()["api"])
}

func TestIdleHookSetsAPasswordThatIsStillOwed(t *testing.T) {
	r := deployed(t, "3.5", 1)
	before := r.Cluster().Users[adminUser]
	assert.True(t, before.Reserved)
	r.failing("notify")
	r.action(r.Leader(), "set-password", nil)
	r.Inject = nil
	assert.Equal(t, before, r.Cluster().Users[adminUser])
	r.idleCalls()
	assert.NotEqual(t, before.Hash, r.Cluster().Users[adminUser].Hash)
}

func TestIdleHookBringsBackALostAdmin(t *testing.T) {
	r := deployed(t, "3.5", 1)
	delete(r.Cluster().Users, adminUser)
	r.idleCalls()
	assert.Contains(t, r.Cluster().Users, adminUser)
}
