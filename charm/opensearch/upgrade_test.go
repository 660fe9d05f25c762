package opensearch

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/containers"
	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/node"
	"opensearch-charm/internal/setting"
	"opensearch-charm/internal/stored"
	"opensearch-charm/internal/testbench/fake/pebble"
	"opensearch-charm/internal/testbench/fake/search"
	"opensearch-charm/internal/testbench/model"
	"opensearch-charm/internal/testbench/sim"
)

const pausedStatus = `^blocked: \(upgrade\) paused: .*resume-upgrade; config and plugin changes wait`

// upgradeRig is a model with a StatefulSet whose partition the charm may set.
type upgradeRig struct {
	rig
	kube *fakeKubernetes
}

func newUpgradeRig(t *testing.T, seed uint64) upgradeRig {
	t.Helper()
	r, k := newKubernetesRig(t, seed)
	return upgradeRig{r, k}
}

// start deploys a cluster, and gives it an index with one replica.
func (r upgradeRig) start(image string, deploy model.DeployOptions, options ...string) upgradeRig {
	r.t.Helper()
	deploy.Trust = true
	r.Deploy(image, deploy)
	r.configure(options...)
	r.requireActive()
	r.Cluster().Create(search.Index{Name: "events", Shards: 6, Replicas: min(1, deploy.Units-1)})
	r.Settle()
	r.Effects = nil
	return r
}

func upgradable(t *testing.T, image string, units int, options ...string) upgradeRig {
	t.Helper()
	return newUpgradeRig(t, 0).start(image, model.DeployOptions{Units: units}, options...)
}

func (r upgradeRig) refresh(image string) {
	r.Note("refresh to " + image)
	r.Must(r.Model.Refresh(sim.App, nil, map[string]string{"opensearch-image": image}))
}

// pace settles, and fails if two nodes are ever down or a shard has no copy.
func (r upgradeRig) pace() {
	r.t.Helper()
	quiet, seen := r.Now(), ""
	r.Until("the upgrade rests", func() bool {
		require.LessOrEqual(r.t, strings.Count(r.versions(), "down"), 1, r.versions())
		if c := r.Cluster(); c != nil && len(c.Members) > 1 {
			for _, u := range r.Units() {
				require.False(r.t, u.Node == nil && c.Health().Status == "red" && c.Indices["pinned"] == nil, "%s took the only copy down", u.Name)
			}
		}
		now := r.versions()
		if r.Inject == nil {
			// Each fault shows in a status, so those never rest while faults go on.
			now += fmt.Sprint(r.Statuses())
		}
		if now != seen {
			quiet, seen = r.Now(), now
		}
		return r.Now().Sub(quiet).Minutes() > 3
	})
	r.Settle()
}

// versions gives that of each unit's node.
func (r upgradeRig) versions() string {
	var versions []string
	for _, u := range r.Units() {
		if u.Node == nil {
			versions = append(versions, "down")
		} else {
			versions = append(versions, u.Node.Version)
		}
	}
	return strings.Join(versions, " ")
}

func (r upgradeRig) partition() int { return r.Model.StatefulSets()[0].Partition }

func (r upgradeRig) announced() string { return r.Model.Snapshot().Applications[0].Version }

func (r upgradeRig) assertAllocation(value string) {
	r.t.Helper()
	assert.Equal(r.t, value, r.Search.Clusters[0].Persistent[cluster.AllocationKey].String())
}

// begin upgrades to 3.5 as far as the pause.
func (r upgradeRig) begin() {
	r.t.Helper()
	r.action(r.Leader(), "pre-upgrade-check", nil)
	r.refresh("3.5")
	r.pace()
	r.assertStatus(pausedStatus)
}

func (r upgradeRig) resume() {
	r.t.Helper()
	r.action(r.Leader(), "resume-upgrade", nil)
	r.pace()
}

// requireDone checks that the upgrade has left nothing behind.
func (r upgradeRig) requireDone() {
	const version = "3.5.0"
	r.t.Helper()
	require.Equal(r.t, strings.TrimSpace(strings.Repeat(version+" ", len(r.Units()))), r.versions(), r.Statuses())
	r.assertStatus("^active")
	assert.Equal(r.t, version, r.announced())
	assert.Zero(r.t, r.partition())
	assert.Equal(r.t, "green", r.Cluster().Health().Status)
	for key := range r.Cluster().Persistent {
		assert.NotRegexp(r.t, "allocation|^archived", key)
	}
	r.Repeat()
}

func (r upgradeRig) refused(u *sim.Unit, name string) string {
	r.t.Helper()
	task := r.Action(u, name, nil)
	require.Equal(r.t, model.TaskFailed, task.Status)
	return task.Message
}

func (r upgradeRig) ledger(u *sim.Unit) node.Ledger {
	r.t.Helper()
	data, err := u.Pebble.Files.Read(node.LedgerFile)
	r.Must(err)
	ledger, err := stored.Decode[node.Ledger](data)
	r.Must(err)
	return ledger
}

func TestUpgradePausesAndThenGoesOneAtATime(t *testing.T) {
	for leader := range 3 {
		t.Run(fmt.Sprint("led by ", leader), func(t *testing.T) {
			t.Parallel()
			r := upgradable(t, "2.19", 3, "settings", staticKey+": 7")
			r.Elect(r.Unit(leader))
			r.Cluster().Persistent[knnKey] = setting.Text("true")
			r.begin()
			assert.Equal(t, "2.19.1 2.19.1 3.5.0", r.versions())
			assert.Equal(t, "2.19.1", r.announced())
			assert.NotContains(t, r.Cluster().Persistent, cluster.AllocationKey)
			r.Repeat()

			r.action(r.Leader(), "resume-upgrade", nil)
			for _, ordinal := range []int{1, 0} {
				r.Until("the next node is down", func() bool { return r.Unit(ordinal).Node == nil })
				r.assertAllocation("primaries")
			}
			r.pace()
			r.requireDone()
			r.assertStarts(2, 2, 2)
			r.assertEffective(staticKey, "7")
			assert.NotContains(t, r.Cluster().Persistent, knnKey)
			r.assertStatus("cleared settings .*" + knnKey)
			assert.Equal(t, []string{"kubernetes partition 2", "kubernetes partition 1", "kubernetes partition 0"}, r.effects("partition"))
		})
	}
}

func TestChangesWaitForTheUpgradeButSuspendDoesNot(t *testing.T) {
	r := upgradable(t, "2.19", 3)
	r.begin()
	r.action(r.Leader(), "restart", nil)
	r.configure("settings", dynamicKey+": 7\n"+staticKey+": 8", "heap_size", "700m", "secure_settings", r.addSecret(s3Keys("canary-key")))
	r.assertStatus(pausedStatus)
	r.assertEffective(dynamicKey, "65535")
	r.assertSecret(secretKey, "")
	r.assertStarts(1, 1, 2)

	r.configure("suspend", "0")
	assert.Equal(t, "down 2.19.1 3.5.0", r.versions())
	r.resume()
	assert.Contains(t, r.action(r.Leader(), "status-detail", nil)["components"], "to refresh opensearch-1: all-nodes-present: opensearch-0 is suspended")
	r.Config("suspend", "", "secure_settings", "")
	r.pace()
	r.requireDone()
	r.assertEffective(dynamicKey, "7")
	r.assertEffective(staticKey, "8")
	assert.Contains(t, r.Unit(2).Node.JVMOptions, "-Xmx700m")
}

func TestDroppedSettingsAreRemovedOnTheWay(t *testing.T) {
	const gone = "thread_pool.old.size"
	for name, c := range map[string]struct {
		units    int
		options  []string
		failures int
		note     string
	}{
		"the switch of k-NN":  {units: 3, options: []string{"plugin_opensearch_knn", "false", "settings", dynamicKey + ": 7"}},
		"a live setting":      {units: 3, options: []string{"settings", dynamicKey + ": 7\n" + knnKey + ": true"}, note: knnKey},
		"a static setting":    {units: 3, options: []string{"settings", dynamicKey + ": 7\n" + gone + ": 1"}, failures: 1, note: gone},
		"on a node by itself": {units: 1, options: []string{"settings", dynamicKey + ": 7\n" + knnKey + ": true"}, note: knnKey},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newUpgradeRig(t, 0)
			r.Search.Catalog[gone] = search.Setting{Release: "2."}
			r.start("2.19", model.DeployOptions{Units: c.units}, c.options...)
			if c.units > 1 {
				r.begin()
				r.resume()
			} else {
				r.refresh("3.5")
				r.pace()
			}
			r.requireDone()
			r.assertEffective(dynamicKey, "7")
			assert.NotContains(t, r.Cluster().Persistent, knnKey)
			assert.Equal(t, c.failures, r.Unit(0).Failures)
			if c.note == "" {
				assert.NotContains(t, r.Unit(0).Node.Plugins, search.KNN)
				return
			}
			assert.Len(t, r.restarted(), c.failures*c.units)
			r.assertStatus("3.5.0 no longer has: .*" + c.note)

			r.configure("settings", dynamicKey+": 8\n"+c.note+": 1")
			r.assertEffective(dynamicKey, "8")
			r.configure("settings", "")
			r.configure("settings", c.note+": 1")
			r.assertStatus("^blocked: .*not recognized")
		})
	}
}

func TestEachVersionGetsItsOwnZip(t *testing.T) {
	files, manifest := map[string]string{}, "format: 1\nname: mail\nneeds: mailer\narchives:\n"
	for _, version := range []string{"2.19.1", "3.5.0"} {
		plugin := zipOf(t, map[string]string{"plugin-descriptor.properties": "name=mailer\nclassname=a.B\nopensearch.version=" + version + "\n"})
		files[version+".zip"] = string(plugin)
		manifest += fmt.Sprintf("  - {file: %s.zip, sha256: \"%x\", versions: \"=%[1]s\"}\n", version, sha256.Sum256(plugin))
	}
	files["mail.yaml"] = manifest
	resource := filepath.Join(t.TempDir(), "plugins.archive")
	require.NoError(t, os.WriteFile(resource, zipOf(t, files), 0o600))
	r := newUpgradeRig(t, 0).start("2.19", model.DeployOptions{Units: 3, Resources: map[string]string{pluginsResource: resource}}, "plugins", "mail: true")

	r.begin()
	assert.Contains(t, r.Unit(2).Node.Plugins, "mailer")
	r.resume()
	r.requireDone()
	assert.Contains(t, r.Unit(0).Node.Plugins, "mailer")
	assert.Empty(t, r.restarted())
}

func TestDowngradeIsRefusedAndRefreshingBackRecovers(t *testing.T) {
	for name, c := range map[string]struct {
		image, status string
		leader        int
	}{
		"downgrade":            {"2.19", "3.5.0 to 2.19.1 is a downgrade.*refresh back to 3.5.0", 0},
		"downgrade the leader": {"2.19", "3.5.0 to 2.19.1 is a downgrade", 2},
		"unsupported":          {"5.0", "5.0.0 is not supported", 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := upgradable(t, "3.5", 3)
			r.Images["5.0"] = sim.Image{Version: "5.0.0", Plugins: []string{search.Security}}
			r.Elect(r.Unit(c.leader))
			r.refresh(c.image)
			r.pace()
			assert.Equal(t, "3.5.0 3.5.0 down", r.versions())
			assert.Regexp(t, "^blocked: .*"+c.status, r.Unit(2).Status())
			assert.Equal(t, "3.5.0", r.announced())
			assert.Equal(t, "green", r.Cluster().Health().Status, "the replicas are rebuilt")
			unready, err := containers.NewContainer(r.Unit(2).Pebble).HasLayer(containers.Layer{Checks: map[string]containers.Check{
				"opensearch-ready": containers.ReadyCheck(r.Model.Pods()[2].FQDN, node.HTTPPort),
			}})
			require.NoError(t, err)
			assert.True(t, unready)
			r.assertStarts(1, 1, 1)
			assert.Contains(t, r.refused(r.Leader(), "resume-upgrade"), "opensearch-2 is not back")
			r.Repeat()

			r.refresh("3.5")
			r.pace()
			r.requireDone()
		})
	}
}

func TestJumpOfTwoMajorsIsRefused(t *testing.T) {
	r := upgradable(t, "3.5", 1)
	ledger := r.ledger(r.Unit(0))
	ledger.Highest, ledger.Cluster.Version = "1.3.0", "1.3.0"
	r.Must(r.Unit(0).Pebble.Files.Write(node.LedgerFile, stored.Encode(ledger), containers.Owner{}, 0o600))
	r.Unit(0).LosePod()
	r.settle()
	r.assertStatus("^blocked: .*1.3.0 to 3.5.0 skips a major version")
	r.assertStarts(1)
}

func TestNodeDoesNotStartUnlessItsVersionIsRecorded(t *testing.T) {
	r := upgradable(t, "2.19", 1)
	r.failing(node.LedgerFile)
	inject := r.Inject
	r.Inject = func(call sim.Call) sim.Fault {
		return map[bool]sim.Fault{true: inject(call)}[call.Changes]
	}
	r.refresh("3.5")
	r.Settle()
	r.assertStarts(1)
	r.Inject = nil
	r.settle()
	r.requireDone()
	assert.Equal(t, "3.5.0", r.ledger(r.Unit(0)).Highest)
}

func TestForceHoldsForOneUnitAndVersion(t *testing.T) {
	r := upgradable(t, "3.5", 3)
	for _, version := range []string{"3.3.0", "3.4.0"} {
		r.Images[version] = sim.Image{Version: version, Plugins: r.Images["3.5"].Plugins}
	}
	assert.Contains(t, r.refused(r.Unit(2), "force-refresh-start"), "no version check holds this unit back")
	r.refresh("3.4.0")
	r.pace()
	r.action(r.Unit(2), "force-refresh-start", nil)
	r.pace()
	r.Unit(2).DeletePod()
	r.pace()
	assert.Equal(t, "3.5.0 3.5.0 3.4.0", r.versions())
	assert.Equal(t, "3.5.0", r.ledger(r.Unit(2)).Highest)

	r.resume()
	assert.Equal(t, "3.5.0 down 3.4.0", r.versions())
	r.refresh("3.3.0")
	r.Settle()
	assert.Contains(t, r.Unit(2).Status(), "3.5.0 to 3.3.0 is a downgrade")

	r.refresh("3.5")
	r.Settle()
	r.pace()
	r.requireDone()
}

func TestEmptyVolumeDoesNotJoinANewerCluster(t *testing.T) {
	r := upgradable(t, "3.5", 3)
	r.refresh("2.19")
	r.Settle()
	r.Unit(2).Data = pebble.NewFiles()
	r.Unit(2).LosePod()
	r.settle()
	assert.Regexp(t, "^blocked: .*3.5.0 to 2.19.1 is a downgrade.*the cluster's 3.5.0", r.Unit(2).Status())
	r.assertStarts(1, 1, 1)
}

func TestRefreshOfTheCharmAlonePauses(t *testing.T) {
	r := upgradable(t, "3.5", 3)
	files := maps.Clone(charmFiles())
	files["dispatch"] = &fstest.MapFile{Data: []byte("the next binary")}
	r.Dir = files
	r.refresh("3.5")
	r.pace()
	r.assertStatus(pausedStatus)
	r.assertStarts(1, 1, 2)
	r.resume()
	r.requireDone()
}

func TestNewPodsWithNothingNewArePacedWithNoPause(t *testing.T) {
	r := upgradable(t, "3.5", 3)
	r.refresh("3.5")
	r.pace()
	r.requireDone()
	r.assertStarts(2, 2, 2)
}

func TestRecreatedPodIsNoUpgrade(t *testing.T) {
	r := upgradable(t, "2.19", 3)
	r.Unit(2).Held = true
	r.Unit(2).DeletePod()
	r.configure("settings", dynamicKey+": 7")
	assert.Equal(t, "7", r.Unit(0).Node.Effective(dynamicKey))
	r.Unit(2).Held = false
	r.settle()
	r.requireActive()
	assert.Empty(t, r.effects("partition"))
}

func TestUnplannedRefreshIsCaughtEvenWithNoStopHook(t *testing.T) {
	r := upgradable(t, "2.19", 3)
	r.Elect(r.Unit(2))
	r.refresh("3.5")
	r.Unit(2).LosePod()
	r.pace()
	r.assertStatus(pausedStatus)
	assert.Equal(t, "2.19.1 2.19.1 3.5.0", r.versions())

	r.Unit(0).DeletePod()
	r.pace()
	assert.Equal(t, "down 2.19.1 3.5.0", r.versions())
	r.resume()
	r.requireDone()
}

func TestPreUpgradeCheck(t *testing.T) {
	r := upgradable(t, "2.19", 3)
	assert.Contains(t, r.refused(r.Unit(1), "pre-upgrade-check"), "not the leader")
	assert.Contains(t, r.refused(r.Leader(), "resume-upgrade"), "no unit is waiting")
	r.configure("suspend", "1")
	assert.Contains(t, r.refused(r.Leader(), "pre-upgrade-check"), "opensearch-1 is suspended")
	r.configure("suspend", "")
	r.kube.trust(false)
	assert.Contains(t, r.refused(r.Leader(), "pre-upgrade-check"), "without trust the pace of the upgrade cannot be guaranteed")
	assert.Zero(t, r.partition())

	r.kube.trust(true)
	r.Effects = nil
	r.action(r.Leader(), "pre-upgrade-check", nil)
	r.configure("settings", dynamicKey+": 7")
	r.assertEffective(dynamicKey, "7")
	assert.Equal(t, 2, r.partition())
	for _, units := range []int{2, 4} {
		r.Scale(units)
		r.Settle()
		assert.Equal(t, units-1, r.partition())
	}
	r.refresh("3.5")
	r.pace()
	assert.Contains(t, r.refused(r.Leader(), "pre-upgrade-check"), "an upgrade is in progress")
}

func TestUpgradeWithoutTrustEndsByItself(t *testing.T) {
	r := upgradable(t, "2.19", 3, "settings", knnKey+": true")
	r.kube.trust(false)
	r.refresh("3.5")
	r.Until("the first node is down", func() bool { return r.Unit(2).Node == nil })
	r.settle()
	r.requireDone()
	assert.NotContains(t, r.Cluster().Persistent, knnKey)
}

func TestUpgradeAsksForTrustThatWasTakenAway(t *testing.T) {
	for name, steps := range map[string]func(upgradeRig){
		"in the pause": func(r upgradeRig) {
			r.begin()
			r.kube.trust(false)
		},
		"after the check": func(r upgradeRig) {
			r.action(r.Leader(), "pre-upgrade-check", nil)
			r.kube.trust(false)
			r.refresh("3.5")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := upgradable(t, "2.19", 3)
			steps(r)
			r.settle()
			assert.Regexp(t, "^blocked: .*run juju trust", r.Leader().Status())
			r.kube.trust(true)
			r.Settle()
			r.assertStatus(pausedStatus)
		})
	}
}

func TestOnlyCopyOfAReplicatedShardStaysUpUnlessForced(t *testing.T) {
	r := upgradable(t, "2.19", 3)
	r.Cluster().Create(search.Index{Name: "pinned", Replicas: 1, Require: "opensearch-1"})
	r.Settle()
	r.begin()
	r.resume()
	assert.Regexp(t, "^blocked: .*opensearch-1 has the only started copy of a shard of pinned", r.Leader().Status())
	assert.Equal(t, "2.19.1 2.19.1 3.5.0", r.versions())
	r.action(r.Leader(), "resume-upgrade", map[string]any{"force": true})
	r.pace()
	assert.Equal(t, "3.5.0 3.5.0 3.5.0", r.versions())
}

func TestReplicaThatCannotGoToAnOldNodeDoesNotStallTheUpgrade(t *testing.T) {
	r := upgradable(t, "2.19", 3)
	r.begin()
	r.Cluster().Create(search.Index{Name: "late", Shards: 3, Replicas: 1})
	r.Settle()
	require.Equal(t, "yellow", r.Cluster().Health().Status)
	r.resume()
	r.requireDone()
}

func TestScalingDownDuringThePause(t *testing.T) {
	r := upgradable(t, "2.19", 4)
	r.begin()
	r.Cluster().Delete("events")
	r.AnyDeparture = true
	r.Scale(3)
	r.Settle()
	r.pace()
	r.assertStatus(pausedStatus)
	assert.Equal(t, "2.19.1 2.19.1 2.19.1", r.versions(), "no other node goes past the point of no return")
	assert.Len(t, r.kube.claims, 4, "a leader of the old release would not see a change to Retain")
	r.resume()
	r.requireDone()
	assert.Len(t, r.kube.claims, 3)
}

func TestRemovingTheOnlyNewPodAndRefreshingBackGivesUpAnUpgrade(t *testing.T) {
	t.Parallel()
	r := upgradable(t, "3.5", 3)
	r.refresh("2.19")
	r.Settle()
	r.Scale(2)
	r.Run(time.Minute)
	r.Jump(drainPatience)
	r.Settle()
	require.Equal(t, "3.5.0 3.5.0", r.versions())
	r.refresh("3.5")
	r.Settle()
	r.Settle()
	r.requireDone()
}

func TestUpgradeLeavesThePodOfASuspendedUnitAlone(t *testing.T) {
	t.Parallel()
	r := upgradable(t, "2.19", 3)
	r.begin()
	r.configure("suspend", "1")
	r.resume()
	assert.Equal(t, 2, r.partition(), "an offline tool may be running in it")
	assert.Regexp(t, "^waiting: .*to refresh opensearch-1: it is suspended", r.Leader().Status())

	r.action(r.Leader(), "resume-upgrade", map[string]any{"force": true})
	r.Settle()
	assert.Equal(t, "2.19.1 down 3.5.0", r.versions())
	assert.Regexp(t, "^waiting: .*opensearch-1 is suspended", r.Leader().Status())
	r.Config("suspend", "")
	r.pace()
	r.requireDone()
}

func TestRollGivesWayToAnUpgrade(t *testing.T) {
	r := upgradable(t, "2.19", 3)
	r.Config("settings", staticKey+": 8")
	r.until("pebble restart opensearch")
	assert.Contains(t, r.refused(r.Leader(), "pre-upgrade-check"), "a rolling restart is in progress")
	r.refresh("3.5")
	r.pace()
	r.assertStatus(pausedStatus)
	r.resume()
	r.requireDone()
	r.assertEffective(staticKey, "8")
	assert.Len(t, r.restarted(), 1)
}

func TestUpgradeOfTwoNodesOutlastsTheLossOfQuorum(t *testing.T) {
	r := upgradable(t, "2.19", 2)
	r.Elect(r.Unit(1))
	r.begin()
	r.Config("settings", dynamicKey+": 7")
	r.Unit(0).Held = true
	r.resume()
	assert.Regexp(t, "waiting for opensearch-0 to come back", r.action(r.Leader(), "status-detail", nil)["components"])
	r.Unit(0).Held = false
	r.pace()
	r.requireDone()
	r.assertEffective(dynamicKey, "7")
}

func TestAllocationGoesBackUpIfANewPodStaysAway(t *testing.T) {
	r := upgradable(t, "2.19", 3)
	r.Cluster().Persistent[cluster.AllocationKey] = setting.Text("all")
	r.Unit(2).Held = true
	r.refresh("3.5")
	r.Run(time.Minute)
	r.assertAllocation("primaries")
	r.Run(cluster.MaxHold + time.Minute)
	r.assertAllocation("all")
	assert.Equal(t, "green", r.Cluster().Health().Status)
	assert.Equal(t, "2.19.1 2.19.1 down", r.versions())
}

func TestUpgradeSurvivesFaultsAndNewLeaders(t *testing.T) {
	for seed := range fromEnv(t, "UPGRADE_SEEDS", 6) {
		t.Run(fmt.Sprint("seed ", seed+1), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 3))
			r := newUpgradeRig(t, seed+1).start("2.19", model.DeployOptions{Units: 3}, "settings", knnKey+": true")
			if seed%2 == 0 {
				r.action(r.Leader(), "pre-upgrade-check", nil)
			}
			faults := randomFaults(random, 20)
			r.Inject = faults
			r.refresh("3.5")
			r.pace()
			r.Inject = nil
			r.pace()
			r.assertStatus(pausedStatus)
			r.Config("settings", knnKey+": true\n"+dynamicKey+": 7")
			r.action(r.Leader(), "resume-upgrade", nil)
			r.Inject = faults
			for range 4 {
				end := r.Now().Add(time.Duration(random.IntN(20)) * time.Second)
				r.Until("the next election", func() bool {
					require.LessOrEqual(t, strings.Count(r.versions(), "down"), 1)
					return !r.Now().Before(end)
				})
				r.Elect(r.Unit(random.IntN(3)))
			}
			r.pace()
			r.Inject = nil
			r.pace()
			r.requireDone()
			r.assertEffective(dynamicKey, "7")
		})
	}
}
