package model_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/testbench/model"
)

type hooks = map[string][]string

var recreated = []string{"stop", "upgrade-charm", "config-changed", "start"}

func TestDeployRunsHooksInTheDocumentedOrder(t *testing.T) {
	w := newWorld(t, 0)
	w.deploy("a", 2)
	assert.Equal(t, hooks{
		"a/0": {
			"install", "peers-relation-created", "leader-elected", "config-changed", "start",
			"data-storage-attached", "peers-relation-joined a/1", "peers-relation-changed a/1",
		},
		"a/1": {
			"install", "peers-relation-created", "leader-settings-changed", "config-changed", "start",
			"data-storage-attached", "peers-relation-joined a/0", "peers-relation-changed a/0",
		},
	}, w.settle())
	assert.Equal(t, "unknown", w.Unit("a/0").Workload.State)
	assert.Equal(t, "idle", w.Unit("a/0").Agent.State)
}

func TestTheSeedMovesPebbleReadyButNotBeforeInstall(t *testing.T) {
	early := map[bool]bool{}
	for seed := range uint64(20) {
		w := newWorld(t, seed)
		w.deploy("a", 1)
		w.ok(w.PebbleReady("a/0", "box"))
		ran := w.settle()["a/0"]
		assert.Equal(t, "install", ran[0])
		early[slices.Index(ran, "box-pebble-ready") < slices.Index(ran, "start")] = true
	}
	assert.Len(t, early, 2)
}

func TestConfigChangesMerge(t *testing.T) {
	w := started(t, 1)
	set := func(count string) { w.ok(w.SetConfig("a", map[string]string{"count": count})) }
	set("2")
	set("1")
	assert.Empty(t, w.settle(), "there and back")

	set("2")
	set("3")
	h := w.begin("a/0", "config-changed")
	assert.Equal(t, "3", w.tool(h, "config-get count"))
	set("4")
	assert.Equal(t, "3", w.tool(h, "config-get count"), "config is read once a hook")
	w.ok(h.Finish(0))
	assert.Equal(t, hooks{"a/0": {"config-changed"}}, w.settle())

	w.ok(w.Trust("a", true))
	assert.Equal(t, hooks{"a/0": {"config-changed"}}, w.settle())
}

func TestOwedHooksRunByPriority(t *testing.T) {
	w := started(t, 2)
	w.exec("a/0", "relation-set -r 0 k=v")
	w.ok(w.SetConfig("a", map[string]string{"count": "2"}))
	_, err := w.RunAction("a/1", "backup", map[string]any{"name": "x"})
	w.ok(err)
	w.ok(w.Notice("a/1", "box", "1", "example.com/a"))
	w.ok(w.Notice("a/1", "box", "1", "example.com/a"))
	w.ok(w.Elect("a/1"))
	w.now = w.now.Add(5 * time.Minute)
	assert.Equal(t, []string{
		"leader-elected", "box-pebble-custom-notice", "backup", "config-changed", "peers-relation-changed a/0", "update-status",
	}, w.settle()["a/1"])
}

func TestUpdateStatusFollowsTheInterval(t *testing.T) {
	w := started(t, 1)
	w.ok(w.SetModelConfig(map[string]string{"update-status-hook-interval": "1h"}))
	next, ok := w.NextTimer()
	require.True(t, ok)
	assert.Equal(t, w.now.Add(time.Hour), next)
	w.now = next.Add(-time.Second)
	assert.Empty(t, w.settle())
	w.now = next
	assert.Equal(t, hooks{"a/0": {"update-status"}}, w.settle())
}

func TestARecreatedPodKeepsItsUnitButNotItsAddress(t *testing.T) {
	w := started(t, 2)
	w.exec("a/0", "state-set k=v")
	before, err := w.Pod("a/0")
	w.ok(err)
	w.ok(w.Notice("a/0", "box", "1", "example.com/lost"))
	w.ok(w.DeletePod("a/0"))
	assert.Equal(t, hooks{"a/0": recreated}, w.settle())

	after, err := w.Pod("a/0")
	w.ok(err)
	assert.NotEqual(t, before.Address, after.Address)
	assert.Equal(t, "a-0.a-endpoints.local.svc.cluster.local", after.FQDN)
	assert.Equal(t, before.Volumes, after.Volumes)
	assert.Equal(t, map[string]string{"k": "v"}, w.UnitState("a/0"))
	assert.Equal(t, "a/0", w.Leader("a"))
}

func TestALostPodFailsItsHook(t *testing.T) {
	w := started(t, 1)
	w.ok(w.Trust("a", true))
	h := w.begin("a/0", "config-changed")
	w.tool(h, "state-set k=v")
	w.ok(w.PodGone("a/0"))
	assert.Equal(t, "error", w.Unit("a/0").Workload.State)
	w.refused(h, "is-leader", 1, "bad request")
	assert.Error(t, h.Finish(0))
	assert.Empty(t, w.UnitState("a/0"))
	assert.Equal(t, hooks{"a/0": {"config-changed", "upgrade-charm", "config-changed", "start"}}, w.settle())
}

func TestARestartedAgentReplaysPebble(t *testing.T) {
	w := started(t, 1)
	w.ok(w.PebbleReady("a/0", "box"))
	w.ok(w.CheckFailed("a/0", "box", "up"))
	w.settle()
	w.ok(w.RestartAgent("a/0"))
	assert.ElementsMatch(t, []string{"start", "box-pebble-ready", "box-pebble-check-failed"}, w.settle()["a/0"])
}

func TestRefreshRollsFromTheTopBehindReadinessAndPartition(t *testing.T) {
	w := started(t, 3)
	w.ok(w.SetPartition("a", 1))
	w.ok(w.Refresh("a", nil, map[string]string{"image": "new"}))
	w.ok(w.begin("a/2", "stop").Finish(0))
	w.ok(w.PodGone("a/2"))
	w.ok(w.SetReady("a/2", false))
	assert.Equal(t, hooks{"a/2": recreated[1:]}, w.settle())

	w.ok(w.SetReady("a/2", true))
	assert.Equal(t, hooks{"a/1": recreated}, w.settle())

	w.ok(w.DeletePod("a/0"))
	assert.Equal(t, hooks{"a/0": {"stop"}}, w.settle())
	assert.Empty(t, w.Pods()[0].Resources["image"], "a pod below the partition comes back as it was")
	assert.False(t, w.Pods()[0].Ready)
	w.ok(w.SetPartition("a", 0))
	assert.Equal(t, hooks{"a/0": recreated[1:]}, w.settle())
	assert.Equal(t, "new", w.Pods()[0].Resources["image"])
}

func TestScaleDownTakesTheHighestUnitsTogether(t *testing.T) {
	w := related(t, 3)
	w.ok(w.Scale("a", 1))
	slow := w.begin("a/2", "data-storage-detaching")
	assert.Regexp(t, `"a/0":\{"status":"unknown".*"a/1":\{"status":"dying".*"a/2":\{"status":"dying"`, w.tool(slow, "goal-state --format=json"))
	w.ok(w.SetConfig("a", map[string]string{"count": "2"}))
	w.ok(w.Scale("a", 2))

	ran := w.settle()
	assert.Equal(t, []string{"config-changed", "peers-relation-departed a/1", "peers-relation-departed a/2"}, ran["a/0"])
	assert.Equal(t, []string{
		"data-storage-detaching", "peers-relation-departed a/0", "peers-relation-departed a/2",
		"feed-relation-departed b/0", "feed-relation-broken", "stop", "remove",
	}, ran["a/1"])
	assert.Equal(t, "dead", w.Unit("a/1").Life)
	assert.False(t, w.Pods()[1].Terminating, "no pod goes while a unit is dying")

	w.ok(slow.Finish(0))
	assert.Equal(t, "install", w.settle()["a/1"][0], "the second request waited for the first")
	assert.Equal(t, []string{"a/0", "a/1"}, w.Units("a"))
}

func TestScaleToZeroKeepsWhatIsTheApplications(t *testing.T) {
	w := started(t, 1)
	w.exec("a/0", "state-set k=v", "relation-set -r 0 --app k=v", "relation-set -r 0 k=v",
		"secret-add --label shared key=v", "secret-add --owner unit --label own key=v")
	volumes := w.Pods()[0].Volumes
	w.ok(w.Scale("a", 0))
	w.settle()
	assert.Empty(t, w.Pods())
	assert.Empty(t, w.Leader("a"))

	w.ok(w.Scale("a", 1))
	assert.Contains(t, w.settle()["a/0"], "leader-elected")
	assert.Equal(t, volumes, w.Pods()[0].Volumes)
	assert.Empty(t, w.UnitState("a/0"))
	assert.Equal(t, "v", w.Bag(0, "a")["k"])
	assert.NotContains(t, w.Bag(0, "a/0"), "k")
	require.Len(t, w.Secrets(), 1)
	assert.Equal(t, "shared", w.Secrets()[0].Label)
}

func TestARemovedApplicationLeavesNothing(t *testing.T) {
	w := related(t, 2)
	w.exec("a/0", "secret-add key=v")
	claim := w.Pods()[0].Volumes[0].Claim
	assert.Regexp(t, `^a-data-[0-9a-f]{8}-a-0$`, claim)
	w.ok(w.RemoveApplication("a"))
	assert.ErrorContains(t, w.Scale("a", 3), "being removed")
	assert.Equal(t, []string{"source-relation-departed a/0", "source-relation-departed a/1", "source-relation-broken"}, w.settle()["b/0"])
	assert.Len(t, w.Snapshot().Applications, 1)
	assert.Len(t, w.Snapshot().Relations, 1)
	assert.Empty(t, w.Secrets())

	w.deploy("a", 1)
	assert.NotEqual(t, claim, w.Pods()[0].Volumes[0].Claim)
}

func TestHandoverWaitsForTheLeadersHook(t *testing.T) {
	w := started(t, 2)
	h := w.open("a/0")
	w.ok(w.Handover("a/1", time.Minute))
	w.owesNothing("a/1")
	w.ok(h.Finish(0))
	assert.Equal(t, hooks{"a/1": {"leader-elected"}}, w.settle())

	w.open("a/1")
	w.ok(w.Handover("a/0", time.Minute))
	w.now = w.now.Add(time.Minute)
	w.begin("a/0", "leader-elected")
}

func TestEnvironmentDescribesTheEvent(t *testing.T) {
	w := related(t, 1)
	for _, c := range []struct {
		event model.Event
		want  map[string]string
	}{
		{model.Event{Kind: model.Install}, map[string]string{
			"JUJU_DISPATCH_PATH": "hooks/install", "JUJU_UNIT_NAME": "a/0", "JUJU_CHARM_DIR": "/var/lib/juju/agents/unit-a-0/charm",
		}},
		{model.Event{Kind: model.RelationChanged, Endpoint: "feed", Relation: 2, RemoteApp: "b"}, map[string]string{
			"JUJU_HOOK_NAME": "feed-relation-changed", "JUJU_RELATION_ID": "feed:2", "JUJU_REMOTE_APP": "b", "JUJU_REMOTE_UNIT": "",
		}},
		{model.Event{Kind: model.StorageAttached, Storage: "data/0"}, map[string]string{
			"JUJU_DISPATCH_PATH": "hooks/data-storage-attached", "JUJU_STORAGE_ID": "data/0", "JUJU_STORAGE_LOCATION": "/data",
		}},
		{model.Event{Kind: model.PebbleCustomNotice, Container: "box", NoticeID: "4", NoticeKey: "a.b/c"}, map[string]string{
			"JUJU_WORKLOAD_NAME": "box", "JUJU_NOTICE_ID": "4", "JUJU_NOTICE_TYPE": "custom", "JUJU_NOTICE_KEY": "a.b/c",
		}},
		{model.Event{Kind: model.SecretRemove, Secret: "secret:x", SecretRevision: 2}, map[string]string{
			"JUJU_SECRET_ID": "secret:x", "JUJU_SECRET_LABEL": "", "JUJU_SECRET_REVISION": "2",
		}},
	} {
		h, err := w.Force("a/0", c.event)
		w.ok(err)
		assert.Subset(t, h.Env(), c.want)
		assert.NotContains(t, h.Env(), "HOME")
		w.ok(h.Finish(0))
	}
	assert.NotContains(t, w.open("a/0").Env(), "JUJU_DISPATCH_PATH")
}

func TestAPodOfTheOldCharmKeepsItsConfig(t *testing.T) {
	w := started(t, 2)
	set := func(count string) { w.ok(w.SetConfig("a", map[string]string{"count": count})) }
	w.ok(w.SetPartition("a", 1))
	w.ok(w.Refresh("a", nil, map[string]string{"image": "new"}))
	set("2")
	assert.Equal(t, []string{"config-changed"}, w.settle()["a/0"], "a new image alone leaves the config shared")

	next, err := model.ReadCharm(charmFiles(metadata, "options: {count: {type: int}, added: {default: x}}", actions))
	w.ok(err)
	w.ok(w.Refresh("a", next, nil))
	set("3")
	assert.Equal(t, hooks{"a/1": recreated}, w.settle())
	assert.Equal(t, "count: 2\nratio: 1\ntext: hello", w.exec("a/0", "config-get"))
	assert.Equal(t, "added: x\ncount: 3", w.exec("a/1", "config-get"))

	w.ok(w.SetPartition("a", 0))
	w.settle()
	assert.Equal(t, "3", w.exec("a/0", "config-get count"))
}
