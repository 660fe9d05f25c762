package opensearch

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/setting"
	"opensearch-charm/internal/testbench/fake/search"
	"opensearch-charm/internal/testbench/model"
	"opensearch-charm/internal/testbench/sim"
)

const pauseOption = "pause_after_unit_refresh"

var resumeCommand = regexp.MustCompile(`juju run opensearch/(\d) resume-upgrade( force=true)?`)

// obey runs the command in the part of a unit's status that Juju shows.
func (r upgradeRig) obey(u *sim.Unit) {
	r.t.Helper()
	message := r.Model.Unit(u.Name).Workload.Message
	found := resumeCommand.FindStringSubmatch(message[:min(len(message), 120)] + ";")
	require.NotNil(r.t, found, message)
	require.Contains(r.t, message+";", found[0]+";", "the command is whole")
	r.action(r.Unit(int(found[1][0]-'0')), "resume-upgrade", map[string]any{"force": found[2] != ""})
}

func TestUpgradeEndsWithASilentLeader(t *testing.T) {
	for leader := range 3 {
		t.Run(fmt.Sprint("led by ", leader), func(t *testing.T) {
			t.Parallel()
			r := upgradable(t, "2.19", 3, "settings", knnKey+": true")
			r.Elect(r.Unit(leader))
			r.begin()
			r.RestartController()
			r.pace()
			r.obey(r.Unit(2))
			for _, ordinal := range []int{1, 0} {
				r.Until("the next node is down", func() bool { return r.Unit(ordinal).Node == nil })
				r.assertAllocation("primaries")
			}
			r.pace()
			r.requireDone()
			r.assertStarts(2, 2, 2)
		})
	}
}

func TestUpgradeEndsThoughTheLeaderNeverHeardOfIt(t *testing.T) {
	t.Parallel()
	r := upgradable(t, "2.19", 4)
	r.Config("settings", staticKey+": 8")
	r.until("pebble restart opensearch")
	r.refresh("3.5")
	r.RestartController()
	r.pace()
	assert.Equal(t, "2.19.1 2.19.1 2.19.1 3.5.0", r.versions())
	r.obey(r.Unit(3))
	r.pace()
	r.requireDone()
	r.assertEffective(staticKey, "8")
}

func TestRecreatedOldPodGoesFirst(t *testing.T) {
	for name, c := range map[string]struct {
		units, lost, leader int
		restart, early135   bool
	}{
		"the next":              {units: 3, lost: 1},
		"the leader":            {units: 3},
		"the lowest":            {units: 3, leader: 1},
		"all old pods silent":   {units: 4, lost: 1, restart: true},
		"with no quorum":        {units: 2},
		"on early 1.35":         {units: 3, leader: 1, early135: true},
		"the next, on the same": {units: 3, lost: 1, early135: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := upgradable(t, "2.19", c.units)
			if c.early135 {
				r.Model.CountUnavailable()
			}
			r.Elect(r.Unit(c.leader))
			r.begin()
			if c.restart {
				r.RestartController()
			}
			r.Unit(c.lost).DeletePod()
			r.pace()
			assert.Nil(t, r.Unit(c.lost).Node)
			highest := r.Unit(c.units - 1)
			assert.Contains(t, highest.Status(), fmt.Sprintf("the old pod opensearch-%d has no node", c.lost))
			r.Repeat()
			r.obey(highest)
			r.pace()
			r.requireDone()
		})
	}
}

func TestSilentPodWhoseContainerRestartedIsNoticedWithNoQuorum(t *testing.T) {
	t.Parallel()
	r := upgradable(t, "2.19", 2)
	r.begin()
	r.RestartController()
	r.Unit(0).KillContainer()
	r.pace()
	assert.Contains(t, r.Unit(1).Status(), "the old pod opensearch-0 has no node")
	r.obey(r.Unit(1))
	r.pace()
	r.requireDone()
}

func TestSilentPodThatIsNoLongerSuspendedIsReplaced(t *testing.T) {
	t.Parallel()
	r := upgradable(t, "2.19", 3)
	r.begin()
	r.configure("suspend", "0")
	r.RestartController()
	r.action(r.Unit(2), "resume-upgrade", nil)
	r.pace()
	assert.Equal(t, "down 2.19.1 3.5.0", r.versions())
	r.Config("suspend", "")
	r.pace()
	r.requireDone()
}

func TestPauseAfterUnitRefresh(t *testing.T) {
	for pause, stops := range map[string][]string{
		"none": nil,
		"all":  {"2.19.1 2.19.1 3.5.0", "2.19.1 3.5.0 3.5.0"},
	} {
		for _, silent := range []bool{false, true} {
			t.Run(fmt.Sprint(pause, " ", silent), func(t *testing.T) {
				t.Parallel()
				r := upgradable(t, "2.19", 3, pauseOption, pause)
				r.action(r.Leader(), "pre-upgrade-check", nil)
				r.refresh("3.5")
				if silent {
					r.RestartController()
				}
				r.pace()
				for _, versions := range stops {
					require.Equal(t, versions, r.versions())
					assert.Regexp(t, pausedStatus, r.Unit(2).Status())
					r.Repeat()
					if silent {
						r.obey(r.Unit(2))
					} else {
						r.action(r.Leader(), "resume-upgrade", nil)
					}
					r.pace()
				}
				r.requireDone()
			})
		}
	}
}

func TestMistakeInThePauseOptionIsNamedAndPauses(t *testing.T) {
	t.Parallel()
	r := upgradable(t, "2.19", 3)
	const mistake = `pause_after_unit_refresh: use first, none or all, not "never"`
	r.configure(pauseOption, "never")
	r.assertStatus("^blocked: .*" + mistake)
	r.refresh("3.5")
	r.pace()
	assert.Equal(t, "2.19.1 2.19.1 3.5.0", r.versions())
	r.Config(pauseOption, "none")
	r.pace()
	r.requireDone()
}

func TestRefreshAfterARefusedCheckTakesNoNodeDown(t *testing.T) {
	for name, c := range map[string]struct {
		spoil, mend func(upgradeRig)
		versions    string
	}{
		"a suspended node": {
			func(r upgradeRig) { r.configure("suspend", "1") },
			func(r upgradeRig) { r.Config("suspend", "") },
			"2.19.1 down 2.19.1",
		},
		"an only copy": {
			func(r upgradeRig) {
				r.Cluster().Create(search.Index{Name: "pinned", Replicas: 1, Require: "opensearch-2"})
			},
			func(r upgradeRig) { r.Cluster().Delete("pinned") },
			"2.19.1 2.19.1 2.19.1",
		},
		"a removed index setting": {
			func(r upgradeRig) { r.Cluster().Create(search.Index{Name: "old", Replicas: 1, SpaceType: "l2"}) },
			func(r upgradeRig) { r.Cluster().Delete("old") },
			"2.19.1 2.19.1 2.19.1",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := upgradable(t, "2.19", 3)
			c.spoil(r)
			r.Settle()
			r.refused(r.Leader(), "pre-upgrade-check")
			r.settle()
			r.refresh("3.5")
			r.pace()
			assert.Equal(t, c.versions, r.versions())
			assert.Equal(t, 1, r.Unit(2).Starts)
			assert.Contains(t, r.refused(r.Leader(), "resume-upgrade"), "no unit has been refreshed yet")

			c.mend(r)
			r.pace()
			r.assertStatus(pausedStatus)
			r.resume()
			r.requireDone()
		})
	}
}

func TestRefusalEndsWithItsCause(t *testing.T) {
	t.Parallel()
	r := upgradable(t, "2.19", 3)
	r.Cluster().Create(search.Index{Name: "old", Replicas: 1, SpaceType: "l2"})
	r.Settle()
	assert.Contains(t, r.refused(r.Leader(), "pre-upgrade-check"), "k-NN settings of old (index.knn.space_type): reindex")
	r.action(r.Leader(), "pre-upgrade-check", map[string]any{"same-major": true})
	assert.Equal(t, 2, r.partition())

	r.refused(r.Leader(), "pre-upgrade-check")
	r.settle()
	assert.Equal(t, 3, r.partition())
	assert.Regexp(t, "^active: .*a refresh would wait", r.Leader().Status())
	r.Cluster().Delete("old")
	r.Run(3 * time.Minute)
	assert.Zero(t, r.partition())
	r.requireActive()
}

func TestForcingTheFirstUnitStillPauses(t *testing.T) {
	t.Parallel()
	r := upgradable(t, "2.19", 3)
	r.Cluster().Create(search.Index{Name: "old", Replicas: 1, SpaceType: "l2"})
	r.Settle()
	r.refused(r.Leader(), "pre-upgrade-check")
	r.refresh("3.5")
	r.pace()
	r.obey(r.Leader())
	r.pace()
	r.assertStatus(pausedStatus)
}

func TestNewUnitSetsThePaceWhenEveryPodIsSilent(t *testing.T) {
	t.Parallel()
	r := upgradable(t, "2.19", 3)
	r.Cluster().Create(search.Index{Name: "old", Replicas: 1, SpaceType: "l2"})
	r.Settle()
	r.refused(r.Leader(), "pre-upgrade-check")
	r.refresh("3.5")
	r.RestartController()
	r.Cluster().Delete("old")
	r.Scale(4)
	r.pace()
	r.obey(r.Unit(3))
	r.pace()
	r.requireDone()
}

func TestRefreshingBackOnEarlyKubernetes135(t *testing.T) {
	for name, c := range map[string]struct {
		image  string
		silent bool
	}{"downgrade": {"2.19", false}, "silent leader": {"2.19", true}, "unsupported": {"5.0", false}, "unsupported, silent leader": {"5.0", true}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := upgradable(t, "3.5", 3)
			r.Images["5.0"] = sim.Image{Version: "5.0.0", Plugins: []string{search.Security}}
			r.Model.CountUnavailable()
			r.refresh(c.image)
			r.pace()
			if c.silent {
				r.RestartController()
				r.Settle()
			}
			require.False(t, r.Model.Pods()[2].Ready)
			r.refresh("3.5")
			if c.image == "5.0" && c.silent {
				// No watcher runs in such an image.
				r.Force(r.Unit(2), model.Event{Kind: model.UpdateStatus})
			}
			r.pace()
			r.requireDone()
		})
	}
}

func TestEveryUnitCanLeaveDuringThePause(t *testing.T) {
	t.Parallel()
	r := upgradable(t, "2.19", 3)
	r.begin()
	r.AnyDeparture = true
	r.Scale(0)
	r.Until("all units have gone", func() bool { return len(r.Units()) == 0 })
	assert.NotContains(t, r.log(), "failed")
}

func TestVersionIsShownAfterScaling(t *testing.T) {
	t.Parallel()
	r := upgradable(t, "2.19", 1)
	for _, units := range []int{3, 2} {
		r.Scale(units)
		r.settle()
		assert.Equal(t, "2.19.1", r.announced())
	}
}

// The operator does nothing but run what the highest unit's status says.
func TestUpgradeSurvivesSilentPods(t *testing.T) {
	for seed := range fromEnv(t, "UPGRADE_SEEDS", 12) {
		t.Run(fmt.Sprint("seed ", seed+1), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 4))
			units := 3 + random.IntN(2)
			r := newUpgradeRig(t, seed+1).start("2.19", model.DeployOptions{Units: units}, pauseOption, oneOf(random, "first", "all", "none"))
			if random.IntN(3) == 0 {
				r.Model.CountUnavailable()
			}
			r.action(r.Leader(), "pre-upgrade-check", nil)
			r.refresh("3.5")
			faults := randomFaults(random, 40)
			for round := 0; round < 12 && strings.Contains(r.versions(), "2.19"); round++ {
				r.Inject = faults
				// A pod is lost only while the cluster is whole, so that any outage is the charm's.
				lost := -1
				switch ordinal := random.IntN(units - 1); random.IntN(3) {
				case 0:
					r.RestartController()
				case 1:
					r.Elect(r.Unit(ordinal))
				default:
					if strings.Contains(r.Unit(units-1).Status(), "paused: check") && r.Cluster().Health().Status == "green" {
						lost = ordinal
						r.Unit(lost).LosePod()
					}
				}
				end := r.Now().Add(time.Duration(random.IntN(90)) * time.Second)
				r.Until("the next fault", func() bool {
					require.LessOrEqual(t, strings.Count(r.versions(), "down"), 1, r.versions())
					return !r.Now().Before(end)
				})
				r.Inject = nil
				if lost < 0 && random.IntN(2) == 0 {
					continue
				}
				if r.pace(); strings.Contains(r.Unit(units-1).Status(), "paused") {
					r.obey(r.Unit(units - 1))
					r.Run(time.Second)
				}
			}
			for range units {
				if r.pace(); strings.Contains(r.Unit(units-1).Status(), "paused") {
					r.obey(r.Unit(units - 1))
				}
			}
			r.requireDone()
		})
	}
}

func TestARefusalThatNoRefreshFollowsEnds(t *testing.T) {
	t.Parallel()
	r := upgradable(t, "2.19", 2)
	r.Cluster().Create(search.Index{Name: "old", Replicas: 1, SpaceType: "l2"})
	r.Settle()
	r.refused(r.Leader(), "pre-upgrade-check")
	r.settle()
	require.Equal(t, 2, r.partition())
	r.Jump(time.Hour)
	r.settle()
	assert.Zero(t, r.partition())
}

func TestForceTakesASuspendedPodAndNoSecondNode(t *testing.T) {
	t.Parallel()
	r := upgradable(t, "2.19", 3)
	r.configure("suspend", "1")
	r.refused(r.Leader(), "pre-upgrade-check")
	r.settle()
	r.refresh("3.5")
	r.pace()
	assert.Regexp(t, "to refresh opensearch-1: it is suspended: .*resume-upgrade force=true", strings.Join(r.Statuses(), "\n")+
		r.action(r.Leader(), "status-detail", nil)["components"].(string))
	assert.Contains(t, r.action(r.Leader(), "resume-upgrade", map[string]any{"force": true})["result"], "opensearch-1 goes next")
	r.pace()
	assert.Equal(t, 1, r.Unit(2).Starts)

	r.Config("suspend", "")
	r.pace()
	assert.Equal(t, "2.19.1 3.5.0 2.19.1", r.versions())
	r.action(r.Unit(1), "resume-upgrade", nil)
	r.pace()
	r.requireDone()
}

func TestATurnWhoseHoldHasBeenEndedRestartsNothing(t *testing.T) {
	t.Parallel()
	r := deployed(t, "3.5", 2)
	ended := false
	r.Inject = func(call sim.Call) sim.Fault {
		if strings.Contains(call.What, "_flush") && !ended {
			ended = true
			maps.DeleteFunc(r.Cluster().Persistent, func(key string, _ setting.Value) bool {
				return key == cluster.AllocationKey || key == cluster.RecordPrefix+"allocation"
			})
		}
		return sim.None
	}
	r.Config("settings", staticKey+": 7")
	r.Until("the hook that flushed has ended", func() bool { return ended && !r.Unit(0).InHook() && !r.Unit(1).InHook() })
	assert.Empty(t, r.restarted())
	r.settle()
	r.assertEffective(staticKey, "7")
}
