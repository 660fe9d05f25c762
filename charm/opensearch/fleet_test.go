package opensearch

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/peer"
	"opensearch-charm/internal/testbench/model"
)

func TestFleetFormsInAnyOrderOfRelating(t *testing.T) {
	for _, order := range [][]int{{0, 1, 2}, {0, 2, 1}, {1, 0, 2}, {1, 2, 0}, {2, 0, 1}, {2, 1, 0}} {
		t.Run(fmt.Sprint(order), func(t *testing.T) {
			f := newFleet(t)
			f.add("main", 1, managerRole, "cluster_name", "fleet")
			f.add("failover", 1, managerRole)
			f.add("data", 1, "data.hot")
			for _, i := range order {
				f.relate(fleetLinks[i][0], fleetLinks[i][1])
				f.settle()
			}
			f.requireActive()
			f.assertStarts(1, 1, 1)
			f.assertEffective("cluster.name", "fleet")
			assert.Equal(t, []string{"main"}, mainsOf(f.Rig))
			assert.Len(t, f.Search.Clusters, 1)
		})
	}
}

func TestFleetSaysWhatEachApplicationLacks(t *testing.T) {
	f := newFleet(t)
	f.add("main", 1, managerRole)
	f.add("failover", 2, managerRole)
	f.add("data", 1, dataRole, "init_hold", "false")
	f.settle()
	f.assertLeader("main", "^blocked.*the cluster has no data node")
	f.assertLeader("data", "^blocked.*no node could be elected: add cluster_manager to roles, or integrate peer-cluster")
	for _, u := range f.UnitsOf("failover") {
		assert.Regexp(t, "^blocked.*init_hold is set", u.Status())
	}
	f.assertStarts(1, 0, 0, 0)

	f.relate("main", "failover")
	f.settle()
	f.assertLeader("failover", "^blocked.*the cluster has no data node")
	f.relate("main", "data")
	f.settle()
	f.requireActive()
}

func TestFleetRefusesAnotherClusterName(t *testing.T) {
	f := newFleet(t)
	f.add("main", 1, "", "cluster_name", "fleet")
	f.add("data", 1, dataRole, "cluster_name", "other")
	f.relate("main", "data")
	f.settle()
	for _, app := range []string{"main", "data"} {
		f.assertLeader(app, `^blocked.*data has cluster_name "other", but the cluster is "fleet"`)
	}
	f.assertStarts(1, 0)
	f.set("data", "cluster_name", "")
	f.requireActive()

	// One that has joined keeps serving, and keeps following.
	f.ConfigOf("data", "cluster_name", "other")
	f.set("main", "settings", staticKey+": 5")
	f.assertLeader("data", "^blocked.*cluster_name")
	f.assertEffective(staticKey, "5")
	f.set("data", "cluster_name", "fleet")
	f.requireActive()
}

func TestFleetMemberStartsOnlyWithValidOptions(t *testing.T) {
	for option, values := range map[string][2]string{"certificate_lifetime": {"long", "30d"}, "profile": {"fast", "testing"}} {
		t.Run(option, func(t *testing.T) {
			f := newFleet(t)
			f.add("main", 1, "")
			f.add("data", 1, dataRole, option, values[0])
			f.relate("main", "data")
			f.settle()
			f.assertLeader("data", "^blocked.*"+option)
			f.assertStarts(1, 0)
			f.set("data", option, values[1])
			f.requireActive()
			f.assertStarts(1, 1)
		})
	}
}

func TestFleetRefusesASecondMain(t *testing.T) {
	for _, pair := range [][2]string{{"main", "main2"}, {"main2", "main"}} {
		t.Run(pair[0]+" orchestrates", func(t *testing.T) {
			f := newFleet(t)
			f.AnyClusters = true
			f.add("main", 1, "")
			f.add("main2", 1, "")
			f.relate(pair[0], pair[1])
			f.settle()
			f.assertLeader(pair[0], "^blocked.*"+pair[1]+" is a second main")
			f.assertLeader(pair[1], "^blocked.*"+pair[1]+" is a main itself")
			for _, secret := range f.Model.Secrets() {
				assert.Empty(t, secret.Grants)
			}
			f.unrelate(pair[0], pair[1])
			f.settle()
			f.assertStatus("^active$")
			f.assertStarts(1, 1)
		})
	}
}

func TestFleetMemberOfTwoMainsFollowsOne(t *testing.T) {
	for name, between := range map[string]func(fleetRig){"at once": func(fleetRig) {}, "in turn": fleetRig.settle} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t)
			f.AnyClusters = true
			f.add("main", 1, "")
			f.add("main2", 1, "")
			f.settle()
			f.add("data", 1, dataRole)
			f.relate("main", "data")
			between(f)
			f.relate("main2", "data")
			f.settle()
			f.assertLeader("main2", "^blocked.*data is a member of another cluster")
			f.assertLeader("data", "^blocked.*data is a member of another cluster")
			f.set("main", "settings", staticKey+": 5")
			assert.Equal(t, "5", f.UnitOf("data", 0).Node.Effective(staticKey))
			f.unrelate("main2", "data")
			f.settle()
			f.assertStatus("^active$")
		})
	}
}

func TestFleetMemberRefusesOrdersOfANewerFormat(t *testing.T) {
	f := newFleet(t).usual(1)
	id := f.Model.RelationIDs("failover", memberEndpoint)[0]
	// With its container down, the main does not write its orders again.
	f.hold("main", true)
	f.Run(time.Minute)
	f.tool(f.LeaderOf("main"), "relation-set", "--app", "-r", strconv.Itoa(id), peer.Key+`={"version":2,"data":0}`)
	f.Run(time.Minute)
	f.assertLeader("failover", "^blocked.*cannot read the data of main")
	f.hold("main", false)
	f.settle()
	f.requireActive()
}

func TestFleetPluginsAndSecretsReachALateMember(t *testing.T) {
	f := newFleet(t)
	f.Canary("canary-")
	f.add("main", 1, "", "plugin_opensearch_knn", "false", "settings", staticKey+": 5\n"+dynamicKey+": 7")
	f.giveKeys("main", "keys", s3Keys("canary-1"))
	f.Effects = nil
	f.join("data", 2, dataRole, "main")
	f.requireActive()
	f.assertEffective(staticKey, "5")
	f.assertEffective(dynamicKey, "7")
	f.assertSecret(secretKey, "canary-1")
	assert.NotContains(t, f.UnitOf("data", 1).Node.Plugins, "opensearch-knn")

	f.updateSecret(s3Keys("canary-2"))
	f.assertSecret(secretKey, "canary-2")
	f.set("main", "secure_settings", "")
	f.assertSecret(secretKey, "")
	f.requireActive()
	assert.Empty(t, f.restarted())
}

// The fake has no snapshots, so this follows the keys only.
func TestFleetS3KeysRotateWithNoRestart(t *testing.T) {
	const key = "s3.client.default.secret_key"
	f := newFleet(t).usual(1)
	f.Canary("canary-")
	s3 := f.relateS3("main", "canary-1")
	f.Settle()
	f.add("late", 1, dataRole)
	f.relate("main", "late")
	f.Settle()
	f.assertSecret(key, "canary-1")
	s3.publish("secret-key", "canary-2")
	f.settle()
	f.assertSecret(key, "canary-2")
	f.Must(f.Model.RemoveApplication(s3.app))
	f.settle()
	f.assertSecret(key, "")
	f.requireActive()
	assert.Empty(t, f.restarted())
}

func TestFleetMemberRefusesWhatIsTheMains(t *testing.T) {
	f := newFleet(t).usual(1)
	for option, value := range map[string]string{
		"plugins": "knn: false", "settings": staticKey + ": 5", "plugin_opensearch_knn": "false",
		claimPolicyOption: string(retain), "backup_schedule": "@daily",
	} {
		f.set("data", option, value)
		for _, u := range f.UnitsOf("data") {
			assert.Regexp(t, "^blocked.*"+option+" .*set it on the main application main", u.Status())
		}
		f.Must(f.Model.SetConfig("data", nil, option))
	}
	f.giveKeys("data", "keys", s3Keys("one"))
	f.assertLeader("data", "^blocked.*secure_settings .*set it on the main application main")
	f.assertSecret(secretKey, "")
	f.ConfigOf("data", "secure_settings", "")

	s3 := f.relateS3("data", "one")
	f.settle()
	f.assertLeader("data", "^blocked.*s3-credentials.*integrate the main application main instead")
	f.Must(f.Model.RemoveApplication(s3.app))
	f.settle()

	for _, name := range []string{"set-password", "plan", "list-plugins", "create-backup", "list-backups"} {
		task := f.Action(f.LeaderOf("data"), name, nil)
		assert.Equal(t, model.TaskFailed, task.Status, name)
		assert.Contains(t, task.Message, "use juju run main/leader "+name)
	}
	f.settle()
	f.requireActive()
	assert.Empty(t, f.effects(" api "))
	assert.Empty(t, f.restarted())
}

func TestFleetSharesTheAdminPassword(t *testing.T) {
	f := newFleet(t).usual(1)
	f.action(f.LeaderOf("main"), "set-password", map[string]any{"password": "a new password"})
	f.settle()
	assert.Equal(t, "a new password", f.action(f.UnitOf("data", 1), "get-password", nil)["password"])
	f.remove("main")
	f.settle()
	assert.True(t, f.Cluster().Login("admin", "a new password"))
}

// The rig fails a test in which a node restarts while another is down.
func TestFleetRollsOneNodeAtATimeWithTheManagerLast(t *testing.T) {
	for _, manager := range []string{"main", "failover"} {
		t.Run(manager, func(t *testing.T) {
			f := newFleet(t).usual(2)
			f.Cluster().Manager = f.UnitOf(manager, 0).Node
			f.set("main", "settings", staticKey+": 5")
			f.assertRolled()
			f.assertStarts(2, 2, 2, 2, 2)
			assert.Equal(t, manager+"/0", f.restarted()[4])
		})
	}
}

func TestFleetBadStaticSettingTakesDownOneNodeInAll(t *testing.T) {
	f := newFleet(t).usual(2)
	failures := func() (count int) {
		for _, u := range f.Units() {
			count += min(u.Failures, 1)
		}
		return count
	}
	f.set("main", "settings", "http.max_content_length: much")
	f.assertStatus("^blocked.*the last good configuration is back")
	assert.Len(t, slices.Compact(f.restarted()), 1)
	assert.Equal(t, 1, failures())

	// Nor does a later member try it, or one whose heap changes.
	f.join("late", 1, dataRole, "main")
	assert.Equal(t, 1, f.UnitOf("late", 0).Starts)
	f.set("late", "heap_size", "512m")
	assert.EqualValues(t, 512, f.UnitOf("late", 0).Node.HeapMiB)
	assert.Equal(t, 1, failures())

	f.set("main", "settings", "")
	f.requireActive()
}

func TestFleetMemberRollsItself(t *testing.T) {
	f := newFleet(t).usual(1)
	f.set("data", "heap_size", "512m")
	assert.ElementsMatch(t, []string{"data/0", "data/1"}, f.restarted())
	assert.EqualValues(t, 512, f.UnitOf("data", 1).Node.HeapMiB)

	f.Must(f.Model.Scale("failover", 3))
	f.settle()
	f.Effects, f.AnyRestart, f.Cluster().Manager = nil, true, f.UnitOf("failover", 0).Node
	f.action(f.LeaderOf("failover"), "restart", nil)
	f.settle()
	assert.Equal(t, []string{"failover/2", "failover/1", "failover/0"}, f.restarted())

	f.Effects = nil
	f.action(f.LeaderOf("main"), "restart", nil)
	f.settle()
	assert.ElementsMatch(t, []string{"main/0", "failover/0", "failover/1", "failover/2", "data/0", "data/1"}, f.restarted())
	f.requireActive()
}

func TestFleetProductionProfileCountsEveryApplication(t *testing.T) {
	f := newFleet(t)
	f.add("main", 2, managerRole, "profile", "production")
	f.add("failover", 1, managerRole, "profile", "production")
	f.add("data", 2, dataRole, "profile", "production")
	f.relate("main", "failover", "data")
	f.settle()
	f.assertStatus("^blocked.*production needs 3 cluster managers and 3 data nodes, and the cluster has 3 and 2")
	f.assertStarts(0, 0, 0, 0, 0)

	f.Must(f.Model.Scale("data", 3))
	f.settle()
	f.requireActive()
	f.assertStarts(1, 1, 1, 1, 1, 1)
	for _, u := range f.Units() {
		require.EqualValues(t, 8<<10, u.Node.HeapMiB, u.Name)
	}
}

// Applications are refreshed one at a time, so each reads what another release wrote.
func TestFleetWireFormats(t *testing.T) {
	f := newFleet(t)
	f.add("main", 1, managerRole, "cluster_name", "golden", "settings", staticKey+": 5")
	f.add("failover", 1, "cluster_manager,data.hot")
	id := relateApps(f.Rig, "main", "failover")
	f.giveKeys("main", "keys", s3Keys("one"))
	f.requireActive()
	random := regexp.MustCompile(`"(model|uuid|deployment|build|revision|secret|secure_settings|trust)": "[^"]+"`)
	for name, app := range map[string]string{"orders": "main", "application": "failover"} {
		bag := f.Model.Bag(id, app)
		require.Len(t, bag, 1)
		var text bytes.Buffer
		require.NoError(t, json.Indent(&text, []byte(bag[peer.Key]), "", "  "))
		written := random.ReplaceAllString(text.String(), `"$1": "..."`) + "\n"
		golden := filepath.Join("testdata", "wire", name+".json")
		if *update {
			require.NoError(t, os.WriteFile(golden, []byte(written), 0o600))
		}
		wanted, err := os.ReadFile(golden)
		require.NoError(t, err)
		assert.JSONEq(t, string(wanted), written, "if the change is meant, run the test with -update")
	}
}
