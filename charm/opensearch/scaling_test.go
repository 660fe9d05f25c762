package opensearch

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/setting"
	"opensearch-charm/internal/testbench/fake/pebble"
	"opensearch-charm/internal/testbench/fake/search"
	"opensearch-charm/internal/testbench/model"
	"opensearch-charm/internal/testbench/sim"
)

// scale sets the number of units, and settles.
func (r rig) scale(units int) {
	r.t.Helper()
	r.Scale(units)
	r.settle()
	require.Len(r.t, r.Units(), units)
}

func (r rig) assertNoExclusions() {
	r.t.Helper()
	assert.Empty(r.t, r.Cluster().Excluded)
	assert.NotContains(r.t, r.Cluster().Persistent, cluster.ExclusionKey)
}

func TestScaleDownByMoreManagersThanOpenSearchExcludesByDefault(t *testing.T) {
	r := deployed(t, "3.5", 12)
	began := r.Now()
	r.scale(1)
	r.requireActive()
	r.assertNoExclusions()
	assert.Less(t, r.Now().Sub(began), drainPatience)
}

func TestNodesStartAndDrainWithoutTheGoalState(t *testing.T) {
	r := withSoleCopies(t, 3)
	r.failing("goal-state")
	r.Unit(0).DeletePod()
	r.Settle()
	require.Len(t, r.Cluster().Members, 3)
	assert.Regexp(t, `^blocked: \(unit\) changes wait until Juju gives the goal state`, r.Unit(0).Status())
	assert.Equal(t, model.TaskFailed, r.Action(r.Leader(), "restart", nil).Status)

	r.Scale(1)
	r.Settle()
	require.Len(t, r.Units(), 1)
	assert.NotEqual(t, "red", r.Cluster().Health().Status)

	r.Inject = nil
	r.settle()
	r.requireActive()
	r.assertNoExclusions()
}

// withSoleCopies returns a cluster in which each node has shards that no other has.
func withSoleCopies(t *testing.T, units int) rig {
	t.Helper()
	r := deployed(t, "3.5", units)
	r.Cluster().Create(search.Index{Name: "logs", Shards: 2 * units})
	r.Settle()
	return r
}

func TestScaleDownBySeveralAndUpAgain(t *testing.T) {
	r := withSoleCopies(t, 5)
	r.Elect(r.Unit(4))
	r.Unit(0).KillProcess()
	r.settle()
	for _, units := range []int{1, 3, 2} {
		r.scale(units)
		r.requireActive()
		r.assertNoExclusions()
	}
	assert.Len(t, r.Search.Clusters, 1)
	assert.Empty(t, r.restarted())
}

func TestScaleUpCarriesTheSettings(t *testing.T) {
	r := deployed(t, "2.19", 1)
	r.configure("plugin_opensearch_knn", "false", "settings", staticKey+": 5")
	r.scale(3)
	r.assertRolled()
	r.assertEffective(knnKey, "false")
	r.assertStarts(2, 1, 1)
	assert.Len(t, r.Cluster().Voters(), 3)
}

func TestScaleToZeroAndBack(t *testing.T) {
	r := withSoleCopies(t, 3)
	before, password := r.Cluster(), r.password()
	r.scale(0)
	assert.Empty(t, r.effects(" api "))
	r.scale(3)
	r.requireActive()
	assert.Equal(t, []*search.Cluster{before}, r.Search.Clusters)
	assert.Equal(t, password, r.password())
}

func TestUnitsThatLeaveBeforeTheyStartStillHandOverTheirVolumes(t *testing.T) {
	r := withSoleCopies(t, 3)
	r.scale(0)
	r.Scale(3)
	r.Until("the last has its storage", func() bool { return !r.Model.Unit(r.Unit(2).Name).Busy })
	require.Empty(t, r.Search.Nodes())
	r.scale(1)
	r.requireActive()
}

func TestUnitThatNeverHadAContainerLeavesSoon(t *testing.T) {
	r := deployed(t, "3.5", 1)
	r.Unit(1).Held = true
	r.scale(2)
	start := r.Now()
	r.scale(1)
	assert.Less(t, r.Now().Sub(start), drainPatience/4)
}

func TestExclusionsOfOthersSurviveAScaleDown(t *testing.T) {
	const theirs = "cluster.routing.allocation.exclude._name"
	r := withSoleCopies(t, 3)
	r.Cluster().Persistent[theirs], r.Cluster().Excluded = setting.Text("elsewhere"), []string{"elsewhere"}
	r.scale(2)
	assert.Equal(t, []string{"elsewhere"}, r.Cluster().Excluded)
	r.assertEffective(theirs, "elsewhere")
}

func TestStuckIndexHoldsUpTheDrain(t *testing.T) {
	stuck := func(t *testing.T) (rig, *search.Index) {
		t.Helper()
		r := deployed(t, "3.5", 3)
		index := r.Cluster().Create(search.Index{Name: "pinned", Require: "opensearch-2"})
		r.Settle()
		r.Scale(2)
		r.Run(2 * time.Minute)
		assert.Regexp(t, `^maintenance: .*index pinned cannot move: opensearch-0: .*allocation.require`, r.Unit(2).Status())
		return r, index
	}
	t.Run("until it can move", func(t *testing.T) {
		r, index := stuck(t)
		index.Require = ""
		r.settle()
		r.requireActive()
		r.assertNoExclusions()
	})
	t.Run("for 30 minutes at most", func(t *testing.T) {
		r, index := stuck(t)
		r.Jump(27 * time.Minute)
		r.Run(30 * time.Second)
		require.Len(t, r.Units(), 3)
		r.AnyDeparture = true
		r.settle()
		require.Len(t, r.Units(), 2)
		r.assertStatus("^blocked: .*opensearch-2 left undrained.*pinned")
		r.assertNoExclusions()

		index.Require = ""
		r.scale(3)
		r.requireActive()
		assert.Empty(t, r.Cluster().Persistent)
	})
}

func TestSlowDrainIsNotCutShort(t *testing.T) {
	r := withSoleCopies(t, 2)
	r.Search.RecoveryTime = 45 * time.Minute
	r.Scale(1)
	for range 5 {
		r.Run(10 * time.Second)
		require.Len(t, r.Units(), 2)
		r.Jump(10 * time.Minute)
	}
	r.settle()
	r.requireActive()
}

func TestNodeThatIsDownIsNotTakenForDrained(t *testing.T) {
	down := func(t *testing.T) rig {
		t.Helper()
		r := withSoleCopies(t, 3)
		r.Unit(2).Held = true
		r.Unit(2).KillContainer()
		r.Settle()
		r.Scale(2)
		r.Run(2 * time.Minute)
		require.Len(t, r.Units(), 3)
		return r
	}
	t.Run("it drains once it is back", func(t *testing.T) {
		r := down(t)
		r.Unit(2).Held = false
		r.settle()
		r.requireActive()
	})
	t.Run("or the others report what it held", func(t *testing.T) {
		r := down(t)
		r.Jump(30 * time.Minute)
		r.settle()
		require.Len(t, r.Units(), 2)
		r.assertStatus("^blocked: .*opensearch-2 left undrained.*logs")
	})
}

func TestOldVolumeReportsItsStaleIndices(t *testing.T) {
	r := deployed(t, "3.5", 3)
	r.Cluster().Create(search.Index{Name: "old", Replicas: 2})
	r.Settle()
	r.scale(2)
	r.Cluster().Delete("old")
	r.scale(3)
	assert.Regexp(t, "^active: .*brought indices back: .*: old", r.Unit(2).Status())
	assert.NotContains(t, r.Cluster().Indices, "old")
}

func (r rig) removeApplication() {
	r.t.Helper()
	r.Must(r.Model.RemoveApplication(sim.App))
	r.Settle()
	require.Empty(r.t, r.Units())
}

func TestNewDeploymentAdoptsKeptVolumes(t *testing.T) {
	r := withSoleCopies(t, 3)
	before, password := r.Cluster(), r.password()
	r.configure("settings", dynamicKey+": 7")
	r.removeApplication()
	r.Deploy("3.5", model.DeployOptions{Units: 4})
	r.settle()
	r.requireActive()
	assert.Equal(t, []*search.Cluster{before}, r.Search.Clusters)
	assert.NotEqual(t, password, r.password())
	assert.True(t, before.Login("admin", r.password()))
	r.assertEffective(dynamicKey, "65535")
	r.assertCertificatesValid()
}

func TestForeignVolumeBlocksAndIsKept(t *testing.T) {
	r := deployed(t, "3.5", 1)
	foreign := r.Unit(0).Data
	r.removeApplication()
	r.Unit(0).Data, r.Unit(1).Data = pebble.NewFiles(), foreign
	r.Must(r.Unit(2).Data.Write("/nodes/0/node.id", []byte("unknown"), r.Unit(0).Machine.User, 0o600))
	r.Deploy("3.5", model.DeployOptions{})
	r.settle()
	r.Effects = nil
	r.scale(3)
	assert.Regexp(t, "^blocked: .*the volume belongs to cluster", r.Unit(1).Status())
	assert.Regexp(t, "^blocked: .*data of an unknown cluster", r.Unit(2).Status())
	r.assertStarts(2, 0, 0)
	for _, effect := range r.effects("/var/lib/opensearch") {
		assert.True(t, strings.HasPrefix(effect, "opensearch/0"), effect)
	}

	start := r.Now()
	r.scale(1)
	assert.Less(t, r.Now().Sub(start), drainPatience, "such a unit has nothing to drain")
	r.requireActive()
}

func TestEmptyVolume(t *testing.T) {
	wipe := func(u *sim.Unit) {
		u.LosePod()
		u.Data = pebble.NewFiles()
	}
	t.Run("of the founder joins the others", func(t *testing.T) {
		r := withData(t)
		wipe(r.Unit(0))
		r.settle()
		r.requireActive()
		assert.Len(t, r.Search.Clusters, 1)
	})
	for name, units := range map[string]int{"of the only unit blocks": 1, "of every unit blocks": 3} {
		t.Run(name, func(t *testing.T) {
			r := deployed(t, "3.5", units)
			var kept []*pebble.Files
			for _, u := range r.Units() {
				kept = append(kept, u.Data)
				wipe(u)
			}
			r.settle()
			r.assertStatus("^blocked: .*the volume is empty")
			for i, u := range r.Units() {
				u.LosePod()
				u.Data = kept[i]
			}
			r.settle()
			r.requireActive()
			assert.Len(t, r.Search.Clusters, 1)
		})
	}
}
