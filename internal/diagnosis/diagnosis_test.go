package diagnosis

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/api"
	"opensearch-charm/internal/node"
	"opensearch-charm/internal/setting"
	"opensearch-charm/juju"
)

var site = Site{App: "db", Units: 3, URL: "https://db-0:9200"}

func kinds(findings ...Finding) (all []string) {
	for _, f := range findings {
		all = append(all, string(f.Severity)+" "+f.Kind)
	}
	return all
}

func TestAWatermarkIsAShareOrFreeBytes(t *testing.T) {
	for mark, isPast := range map[string]bool{"85%": true, "90.5%": false, "0.85": true, "0.95": false, "11gb": true, "500mb": false, "": false} {
		assert.Equal(t, isPast, past(mark, 100<<30, 10<<30), mark)
	}
}

func TestPressure(t *testing.T) {
	var nodes []api.NodeStats
	require.NoError(t, json.Unmarshal([]byte(`[
		{"name": "calm", "jvm": {"mem": {"heap_used_percent": 89}}, "breakers": {"parent": {"tripped": 0}}, "thread_pool": {"write": {"rejected": 0}}},
		{"name": "busy", "jvm": {"mem": {"heap_used_percent": 95}}, "breakers": {"parent": {"tripped": 2}}, "thread_pool": {"write": {"rejected": 7}}}
	]`), &nodes))
	findings := site.Pressure(nodes)
	assert.Equal(t, []string{"warning heap-pressure", "warning tripped-breaker", "warning rejected-tasks"}, kinds(findings...))
	assert.Contains(t, findings[2].Evidence, "write 7")
}

func TestShardLimit(t *testing.T) {
	inForce := setting.Map{"cluster.max_shards_per_node": setting.Text("100")}
	for copies, want := range map[int][]string{179: nil, 180: {"warning shard-limit"}, 200: {"critical shard-limit"}} {
		assert.Equal(t, want, kinds(site.ShardLimit(copies, 2, inForce)...), copies)
	}
}

func TestCertificate(t *testing.T) {
	start := time.Unix(0, 0)
	leaf := api.Certificate{Layer: "http", End: start.AddDate(0, 0, 90)}
	for days, want := range map[int][]string{10: nil, 89: {"warning certificate-expiry"}, 90: {"critical certificate-expiry"}} {
		assert.Equal(t, want, kinds(site.Certificate("db/0", leaf, start.AddDate(0, 0, 60), start.AddDate(0, 0, days))...), days)
	}
}

func TestBackup(t *testing.T) {
	now := time.Unix(1<<30, 0)
	for problem, backups := range map[string]Backups{
		"the cluster is not backed up":       {},
		"there is no backup yet":             {Related: true},
		"the last scheduled backup failed":   {Related: true, Failed: true, LastGood: now},
		"the last backup is over a week old": {Related: true, LastGood: now.AddDate(0, 0, -8)},
		"the last backup is good":            {Related: true, LastGood: now.AddDate(0, 0, -1)},
	} {
		assert.Equal(t, problem, site.Backup(backups, now).Problem)
	}
}

func TestAFullVolume(t *testing.T) {
	findings := site.Volumes("db/0", node.FullAmong(node.Space{Path: "/data", Size: 1000, Available: 500}, node.Space{Path: "/logs", Size: 1000}, node.Space{Path: "/unknown"}))
	require.Len(t, findings, 1)
	assert.Equal(t, "/logs is full on db/0", findings[0].Problem)
}

func TestACommandInAStatusIsTheFindings(t *testing.T) {
	findings := site.Unit("db/2", juju.Blocked("(upgrade) paused: run juju run db/2 resume-upgrade; changes wait"), false)
	assert.Equal(t, "juju run db/2 resume-upgrade", findings[0].Command)
}

func TestAnIndexNameStaysTextInACommand(t *testing.T) {
	findings := site.Replicas([]api.Copy{{Index: "a'$(b)", Primary: true}}, 2)
	assert.Contains(t, findings[0].Command, ` https://db-0:9200/a%27\$%28b%29/_settings `)
}
