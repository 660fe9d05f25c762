package opensearch

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/diagnosis"
	"opensearch-charm/internal/node"
	"opensearch-charm/internal/setting"
	"opensearch-charm/internal/stored"
	"opensearch-charm/internal/testbench/fake/search"
	"opensearch-charm/internal/testbench/model"
	"opensearch-charm/internal/testbench/sim"
)

// diagnose returns the findings that need something done, as "severity kind".
func (r rig) diagnose(u *sim.Unit) (kinds []string, byKind map[string]diagnosis.Finding) {
	r.t.Helper()
	var findings []diagnosis.Finding
	require.NoError(r.t, json.Unmarshal([]byte(r.action(u, "diagnose", map[string]any{"output": "json"})["findings"].(string)), &findings))
	byKind = map[string]diagnosis.Finding{}
	for _, finding := range findings {
		assert.NotEmpty(r.t, finding.Evidence, finding)
		assert.NotEmpty(r.t, finding.Command, finding)
		if byKind[finding.Kind] = finding; finding.Severity != diagnosis.Info {
			kinds = append(kinds, string(finding.Severity)+" "+finding.Kind)
		}
	}
	return kinds, byKind
}

func TestDiagnoseOfAHealthyCluster(t *testing.T) {
	r := deployed(t, "3.5", 2)
	assert.Regexp(t, "^nothing is wrong\n\ninfo: the cluster is not backed up", r.action(r.Leader(), "diagnose", nil)["findings"])
	assert.Empty(t, r.effects("PUT"))
	kinds, _ := r.diagnose(r.Unit(1))
	assert.Equal(t, []string{"warning unchecked"}, kinds, "only the leader sees the other units")
}

func TestDiagnosePutsTheWorstFirst(t *testing.T) {
	r := deployed(t, "3.5", 2)
	r.configure("settings", dynamicKey+": 7", "heap_size", "much")
	c := r.Cluster()
	c.Create(search.Index{Name: "wide", Replicas: 2})
	c.Create(search.Index{Name: "nowhere", Replicas: 1, Require: "none"})
	c.Create(search.Index{Name: "single"})
	r.Settle()
	r.Unit(1).Node.DiskPercent, c.Transient[dynamicKey] = 91, setting.Text("8")
	kinds, found := r.diagnose(r.Leader())
	assert.Equal(t, []string{
		"critical unassigned-shards", "warning unassigned-shards", "warning no-replica", "warning disk-watermark", "warning hidden-setting",
	}, kinds[:5])
	assert.Equal(t, "juju scale-application opensearch 3", found["unassigned-shards"].Command)
	assert.Contains(t, found["disk-watermark"].Problem, "opensearch-1 is past the high watermark")
	r.assertStatus(`^blocked: \(cluster\) health is red, as an allocation filter .* in nowhere.*; \+1 more$`)
}

func TestDiagnoseAsksAboutFewOfAThousandIndices(t *testing.T) {
	r := deployed(t, "3.5", 1)
	for i := range 1000 {
		r.Cluster().Indices[fmt.Sprint("logs-", i)] = search.NewIndex(search.Index{Name: fmt.Sprint("logs-", i), Replicas: 1})
	}
	r.Run(5 * time.Second)
	calls := 0
	r.Inject = func(call sim.Call) sim.Fault {
		if call.To == "api" {
			calls++
		}
		return sim.None
	}
	_, found := r.diagnose(r.Leader())
	assert.Contains(t, found["unassigned-shards"].Evidence, "and 996 more")
	assert.Less(t, calls, 50)
}

func TestDiagnoseWithTheClusterDown(t *testing.T) {
	r := deployed(t, "3.5", 2)
	u := r.Unit(0)
	r.Must(u.Pebble.Files.Write(node.DataDir+"/nodes/0/node.id", []byte(search.Corrupt), u.Machine.User, 0o640))
	u.KillProcess()
	r.Config("heap_size", "much")
	r.Run(2 * time.Minute)
	kinds, _ := r.diagnose(r.Leader())
	assert.Equal(t, []string{"critical no-quorum", "critical missing-node"}, kinds[:2])
	assert.Contains(t, r.action(r.Leader(), "diagnose", nil)["findings"], "OpenSearch cannot start: codec footer mismatch")
	assert.Regexp(t, `^blocked: \(node\) waiting for the node to join .*; \+1 more$`, r.Unit(1).Status(), "the outage goes before the option")
}

func TestAClusterThatRefusesWritesIsNeverActive(t *testing.T) {
	r := deployed(t, "3.5", 2)
	r.Cluster().Create(search.Index{Name: "logs", Replicas: 1})
	r.Settle()
	r.Unit(1).Node.DiskPercent = 96
	r.Run(10 * time.Second)
	r.assertStatus("^blocked: .*a disk is past the flood stage: add a unit.*logs")
	r.Unit(1).Node.DiskPercent = 50
	r.Run(10 * time.Second)
	r.requireActive()

	r.Cluster().Persistent["cluster.blocks.read_only"] = setting.Text("true")
	r.Run(10 * time.Second)
	r.assertStatus("^blocked: .*writes are refused: reset cluster.blocks.read_only")
}

func TestADeletedSecurityIndexIsNamedAndARestartBringsItBack(t *testing.T) {
	r := deployed(t, "3.5", 1)
	r.Cluster().Delete(".opendistro_security")
	r.Run(10 * time.Second)
	r.assertStatus("^blocked: .*the security index is gone: run restart")
	r.AnyRestart = true
	r.action(r.Leader(), "restart", nil)
	r.settle()
	r.requireActive()
	assert.True(t, r.Cluster().Login(adminUser, r.action(r.Leader(), "get-password", nil)["password"].(string)))
}

func TestDiagnoseSeesTheVolumesAndCertificatesOfOtherUnits(t *testing.T) {
	r := deployed(t, "3.5", 2)
	other := r.Unit(1)
	r.Must(other.Pebble.Files.Write(node.FullFile, stored.Encode(node.FullVolumes{{Path: node.LogsDir, Size: 1 << 30}}), other.Machine.User, 0o600))
	r.Force(other, model.Event{Kind: model.UpdateStatus})
	assert.Regexp(t, `^blocked: \(volume\) /var/log/opensearch is full on opensearch/1: grow its claim`, other.Status())
	_, found := r.diagnose(r.Leader())
	assert.Contains(t, found["unit-status"].Evidence, "/var/log/opensearch is full on opensearch/1")
	assert.NotContains(t, found, "certificate-expiry")

	other.Node.Certificate("transport").NotAfter = r.Now().Add(time.Hour)
	_, found = r.diagnose(r.Leader())
	assert.Equal(t, "the transport certificate of opensearch/1 is near its end", found["certificate-expiry"].Problem)
}
