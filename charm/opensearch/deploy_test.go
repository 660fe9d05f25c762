package opensearch

import (
	"fmt"
	"slices"
	"strings"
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

func TestDeployStartsEachNodeOnce(t *testing.T) {
	for _, image := range []string{"2.19", "3.5"} {
		for _, units := range []int{1, 3} {
			t.Run(fmt.Sprint(image, " x ", units), func(t *testing.T) {
				r := newRig(t)
				r.Deploy(image, model.DeployOptions{Units: units})
				r.Until("a node is up", func() bool { return len(r.Search.Nodes()) > 0 })
				r.assertStarts(slices.Repeat([]int{1}, units)...)
				r.settle()
				r.requireActive()
				r.assertStarts(slices.Repeat([]int{1}, units)...)
				assert.Len(t, r.Search.Clusters, 1)
				assert.Equal(t, "green", r.Cluster().Health().Status)
				for _, u := range r.Units() {
					assert.Equal(t, []string{"9200/tcp"}, r.Model.Unit(u.Name).Ports)
					assert.NotContains(t, u.File("opensearch.yml"), "initial_cluster_manager_nodes")
				}
			})
		}
	}
}

func TestAnActiveClusterRunsNoHooks(t *testing.T) {
	r := deployed(t, "3.5", 3)
	hooks := r.Hooks
	r.Run(30 * time.Minute)
	assert.Equal(t, hooks, r.Hooks)
}

func TestVersionIsTheDefaultUntilTheContainerAnswers(t *testing.T) {
	r := newRig(t)
	version := func() string { return r.Model.Snapshot().Applications[0].Version }
	r.Unit(0).Held = true
	r.Deploy("2.19", model.DeployOptions{})
	r.settle()
	assert.Equal(t, strings.TrimSpace(string(charmFiles()["workload_version"].Data)), version())
	r.assertStatus("^waiting: .*waiting for the container")

	r.Unit(0).Held = false
	r.until("push " + node.ImageFile)
	assert.Equal(t, "2.19.1", version())
	assert.Nil(t, r.Unit(0).Node)
	r.settle()
	r.requireActive()
}

func TestHeap(t *testing.T) {
	for name, test := range map[string]struct {
		memory int64
		config map[string]string
		mib    int64
	}{
		"testing stops at 1 GiB":           {memory: 8 << 30, mib: 1024},
		"testing halves a small container": {memory: 1 << 30, mib: 512},
		"production takes half":            {memory: 12 << 30, config: map[string]string{"profile": "production"}, mib: 6 << 10},
		"no limit means the machine":       {config: map[string]string{"profile": "production"}, mib: 8 << 10},
		"heap_size wins":                   {memory: 8 << 30, config: map[string]string{"heap_size": "3g"}, mib: 3 << 10},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.Deploy("3.5", model.DeployOptions{Units: 3, Memory: test.memory, Config: test.config})
			r.settle()
			r.requireActive()
			for _, u := range r.Units() {
				assert.Equal(t, test.mib, u.Node.HeapMiB)
			}
		})
	}
}

func TestBadOptionKeepsTheLastGoodValueAndClearsByItself(t *testing.T) {
	r := deployed(t, "3.5", 2)
	for _, test := range []struct{ option, value, status string }{
		{"heap_size", "lots", "is not a size"},
		{"heap_size", "15g", "over 80%"},
		{"profile", "fast", "is no profile"},
		{"profile", "production", "needs 3 cluster managers"},
		{"roles", "data,chef", `"chef" is no role`},
		{"roles", "cluster_manager", "no node would be left to hold the shards"},
		{"roles", "data", "no node could be elected"},
		{"cluster_name", "other", "fixed as"},
		{"certificate_lifetime", "1s", "is not a time"},
		{"settings", "a: [", "line"},
		{"settings", "node.name: mine", "node.name"},
		{"plugins", "nonesuch: true", "nonesuch"},
	} {
		r.configure(test.option, test.value)
		r.assertStatus("^blocked: .*" + test.status)
		r.Must(r.Model.SetConfig(sim.App, nil, test.option))
		r.settle()
		r.requireActive()
	}
	r.assertStarts(1, 1)
	assert.Empty(t, r.effects("opensearch.yml"))
}

func TestBadOptionAtDeployStartsNothing(t *testing.T) {
	r := newRig(t)
	r.Deploy("3.5", model.DeployOptions{Units: 3, Memory: 2 << 30, Config: map[string]string{"profile": "production"}})
	r.settle()
	r.assertStatus("^blocked: .*production needs 8 GiB")
	r.assertStarts(0, 0, 0)
	r.configure("profile", "testing")
	r.requireActive()
}

func TestRolesAndHeapRollTogether(t *testing.T) {
	r := deployed(t, "3.5", 3)
	r.configure("roles", "cluster_manager, data.hot", "heap_size", "512m")
	r.requireActive()
	r.assertEffective("node.roles", "[cluster_manager, data]")
	r.assertEffective("node.attr.temp", "hot")
	assert.EqualValues(t, 512, r.Unit(0).Node.HeapMiB)
	r.assertStarts(2, 2, 2)
}

func TestImages(t *testing.T) {
	secured := []string{search.Security}
	deploy := func(t *testing.T, image sim.Image) rig {
		t.Helper()
		r := newRig(t)
		r.Images["it"] = image
		r.Deploy("it", model.DeployOptions{})
		r.settle()
		return r
	}
	t.Run("a low max_map_count turns mmap off", func(t *testing.T) {
		r := deploy(t, sim.Image{Version: "3.5.0", Plugins: secured, MaxMapCount: 65530})
		r.requireActive()
		r.assertEffective("node.store.allow_mmap", "false")
	})
	t.Run("the rock takes over the volume of the other layout", func(t *testing.T) {
		r := deploy(t, sim.Image{Version: "3.5.0", Plugins: secured})
		r.assertEffective("node.store.allow_mmap", "true")
		cluster := r.Cluster()
		r.Images["rock"] = sim.Image{Version: "3.5.0", Plugins: secured, Rock: true}
		r.Must(r.Model.Refresh(sim.App, nil, map[string]string{"opensearch-image": "rock"}))
		r.settle()
		r.requireActive()
		assert.Same(t, cluster, r.Cluster())
		info, err := r.Unit(0).Pebble.Files.Stat("/etc/opensearch/opensearch.yml")
		require.NoError(t, err)
		assert.Equal(t, containers.Owner{UID: 584792, GID: 584792}, info.Owner)
	})
	t.Run("no security plugin blocks", func(t *testing.T) {
		r := deploy(t, sim.Image{Version: "3.5.0"})
		r.assertStatus("^blocked: .*no opensearch-security plugin")
		r.assertStarts(0)
	})
	t.Run("an old version blocks", func(t *testing.T) {
		r := deploy(t, sim.Image{Version: "2.11.0", Plugins: secured})
		r.assertStatus("^blocked: .*2.11.0 is not supported")
		r.assertStarts(0)
	})
}

func TestNodesComeBackByThemselves(t *testing.T) {
	for name, lose := range map[string]func(*sim.Unit){
		"process":     (*sim.Unit).KillProcess,
		"container":   (*sim.Unit).KillContainer,
		"deleted pod": (*sim.Unit).DeletePod,
		"lost pod":    (*sim.Unit).LosePod,
	} {
		t.Run(name, func(t *testing.T) {
			r := deployed(t, "3.5", 3)
			cluster := r.Cluster()
			cluster.Create(search.Index{Name: "logs", Shards: 3})
			r.Settle()
			lose(r.Unit(0))
			r.settle()
			r.requireActive()
			r.assertStarts(2, 1, 1)
			for _, u := range r.Units() {
				lose(u)
			}
			r.settle()
			r.requireActive()
			r.assertStarts(3, 2, 2)
			assert.Equal(t, []*search.Cluster{cluster}, r.Search.Clusters)
			assert.Empty(t, r.effects(" api "), "a pod that restarts is never drained")
		})
	}
}

func TestFrozenNodeGivesAStatus(t *testing.T) {
	r := deployed(t, "3.5", 3)
	frozen := r.Leader()
	frozen.Node.Frozen = true
	r.configure("settings", dynamicKey+": 7")
	assert.Regexp(t, "^waiting: .*OpenSearch does not answer", frozen.Status())
	assert.Contains(t, r.Unit(1).Status(), "opensearch-0 is not in the cluster")
	assert.Equal(t, "7", r.Unit(1).Node.Effective(dynamicKey), "the leader works through another node")
	frozen.Node.Frozen = false
	r.settle()
	r.requireActive()
	r.assertStarts(1, 1, 1)
}

func TestFullDiskGivesAStatus(t *testing.T) {
	t.Run("a new volume", func(t *testing.T) {
		r := newRig(t)
		r.Unit(0).Data.Full = true
		r.Deploy("3.5", model.DeployOptions{})
		r.settle()
		r.assertStatus("no space left on device")
		r.assertStarts(0)
		r.Unit(0).Data.Full = false
		r.settle()
		r.requireActive()
	})
	t.Run("a volume in use does not keep its node down", func(t *testing.T) {
		r := deployed(t, "3.5", 1)
		r.Unit(0).Data.Full = true
		r.Config("settings", staticKey+": 5")
		r.Settle()
		r.Unit(0).DeletePod()
		r.Settle()
		r.assertStatus("no space left on device")
		r.assertEffective(staticKey, "5")
		r.Unit(0).Data.Full = false
		r.settle()
		r.requireActive()
	})
	t.Run("the container's own", func(t *testing.T) {
		r := deployed(t, "3.5", 1)
		r.Unit(0).Pebble.Files.Full = true
		r.Config("settings", staticKey+": 5")
		r.Settle()
		r.assertStatus("no space left on device")
		r.assertStarts(1)
		r.Unit(0).Pebble.Files.Full = false
		r.settle()
		r.requireActive()
		r.assertEffective(staticKey, "5")
	})
}

func TestAPassThatCannotSetItsAlarmIsRepeated(t *testing.T) {
	for _, call := range []string{"pull " + node.ImageFile, "push " + node.WatchFile} {
		t.Run(call, func(t *testing.T) {
			r := deployed(t, "3.5", 1)
			r.Inject = func(made sim.Call) sim.Fault {
				switch made.What {
				case "commit":
					r.Inject = nil
				case call, "PUT /_cluster/settings":
					return sim.Fail
				}
				return sim.None
			}
			r.configure("settings", dynamicKey+": 7")
			r.requireActive()
			r.assertEffective(dynamicKey, "7")
		})
	}
}

func TestStatusDetailListsEveryComponent(t *testing.T) {
	r := deployed(t, "3.5", 1)
	r.configure("heap_size", "lots", "suspend", "9")
	results := r.action(r.Unit(0), "status-detail", nil)
	assert.Equal(t, "blocked", results["status"])
	for _, row := range []string{`config +blocked +heap_size`, `suspend +blocked +.*not "9"`, `node +active`, `knn +active`} {
		assert.Regexp(t, "(?m)^"+row, results["components"])
	}
}

func TestAStartThatPebbleRefusesIsNotLoggedAsOne(t *testing.T) {
	r := newRig(t)
	r.failing("start " + node.Service)
	r.Deploy("3.5", model.DeployOptions{})
	r.Run(time.Minute)
	assert.NotContains(t, r.log(), "starting OpenSearch")
	r.Inject = nil
	r.settle()
	r.requireActive()
	assert.Equal(t, 1, strings.Count(r.log(), "starting OpenSearch"))
}
