package opensearch

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/setting"
	"opensearch-charm/internal/testbench/fake/search"
)

// withData returns three nodes that hold a replicated index.
func withData(t *testing.T) rig {
	t.Helper()
	r := deployed(t, "3.5", 3)
	r.Cluster().Create(search.Index{Name: "logs", Shards: 3, Replicas: 1})
	r.Settle()
	return r
}

// midRoll returns a cluster whose first node has just gone down for staticKey.
func midRoll(t *testing.T) rig {
	t.Helper()
	r := withData(t)
	r.Config("settings", staticKey+": 5")
	r.until("pebble restart opensearch")
	require.Equal(t, []string{"opensearch/2"}, r.restarted())
	require.Equal(t, "primaries", r.Unit(0).Node.Effective(cluster.AllocationKey))
	return r
}

func (r rig) assertRolled() {
	r.t.Helper()
	r.requireActive()
	r.assertEffective(staticKey, "5")
	r.assertEffective(cluster.AllocationKey, "all")
}

func TestRollTakesTheManagerLastAndWaitsForShards(t *testing.T) {
	r := withData(t)
	r.Cluster().Manager = r.Unit(1).Node
	r.Search.RecoveryTime = 50 * time.Second
	r.Config("settings", staticKey+": 5")
	for range 3 {
		var health search.Health
		before := len(r.restarted())
		r.Until("a restart", func() bool {
			if len(r.restarted()) > before {
				return true
			}
			health = r.Cluster().Health()
			return false
		})
		assert.Equal(t, "green", health.Status)
	}
	r.settle()
	assert.Equal(t, []string{"opensearch/2", "opensearch/0", "opensearch/1"}, r.restarted())
	r.assertRolled()
	assert.Empty(t, r.Cluster().Persistent)
}

func TestRollSurvivesAChangeOfLeader(t *testing.T) {
	for name, heir := range map[string]int{"to the holder": 2, "to another": 1} {
		t.Run(name, func(t *testing.T) {
			r := midRoll(t)
			r.Elect(r.Unit(heir))
			r.settle()
			r.assertRolled()
			r.assertStarts(2, 2, 2)
		})
	}
}

func TestRollSurvivesTheHolder(t *testing.T) {
	t.Run("being removed", func(t *testing.T) {
		r := midRoll(t)
		r.Scale(2)
		r.settle()
		r.assertRolled()
		r.assertStarts(2, 2)
	})
	t.Run("being replaced by a unit of its name", func(t *testing.T) {
		r := midRoll(t)
		r.scale(0)
		r.scale(3)
		r.assertRolled()
	})
	t.Run("losing its pod", func(t *testing.T) {
		r := midRoll(t)
		r.Unit(2).LosePod()
		r.settle()
		r.assertRolled()
		r.assertStarts(2, 2, 3)
	})
	t.Run("staying away", func(t *testing.T) {
		r := midRoll(t)
		r.Unit(2).Held = true
		r.Unit(2).KillContainer()
		r.Run(cluster.MaxHold + 2*time.Minute)
		assert.Equal(t, "green", r.Cluster().Health().Status, "the replicas are rebuilt")
		assert.Len(t, r.restarted(), 1)
		r.Unit(2).Held = false
		r.settle()
		r.assertRolled()
	})
}

func TestChangeRevertedMidwayRestartsOnlyTheNodeThatHasIt(t *testing.T) {
	r := midRoll(t)
	r.Until("it is up", func() bool { return r.Unit(2).Node != nil })
	r.configure("settings", "")
	r.requireActive()
	r.assertEffective(staticKey, "10000")
	r.assertStarts(1, 1, 3)
	assert.Empty(t, r.Cluster().Persistent)
}

func TestAllocationGoesBackToWhatItWas(t *testing.T) {
	r := withData(t)
	persistent := func() setting.Map { return r.Cluster().Persistent }
	persistent()[cluster.AllocationKey] = setting.Text("none")
	r.configure("settings", staticKey+": 5")
	r.assertStatus("^waiting: .*allocation-enabled")
	persistent()[cluster.AllocationKey] = setting.Text("ALL")
	r.settle()
	r.assertStarts(2, 2, 2)
	assert.Equal(t, setting.Map{cluster.AllocationKey: setting.Text("ALL")}, persistent())
}

func TestRollWorksOnAClusterThatIsNeverGreen(t *testing.T) {
	for name, units := range map[string]int{"one unit": 1, "three units": 3} {
		t.Run(name, func(t *testing.T) {
			r := deployed(t, "3.5", units)
			r.Cluster().Create(search.Index{Name: "wide", Replicas: 4})
			r.configure("settings", staticKey+": 5")
			r.assertEffective(staticKey, "5")
			r.assertStatus("^active: .*yellow")
			assert.Len(t, r.restarted(), units)
		})
	}
}

func TestRollWaitsForAMissingNodeWhichNeedsNoTurn(t *testing.T) {
	r := withData(t)
	r.Unit(1).Held = true
	r.Unit(1).KillContainer()
	r.configure("settings", staticKey+": 5")
	assert.Regexp(t, "^waiting: .*all-nodes-present: opensearch-1 is not in the cluster", r.Unit(2).Status())
	assert.Empty(t, r.restarted())
	r.Unit(1).Held = false
	r.settle()
	r.assertRolled()
	assert.Equal(t, []string{"opensearch/2", "opensearch/0"}, r.restarted())
}

func TestRestartAction(t *testing.T) {
	r := withData(t)
	r.AnyRestart = true
	assert.Contains(t, r.Action(r.Unit(1), "restart", nil).Message, "opensearch/leader")
	r.action(r.Leader(), "restart", nil)
	r.settle()
	r.requireActive()
	r.assertStarts(2, 2, 2)
}

func TestRestartActionRetriesWhatFailedToBoot(t *testing.T) {
	r := deployed(t, "3.5", 3)
	r.configure("settings", staticKey+": -1")
	r.assertStatus(`^blocked: \(boot\)`)
	r.Search.Catalog[staticKey] = search.Setting{}
	r.action(r.Leader(), "restart", nil)
	r.settle()
	r.requireActive()
	r.assertEffective(staticKey, "-1")
}
