package opensearch

import (
	"io/fs"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/containers"
	"opensearch-charm/internal/node"
	"opensearch-charm/internal/testbench/fake/search"
	"opensearch-charm/internal/testbench/model"
	"opensearch-charm/internal/testbench/sim"
)

func TestSuspendedNodeStaysStoppedAndGetsTheChanges(t *testing.T) {
	r := withData(t)
	u := r.Leader()
	r.configure("suspend", "0")
	assert.Regexp(t, "^blocked: .*suspended", u.Status())
	assert.Contains(t, r.Unit(1).Status(), "opensearch-0 is suspended")
	assert.Empty(t, r.effects(" api "), "it is not drained")
	for _, event := range []func(*sim.Unit){(*sim.Unit).KillContainer, (*sim.Unit).DeletePod, (*sim.Unit).LosePod} {
		event(u)
		r.settle()
	}
	r.assertStarts(1, 1, 1)

	r.configure("settings", dynamicKey+": 7\n"+staticKey+": 5")
	assert.Equal(t, "7", r.Unit(1).Node.Effective(dynamicKey), "a suspended leader still leads")
	assert.Contains(t, u.File("opensearch.yml"), staticKey)
	assert.Regexp(t, "^waiting: .*opensearch-0 is suspended", r.Unit(1).Status())
	r.assertStarts(1, 1, 1)

	r.configure("suspend", "")
	r.assertRolled()
	r.assertStarts(2, 2, 2)
}

func TestSuspendNeedsNoQuorumAndAMistakeResumesNothing(t *testing.T) {
	r := deployed(t, "3.5", 3)
	r.configure("suspend", "opensearch/0, opensearch-1")
	r.configure("suspend", "0,1,2")
	assert.Empty(t, r.Search.Nodes())
	r.configure("suspend", "O,1,2")
	r.assertStatus(`^blocked: .*no unit of opensearch: .*not "O"`)
	r.Unit(0).DeletePod()
	r.settle()
	assert.Empty(t, r.Search.Nodes())
	r.configure("suspend", "")
	r.requireActive()
}

func TestDrainGoesToAUnitThatHasNeverRun(t *testing.T) {
	r := newRig(t)
	r.Deploy("3.5", model.DeployOptions{Units: 2})
	r.configure("suspend", "0")
	r.Scale(1)
	r.Run(time.Minute)
	r.configure("suspend", "")
	r.requireActive()
}

func TestUnitThatIsResumedAndRemovedAtOnceDrains(t *testing.T) {
	r := withSoleCopies(t, 3)
	r.configure("suspend", "2")
	r.Config("suspend", "")
	r.scale(2)
	r.requireActive()
}

func TestDrainWaitsForASuspendedNode(t *testing.T) {
	r := withData(t)
	r.configure("suspend", "1")
	r.Scale(2)
	r.Until("the drain waits", func() bool { return r.Unit(2).Status() == "maintenance: (scaling) leaving: opensearch-1 is suspended" })
	start := r.Now()
	r.configure("suspend", "")
	assert.Less(t, r.Now().Sub(start), drainPatience/4)
	r.requireActive()
}

func TestNodeThatWasDetachedJoinsTheRecoveredCluster(t *testing.T) {
	f := newFleet(t)
	f.add("main", 1, managerRole)
	f.join("data", 1, dataRole, "main")
	f.Cluster().Create(search.Index{Name: "logs", Shards: 2})
	f.Settle()
	recovered, u := f.Cluster(), f.UnitOf("data", 0)
	f.ConfigOf("data", "suspend", "0")
	f.set("main", "suspend", "0")
	// This is all that the charm sees of unsafe-bootstrap.
	recovered.UUID = "bootstrapped"
	f.set("main", "suspend", "")
	f.set("data", "suspend", "")
	assert.Regexp(t, "^blocked: .*from before unsafe-bootstrap: .*detach-cluster.*the volume belongs to cluster", u.Status())
	assert.Nil(t, u.Node)

	f.set("data", "suspend", "0")
	f.Must(u.Pebble.Files.Write(node.Volume+"/charm/detached", nil, containers.Owner{}, 0o644))
	f.set("data", "suspend", "")
	f.requireActive()
	assert.Equal(t, "green", recovered.Health().Status)
	_, err := u.Pebble.Files.Stat(node.Volume + "/charm/detached")
	require.ErrorIs(t, err, fs.ErrNotExist, "it would vouch for the volume after another recovery")

	u.DeletePod()
	f.settle()
	f.requireActive()
}
