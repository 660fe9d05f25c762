package opensearch

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/testbench/fake/search"
	"opensearch-charm/internal/testbench/sim"
)

// The rig fails a test in which a node leaves with the only copy of a shard.

func TestFleetRemovingMembersDrainsThem(t *testing.T) {
	for name, apps := range map[string][]string{"one": {"data"}, "two": {"data", "warm"}, "with the failover": {"data", "failover"}} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t).usual(1)
			f.add("warm", 1, dataRole)
			f.relate("main", "warm")
			f.join("cold", 1, dataRole, "main")
			f.Cluster().Create(search.Index{Name: "more", Shards: 4})
			f.Settle()
			f.remove(apps...)
			f.settle()
			f.requireServing()
			assert.NotContains(t, f.log(), "leaving undrained")
			assert.Empty(t, f.restarted())
		})
	}
}

func TestFleetMemberScaledToZeroHoldsUpNobody(t *testing.T) {
	f := newFleet(t).usual(1)
	f.join("cold", 1, dataRole, "main")
	f.Must(f.Model.Scale("data", 0))
	f.settle()
	f.set("main", "settings", staticKey+": 5")
	f.assertRolled()
	f.Must(f.Model.Scale("data", 1))
	f.settle()
	f.assertRolled()
}

func TestFleetRemovingOnlyTheRelationMovesNothing(t *testing.T) {
	f := newFleet(t).usual(2)
	f.unrelate("main", "data")
	f.settle()
	f.assertLeader("main", "^waiting.*data is no longer related")
	f.assertLeader("data", "main.* is not related")
	f.set("main", "settings", staticKey+": 5")
	assert.Empty(t, f.restarted())
	f.assertNoExclusions()

	// Nor does the main forget it when its pods are replaced.
	for _, u := range f.UnitsOf("data") {
		u.LosePod()
	}
	f.settle()
	f.assertLeader("main", "^waiting.*data is no longer related")
	assert.Empty(t, f.restarted())

	f.relate("main", "data")
	f.settle()
	f.assertRolled()
}

func TestFleetKeepsHidingWhatAnUnrelatedMemberBootedWith(t *testing.T) {
	f := newFleet(t)
	f.add("main", 1, "")
	f.settle()
	f.set("main", "settings", dynamicKey+": 7")
	f.join("data", 1, dataRole, "main")
	f.set("main", "settings", "")
	f.unrelate("main", "data")
	f.settle()
	f.assertEffective(dynamicKey, "65535")
	f.relate("main", "data")
	f.settle()
	f.assertEffective(dynamicKey, "65535")
	assert.Empty(t, f.restarted())
}

func TestFleetRemovingTheRelationAndThenTheApplicationStillDrains(t *testing.T) {
	for _, app := range []string{"main", "failover", "data"} {
		t.Run(app, func(t *testing.T) {
			f := newFleet(t).usual(3)
			f.join("cold", 1, dataRole, "main", "failover")
			for _, link := range fleetLinks {
				if slices.Contains(link[:], app) {
					f.unrelate(link[0], link[1])
				}
			}
			f.settle()
			f.remove(app)
			f.settle()
			f.requireServing()
			assert.Len(t, mainsOf(f.Rig), 1)
		})
	}
}

func TestFleetForgetsAMemberThatVanished(t *testing.T) {
	f := newFleet(t).usual(2)
	f.unrelate("main", "failover")
	f.hold("failover", true)
	f.settle()
	f.assertLeader("main", "^waiting.*failover is no longer related")
	f.Run(10 * time.Minute)
	f.assertLeader("main", "^active$")
}

func TestFleetFailoverTakesOverAndChangesNothing(t *testing.T) {
	for _, image := range []string{"2.19", "3.5"} {
		t.Run(image, func(t *testing.T) {
			f := newFleet(t)
			f.Images["3.5"] = sim.Image{Version: f.Images[image].Version, Plugins: f.Images["3.5"].Plugins}
			f.usual(3, "settings", staticKey+": 5\n"+dynamicKey+": 7", "plugin_opensearch_knn", "false")
			f.giveKeys("main", "keys", s3Keys("one"))
			f.AnyRestart = true
			f.action(f.LeaderOf("main"), "restart", nil)
			f.settle()
			f.Effects, f.AnyRestart = nil, false

			f.remove("main")
			f.settle()
			f.requireServing()
			assert.Equal(t, []string{"failover"}, mainsOf(f.Rig))
			f.assertLeader("failover", "keeping what the former main set: .*: knn, secure_settings, settings")
			f.assertEffective(staticKey, "5")
			f.assertEffective(dynamicKey, "7")
			f.assertSecret(secretKey, "one")
			assert.Empty(t, f.restarted())
			assert.Empty(t, f.effects(dynamicKey))
			assert.Empty(t, f.effects(knnKey))
			assert.Empty(t, f.effects("reload"))
		})
	}
}

func TestFleetInheritedSettingsEndOneByOne(t *testing.T) {
	const threads = "knn.algo_param.index_thread_qty"
	f := newFleet(t).usual(1)
	f.ConfigOf("main", "settings", dynamicKey+": 7", "plugins", "knn: {index_threads: 3}")
	f.giveKeys("main", "keys", s3Keys("one"))
	f.remove("main")
	f.settle()

	// They outlast a pod, and reach a member that comes later.
	f.UnitOf("data", 0).DeletePod()
	f.join("late", 1, dataRole, "failover")
	f.assertSecret(secretKey, "one")
	f.assertEffective(threads, "3")

	f.set("failover", "settings", "no.such.key: 1")
	f.assertLeader("failover", "^blocked.*no.such.key")
	f.assertEffective(dynamicKey, "7")
	f.set("failover", "settings", dynamicKey+": 8")
	f.assertEffective(dynamicKey, "8")
	f.set("failover", "settings", "")
	f.assertEffective(dynamicKey, "65535")
	f.assertLeader("failover", "keeping what the former main set: .*: knn, secure_settings($|;)")

	f.giveKeys("failover", "new-keys", s3Keys("two"))
	f.assertSecret(secretKey, "two")
	f.assertEffective(threads, "3")
	f.set("failover", "plugins", "knn: {index_threads: 4}")
	f.assertEffective(threads, "4")
	f.requireActive()
	assert.Empty(t, f.restarted())
}

func TestFleetMemberThatIsNotRelatedToTheFailover(t *testing.T) {
	f := newFleet(t).usual(1)
	f.unrelate("failover", "data")
	f.remove("main")
	f.settle()
	f.assertLeader("data", "^blocked.*integrate peer-cluster with it, or with the failover failover")
	f.assertLeader("failover", "^waiting.*data is no longer related")
	assert.Len(t, f.Cluster().Members, 3)
	f.relate("failover", "data")
	f.settle()
	f.requireActive()
	assert.Empty(t, f.restarted())
}

func TestFleetMainThatIsOnlyDownKeepsItsPlace(t *testing.T) {
	f := newFleet(t).usual(1)
	f.Must(f.Model.Scale("failover", 2))
	f.settle()
	f.hold("main", true)
	f.Run(10 * time.Minute)
	f.hold("main", false)
	f.settle()
	f.requireActive()

	// Without the relation, a new pod is still no reason to take over.
	f.unrelate("main", "failover")
	f.settle()
	f.UnitOf("main", 0).LosePod()
	f.settle()
	assert.Equal(t, []string{"main"}, mainsOf(f.Rig))
}

// cutOff leaves the failover in charge, with the main down and no longer related to it.
func (f fleetRig) cutOff() {
	f.t.Helper()
	f.Must(f.Model.Scale("failover", 2))
	f.settle()
	f.unrelate("main", "failover")
	f.hold("main", true)
	f.Run(10 * time.Minute)
}

func TestFleetMainThatWasCutOffComesBackAsAMember(t *testing.T) {
	f := newFleet(t).usual(1, "settings", dynamicKey+": 7")
	// The two count their rolls differently, which is no reason for another.
	f.AnyRestart = true
	f.action(f.LeaderOf("failover"), "restart", nil)
	f.settle()
	f.cutOff()
	f.set("failover", "settings", dynamicKey+": 8")
	f.Effects, f.AnyRestart = nil, false
	f.hold("main", false)
	f.settle()
	assert.Equal(t, []string{"failover"}, mainsOf(f.Rig))
	f.assertLeader("main", "^blocked.*the main application failover is not related")
	f.assertEffective(dynamicKey, "8")
	assert.Empty(t, f.effects("main/0 api"))

	f.ConfigOf("main", "settings", "")
	f.relate("failover", "main")
	f.settle()
	f.requireActive()
	assert.Empty(t, f.restarted())
}

func TestFleetTakeoverWhoseHookDiedIsFinished(t *testing.T) {
	f := newFleet(t).usual(1)
	recorded := func() bool { return len(f.effects("cluster.metadata.juju.main")) > 0 }
	f.Inject = func(call sim.Call) sim.Fault {
		if call.Unit.App == "failover" && call.What == "commit" && recorded() {
			return sim.Fail
		}
		return sim.None
	}
	f.cutOff()
	require.True(t, recorded())
	f.hold("main", false)
	f.Until("the main has yielded", func() bool { return len(mainsOf(f.Rig)) == 0 })
	f.Inject = nil
	f.settle()
	assert.Equal(t, []string{"failover"}, mainsOf(f.Rig))
}

func TestFleetHasOneMainAfterTwoApplicationsWereItsFailover(t *testing.T) {
	f := newFleet(t).usual(1)
	f.join("spare", 1, managerRole, "main")
	f.unrelate("main", "failover")
	f.settle()
	f.remove("main")
	f.settle()
	assert.Len(t, mainsOf(f.Rig), 1)
}

func TestFleetFailoverThatMissedChangesTakesOverOnlyWhenTold(t *testing.T) {
	for name, change := range map[string]func(fleetRig){
		"a setting":      func(f fleetRig) { f.set("main", "settings", dynamicKey+": 8") },
		"a keystore key": func(f fleetRig) { f.giveKeys("main", "keys", s3Keys("two")) },
		"the password":   func(f fleetRig) { f.action(f.LeaderOf("main"), "set-password", nil) },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t).usual(1, "settings", dynamicKey+": 7")
			f.unrelate("main", "failover")
			f.Settle()
			change(f)
			f.Settle()
			f.remove("main")
			f.Effects = nil
			f.settle()
			f.assertLeader("failover", "^blocked: .*would undo .*init_hold=false")
			assert.Empty(t, f.effects(" api "))

			f.set("failover", "settings", dynamicKey+": 8", "init_hold", "false")
			f.requireServing()
			f.assertEffective(dynamicKey, "8")
			assert.NotContains(t, f.Cluster().Persistent, cluster.RecordPrefix+"orders")
		})
	}
}

func TestFleetFailoverThatWasRelatedAgainHasMissedNothing(t *testing.T) {
	f := newFleet(t).usual(1)
	f.unrelate("main", "failover")
	f.set("main", "settings", dynamicKey+": 8")
	f.relate("main", "failover")
	f.Settle()
	f.set("main", "settings", dynamicKey+": 9")
	f.remove("main")
	f.settle()
	f.requireServing()
	f.assertEffective(dynamicKey, "9")
}

func TestFleetOutlivesItsMainAndFailoverTogether(t *testing.T) {
	f := newFleet(t).usual(1)
	f.join("spare", 1, managerRole, "main")
	f.remove("main", "failover")
	f.Settle()
	f.relate("spare", "data")
	f.settle()
	f.requireServing()
	assert.Equal(t, []string{"spare"}, mainsOf(f.Rig))
}

func TestFleetRemovingTheMainWithNoFailoverStopsTheCluster(t *testing.T) {
	f := newFleet(t).usual(1)
	f.remove("failover")
	f.settle()
	began := f.Now()
	f.Effects, f.AnyDeparture = nil, true
	f.remove("main")
	f.settle()
	f.assertLeader("data", "^blocked.*the main application main is not related")
	f.remove("data")
	assert.Less(t, f.Now().Sub(began), drainPatience/2)
	assert.Empty(t, f.effects(" api "))
}

func TestFleetRemovingEverythingWaitsForNoDrain(t *testing.T) {
	for name, prepare := range map[string]func(fleetRig){
		"all related":               func(fleetRig) {},
		"a member with no failover": func(f fleetRig) { f.unrelate("failover", "data") },
		"none related": func(f fleetRig) {
			for _, link := range fleetLinks {
				f.unrelate(link[0], link[1])
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t).usual(2)
			prepare(f)
			f.settle()
			began := f.Now()
			f.AnyDeparture = true
			f.remove("main", "failover", "data")
			assert.Less(t, f.Now().Sub(began), drainPatience/2)
		})
	}
}

// fleetWithClaims returns the usual cluster under a policy, with a member "cold".
func fleetWithClaims(t *testing.T, policy claimPolicy) (fleetRig, *fakeKubernetes) {
	t.Helper()
	r, k := newKubernetesRig(t, 0)
	f := fleetRig{r}.usual(1, claimPolicyOption, string(policy))
	f.join("cold", 1, dataRole, "main", "failover")
	return f, k
}

func TestFleetMainsVolumePolicyGoverns(t *testing.T) {
	for policy, deleted := range map[claimPolicy][]string{
		retain:                nil,
		deleteOnScaledown:     {"kubernetes delete data-data-1", "kubernetes delete data-data-0"},
		deleteWithApplication: {"kubernetes delete data-data-1", "kubernetes delete data-data-0"},
	} {
		t.Run(string(policy), func(t *testing.T) {
			t.Parallel()
			f, k := fleetWithClaims(t, policy)
			assert.Empty(t, k.claims["data-data-0"].Owners)
			f.Must(f.Model.Scale("data", 1))
			f.settle()
			f.remove("data")
			f.settle()
			f.requireServing()
			assert.ElementsMatch(t, deleted, f.effects("kubernetes delete"))

			// The failover's policy is for later drains only.
			f.remove("main")
			f.settle()
			assert.ElementsMatch(t, deleted, f.effects("kubernetes delete"))
		})
	}
}

func TestFleetKeepsTheClaimsOfAnUndrainedMember(t *testing.T) {
	f, k := fleetWithClaims(t, deleteWithApplication)
	f.Cluster().Create(search.Index{Name: "pinned", Shards: 1, Require: "cold-0"})
	f.settle()
	f.AnyDeparture = true
	f.remove("cold")
	f.settle()
	assert.Contains(t, slices.Collect(maps.Keys(k.claims)), "data-cold-0")
	f.assertLeader("main", "^blocked.*cold-0 left undrained")
}

func TestFleetFormerMainsClaimsNoLongerGoWithIt(t *testing.T) {
	f, k := fleetWithClaims(t, deleteWithApplication)
	require.Equal(t, 1, k.owned())
	f.cutOff()
	f.hold("main", false)
	f.settle()
	assert.Zero(t, k.owned())
}

func TestFleetMainsClaimsGoWithItOnlyIfItDrains(t *testing.T) {
	for pinned, owned := range map[string]int{"": 2, "main-1": 0} {
		t.Run("pinned to "+pinned, func(t *testing.T) {
			t.Parallel()
			r, k := newKubernetesRig(t, 0)
			f := fleetRig{r}
			f.add("main", 2, "", claimPolicyOption, string(deleteWithApplication))
			f.join("failover", 1, "", "main")
			f.Cluster().Create(search.Index{Name: "logs", Require: pinned})
			f.Settle()
			require.Equal(t, 2, k.owned())

			f.AnyDeparture = pinned != ""
			f.Must(f.Model.RemoveApplication("main"))
			f.Run(time.Minute)
			f.Jump(drainPatience)
			f.Until("it has gone", func() bool { return len(f.UnitsOf("main")) == 0 })
			assert.Equal(t, owned, k.owned())
		})
	}
}
