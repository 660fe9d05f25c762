package opensearch

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/containers"
	"opensearch-charm/internal/node"
	"opensearch-charm/internal/peer"
	"opensearch-charm/internal/setting"
	"opensearch-charm/internal/stored"
	"opensearch-charm/internal/testbench/fake/search"
	"opensearch-charm/internal/testbench/model"
	"opensearch-charm/internal/testbench/sim"
)

const deafening = "http.max_header_size: 64b"

func TestANodeThatStartsButDoesNotServeGoesBack(t *testing.T) {
	for _, units := range []int{1, 3} {
		r := deployed(t, "3.5", units)
		r.Config("settings", deafening)
		r.Run(5 * time.Minute)
		r.settle()
		r.assertStatus("^blocked: .*did not serve with the change.*http.max_header_size")
		r.assertEffective("http.max_header_size", "16384b")
		assert.Len(t, r.restarted(), 2, "one node tries, and goes back")

		r.configure("settings", "")
		r.requireActive()
	}
}

func TestACorrectionReachesANodeThatCannotBeAsked(t *testing.T) {
	r := deployed(t, "3.5", 1)
	r.Config("settings", deafening)
	r.Until("it refuses requests", func() bool { return r.Unit(0).Node != nil && r.Unit(0).Node.RefusesRequests() })
	r.Config("settings", "")
	r.Run(3 * time.Minute)
	r.settle()
	r.requireActive()
}

func TestADeploymentThatCannotBeAskedGoesBack(t *testing.T) {
	r := newRig(t)
	r.Deploy("3.5", model.DeployOptions{Units: 3, Config: map[string]string{"settings": deafening}})
	r.Run(5 * time.Minute)
	r.settle()
	r.assertStatus("^blocked: .*http.max_header_size")
	require.Len(t, r.Cluster().Members, 3)
}

func TestMembersThatCannotBeAskedAreRepairedInTurn(t *testing.T) {
	for _, seed := range []uint64{273, 4484, 8936, 9473, 12923, 15594} {
		faults, _ := randomPlot(seed).play()
		assert.Empty(t, faults, seed)
	}
}

func TestALiveValueThatAFileCannotHoldStopsNoBoot(t *testing.T) {
	const mark = "cluster.routing.allocation.disk.watermark."
	r := deployed(t, "3.5", 1)
	r.Cluster().Persistent[mark+"high"], r.Cluster().Persistent[mark+"flood_stage"] = setting.Text("97%"), setting.Text("99%")
	r.configure("settings", mark+"low: 95%")
	r.Unit(0).LosePod()
	r.settle()
	r.requireActive()
	r.assertEffective(mark+"low", "95%")
}

func TestABlockOnNewIndicesWaitsForTheSecurityIndex(t *testing.T) {
	r := newRig(t)
	r.Deploy("3.5", model.DeployOptions{Units: 2, Config: map[string]string{"settings": "cluster.blocks.create_index: true"}})
	r.settle()
	r.assertStatus("^active: .*new indices are refused")
	r.assertEffective("cluster.blocks.create_index", "true")
	r.assertStarts(1, 1)
}

func TestACorruptVolumeIsBlamedOnNoInput(t *testing.T) {
	r := deployed(t, "3.5", 1)
	r.configure("secure_settings", r.addSecret(s3Keys("one")), "settings", dynamicKey+": 7")
	u, file := r.Unit(0), node.DataDir+"/nodes/0/node.id"
	id, err := u.Pebble.Files.Read(file)
	r.Must(err)
	r.Must(u.Pebble.Files.Write(file, []byte(search.Corrupt), u.Machine.User, 0o640))
	u.KillProcess()
	for range 30 {
		r.Run(10 * time.Second)
		assert.NotRegexp(t, "left out|correct it", u.Status())
	}
	r.assertStatus(`^blocked: \(node\) OpenSearch cannot start: codec footer mismatch[^;]*$`)

	r.Must(u.Pebble.Files.Write(file, id, u.Machine.User, 0o640))
	r.Run(time.Minute)
	r.settle()
	r.requireActive()
	r.assertSecret(secretKey, "one")
}

func TestALostLedgerIsRebuilt(t *testing.T) {
	for _, content := range []string{"", "{torn"} {
		r := deployed(t, "3.5", 2)
		u := r.Unit(1)
		r.Must(u.Pebble.Files.Write(node.LedgerFile, []byte(content), containers.Owner{}, 0o600))
		u.LosePod()
		r.settle()
		r.requireActive()
	}
}

func TestAVolumeWithNoLedgerIsAdoptedOnTheOperatorsWord(t *testing.T) {
	r := deployed(t, "3.5", 1)
	r.Cluster().Create(search.Index{Name: "kept"})
	r.Scale(0)
	r.Settle()
	r.Unit(0).Pebble.Files.Remove(node.LedgerFile)
	r.Scale(1)
	r.Settle()
	r.assertStatus("^blocked: .*unknown cluster: create /var/lib/opensearch/charm/adopt")
	r.Must(r.Unit(0).Pebble.Files.Write(node.Volume+"/charm/adopt", nil, containers.Owner{}, 0o600))
	r.Run(3 * time.Minute)
	r.settle()
	r.requireActive()
	assert.Contains(t, r.Cluster().Indices, "kept")
}

func TestAnIndexThatNeverHadAPrimaryHoldsNoRoll(t *testing.T) {
	const aware = "cluster.routing.allocation.awareness.attributes: zone\n"
	r := deployed(t, "3.5", 2)
	r.configure("settings", aware)
	r.Cluster().Create(search.Index{Name: "new"})
	r.Settle()
	r.assertStatus("^waiting: .*health is red, as allocation awareness leaves no node: set node.attr.*unassigned in new")
	r.configure("settings", aware+"node.attr.zone: a")
	r.requireActive()
}

func TestABackupHoldsARollUntilItEndsOrTheOperatorInsists(t *testing.T) {
	r := deployed(t, "3.5", 3)
	r.Cluster().Create(search.Index{Name: "single", Shards: 3})
	assert.Contains(t, r.Action(r.Leader(), "restart", map[string]any{"force": true}).Message, "no running node is waiting")
	r.Cluster().Snapshotting = []string{"nightly"}
	r.configure("settings", staticKey+": 7")
	r.assertStatus("^waiting: .*run restart force=true.*no-backup-running: nightly")
	assert.Empty(t, r.restarted())

	results := r.action(r.Leader(), "restart", map[string]any{"force": true})
	assert.Contains(t, results["overrules"], "no-backup-running")
	assert.Contains(t, results["risks"], "has the only started copy of single")
	assert.NotContains(t, results["risks"], "no elected manager")
	r.settle()
	assert.Len(t, r.restarted(), 1)

	r.Cluster().Snapshotting = nil
	r.Run(3 * time.Minute)
	r.settle()
	r.requireActive()
	r.assertEffective(staticKey, "7")
}

// heldWithAMemberThatRefusesRequests has a roll that a backup holds.
func heldWithAMemberThatRefusesRequests(t *testing.T) rig {
	t.Helper()
	r := deployed(t, "3.5", 3)
	r.Cluster().Snapshotting = []string{"nightly"}
	r.Unit(2).Node.Settings["http.max_header_size"] = setting.Text("64b")
	r.Config("settings", staticKey+": 7")
	r.Run(7 * time.Minute)
	require.NotEmpty(t, r.restarting(2))
	require.Empty(t, r.restarted())
	return r
}

func TestForceRestartsAMemberThatRefusesRequests(t *testing.T) {
	r := heldWithAMemberThatRefusesRequests(t)
	r.Config("suspend", "1")
	r.Run(time.Minute)
	starts := r.Unit(2).Starts
	r.AnyAbsence = true
	assert.Contains(t, r.action(r.Leader(), "restart", map[string]any{"force": true})["status"], "opensearch-2 restarts now")
	r.Run(time.Minute)
	assert.Equal(t, starts+1, r.Unit(2).Starts)
}

func TestAMemberThatRefusesRequestsWithdrawsItsRequestWithTheChange(t *testing.T) {
	r := heldWithAMemberThatRefusesRequests(t)
	r.Config("settings", "")
	r.Run(time.Minute)
	assert.Empty(t, r.restarting(2))
}

// restarting returns the run that a unit has asked to end.
func (r rig) restarting(number int) string {
	bag := r.Model.Bag(r.Model.RelationIDs(sim.App, "opensearch-peers")[0], r.Unit(number).Name)
	report, err := stored.Decode[peer.Unit]([]byte(bag[peer.Key]))
	r.Must(err)
	return report.Restarting
}

func TestAChangeReachesANodeThatHangs(t *testing.T) {
	r := deployed(t, "3.5", 1)
	r.Unit(0).Node.Frozen = true
	r.Config("settings", dynamicKey+": 7")
	r.Run(10 * time.Minute)
	r.assertStarts(1)

	r.Config("heap_size", "2g")
	r.Run(3 * time.Minute)
	r.settle()
	r.requireActive()
	assert.EqualValues(t, 2048, r.Unit(0).Node.HeapMiB)
}

func TestGoingBackBringsNoDroppedKeyBack(t *testing.T) {
	r := deployed(t, "3.5", 1, "settings", undefaultedKey+": debug")
	r.configure("settings", staticKey+": many")
	r.assertStatus("^blocked: .*did not serve with the change")
	r.assertEffective(undefaultedKey, "")
}

func TestAnAdoptedVolumeOfAnotherClusterTakesNothingOver(t *testing.T) {
	r := deployed(t, "3.5", 3)
	ours, u := r.Cluster().UUID, r.Unit(2)
	r.AnyClusters, r.AnyStop = true, true
	r.Must(u.Pebble.Files.Write(node.DataDir+"/nodes/0/node.id", []byte(r.Search.StrangersDisk()), u.Machine.User, 0o640))
	u.Pebble.Files.Remove(node.LedgerFile)
	u.LosePod()
	r.Settle()
	assert.Regexp(t, "^blocked: .*unknown cluster", u.Status())
	r.Must(u.Pebble.Files.Write(node.Volume+"/charm/adopt", nil, containers.Owner{}, 0o600))
	r.Run(3 * time.Minute)
	r.Settle()
	assert.Regexp(t, "^blocked: .*the volume is another cluster's", u.Status())
	assert.Nil(t, u.Node)
	assert.Regexp(t, "^active", r.Unit(0).Status())
	assert.Equal(t, ours, r.Unit(0).Node.Cluster().UUID)
}
