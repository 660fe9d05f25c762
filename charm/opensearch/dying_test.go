package opensearch

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/charm/opensearch/internal/unit"
	"opensearch-charm/internal/testbench/fake/search"
	"opensearch-charm/internal/testbench/model"
	"opensearch-charm/internal/testbench/sim"
)

// assertGoneWithin runs until no unit is left, on the rig's clock.
func (r rig) assertGoneWithin(limit time.Duration) {
	r.t.Helper()
	began := r.Now()
	r.Until("the units have gone", func() bool { return len(r.Units()) == 0 })
	assert.Less(r.t, r.Now().Sub(began), limit)
}

// skipRelationHooks has the operator resolve, with no retry, each relation hook
// of an application. Its units reach storage-detaching with no relation left.
func (r rig) skipRelationHooks(app string) {
	for _, u := range r.UnitsOf(app) {
		for range 1 + len(r.Model.Snapshot().Relations)*(1+len(r.Units())) {
			hook, owed := r.Model.Begin(u.Name)
			require.True(r.t, owed)
			if hook.Event().Kind == model.StorageDetaching {
				hook.Kill()
				break
			}
			r.Must(hook.Finish(0))
		}
	}
}

func TestDestroyingTheModelEndsSoon(t *testing.T) {
	for name, trouble := range map[string]func(rig){
		"healthy":                  func(rig) {},
		"no hook before the peers": func(r rig) { r.skipRelationHooks(sim.App) },
		"no secrets":               func(r rig) { r.failing("secret-get") },
		"no containers":            func(r rig) { fleetRig{r}.hold(sim.App, true) },
	} {
		for _, units := range []int{1, 3} {
			t.Run(fmt.Sprint(name, "/", units), func(t *testing.T) {
				t.Parallel()
				r := withSoleCopies(t, units)
				r.Effects = nil
				r.Model.Destroy()
				trouble(r)
				r.assertGoneWithin(30 * time.Second)
				assert.Empty(t, r.effects(" api "), "a cluster that stops is left as it is")
			})
		}
	}
}

func TestRemovalEndsWhateverJujuRefuses(t *testing.T) {
	for tool, limit := range map[string]time.Duration{
		"goal-state":   2 * unit.MaxAbsence,
		"relation-get": drainPatience + time.Minute,
	} {
		t.Run(tool, func(t *testing.T) {
			t.Parallel()
			r := withSoleCopies(t, 3)
			r.failing(tool)
			r.AnyDeparture = tool == "relation-get"
			r.Model.Destroy()
			r.assertGoneWithin(limit)
		})
	}
}

func TestRemovalKeepsTheVolumePolicyInEitherOrder(t *testing.T) {
	for seed := range uint64(4) {
		for policy, owned := range map[claimPolicy]int{deleteWithApplication: 3, deleteOnScaledown: 0} {
			t.Run(fmt.Sprint(policy, seed), func(t *testing.T) {
				t.Parallel()
				r, k := newKubernetesRig(t, seed)
				r.Deploy("3.5", model.DeployOptions{Units: 3, Trust: true})
				r.configure(claimPolicyOption, string(policy))
				r.Must(r.Model.RemoveApplication(sim.App))
				r.assertGoneWithin(30 * time.Second)
				assert.Len(t, k.claims, 3)
				assert.Equal(t, owned, k.owned())
			})
		}
	}
}

func TestRemovedMemberDrainsInEitherOrder(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			r, _ := newKubernetesRig(t, seed)
			f := fleetRig{r}.usual(1)
			f.join("cold", 1, dataRole, "main", "failover")
			f.remove("data")
			f.settle()
			f.requireServing()
		})
	}
}

func TestLoneUnrelatedMemberDrainsAsItsPeerRelationGoes(t *testing.T) {
	f := newFleet(t).usual(1)
	f.join("cold", 1, dataRole, "main")
	f.Cluster().Create(search.Index{Name: "more", Shards: 6})
	f.unrelate("main", "cold")
	f.Settle()
	require.NotEmpty(t, f.Cluster().Sole(f.UnitOf("cold", 0).Node))
	f.hold("cold", true)
	f.hold("cold", false)
	f.remove("cold")
	f.settle()
	f.requireServing()
}

func TestMemberThatLostItsPeersUndrainedKeepsItsClaims(t *testing.T) {
	f, k := fleetWithClaims(t, deleteWithApplication)
	f.join("second", 1, "", "main")
	f.set("second", claimPolicyOption, string(deleteWithApplication))
	f.Must(f.Model.RemoveApplication("second"))
	f.skipRelationHooks("second")
	f.Until("it has gone", func() bool { return len(f.UnitsOf("second")) == 0 })
	f.Settle()
	require.Contains(t, k.claims, "data-second-0")
	assert.Empty(t, k.claims["data-second-0"].Owners)
}

func TestDestroyingALargeDeploymentEndsSoon(t *testing.T) {
	for name, down := range map[string]bool{"healthy": false, "no containers": true} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t).usual(2)
			f.hold("data", down)
			f.Model.Destroy()
			f.assertGoneWithin(30 * time.Second)
		})
	}
}

func TestMemberWithNoContainerWaitsNoLongerForAnHeir(t *testing.T) {
	f := newFleet(t).usual(1)
	f.unrelate("failover", "data")
	f.Settle()
	f.hold("data", true)
	f.Model.Destroy()
	f.assertGoneWithin(unit.MaxAbsence + time.Minute)
}
