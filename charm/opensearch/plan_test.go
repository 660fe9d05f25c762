package opensearch

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/peer"
	"opensearch-charm/internal/testbench/model"
	"opensearch-charm/internal/testbench/sim"
)

const pasted = `cluster.name: search
network.host: 0.0.0.0
plugins.security.ssl.http.pemcert_filepath: node.pem
plugins.security.allow_unsafe_democertificates: true
search.max_buckets: plenty
indices.query.bool.max_clause_cont: 4096
index.number_of_shards: 2
`

func TestEveryMistakeOfAPastedFileIsNamedAtOnce(t *testing.T) {
	r := deployed(t, "3.5", 1)
	task := r.Action(r.Leader(), "plan", map[string]any{"settings": pasted})
	assert.Equal(t, model.TaskFailed, task.Status)
	assert.NotContains(t, task.Results, "plan")
	assert.Empty(t, r.Effects)

	r.configure("settings", pasted)
	r.assertStatus(`^blocked: .*"cluster.name": use cluster_name.*; \+6 more$`)
	for _, answer := range []string{task.Message, r.action(r.Leader(), "status-detail", nil)["components"].(string)} {
		for _, mistake := range []string{
			`line 1: "cluster.name": use cluster_name`, `line 2: "network.host": remove it, since the charm owns`,
			`line 3: .*: integrate certificates`, `line 4: .*: remove it`, `Failed to parse value \[plenty\]`,
			`did you mean indices.query.bool.max_clause_count\?`, `line 7: .*index template`,
		} {
			assert.Regexp(t, mistake, answer)
		}
	}
}

func TestATypoGetsTheNearestName(t *testing.T) {
	r := deployed(t, "3.5", 2)
	const typos = "search.max_bucket: 7\nthread_pool.write.queue_sise: 7"
	task := r.Action(r.Unit(1), "plan", map[string]any{"settings": typos})
	assert.Regexp(t, `(?s)did you mean search.max_buckets\?.*did you mean thread_pool.write.queue_size\?`, task.Message)
	assert.Regexp(t, `(?m)^settings +search.max_bucket .* refused$`, task.Results["plan"])
	r.configure("settings", typos)
	r.assertStatus(`^blocked: .*did you mean search.max_buckets\?.*\+1 more`)
}

func TestPlanKnowsTheKeysWithNoNodeToAsk(t *testing.T) {
	r := deployed(t, "3.5", 1)
	r.configure("suspend", "0")
	plan := func(settings string) model.Task {
		return r.Action(r.Leader(), "plan", map[string]any{"settings": settings})
	}
	task := plan("indices.breaker.total.limit: 80%\nlogger.org.opensearch: debug\nhttp.cors.enabled: true\nplugins.some.key: 1")
	require.Equal(t, model.TaskCompleted, task.Status, task.Message)
	for _, row := range []string{"indices.breaker.total.limit .* live", "logger.org.opensearch .* live", "http.cors.enabled .* restart", "plugins.some.key .* unknown"} {
		assert.Regexp(t, "(?m)^settings +"+row+"$", task.Results["plan"])
	}
	assert.Regexp(t, "(?s)no node could be asked.*marked unknown.*only a restart checks", task.Results["unchecked"])
	assert.Contains(t, plan("search.max_bucket: 7").Message, "did you mean search.max_buckets?")
}

func TestAKeyFromDeployTimeIsDroppedWithNoRestart(t *testing.T) {
	r := deployed(t, "3.5", 2, "settings", dynamicKey+": 555")
	assert.Equal(t, "no", r.action(r.Leader(), "plan", map[string]any{"settings": ""})["restart"])
	r.configure("settings", "")
	r.assertEffective(dynamicKey, "65535")
	r.assertStarts(1, 1)
}

func TestVerdictsGoWithTheirKeys(t *testing.T) {
	r := deployed(t, "3.5", 1)
	r.configure("settings", "logger.one: debug\nlogger.two: debug")
	require.Contains(t, r.sharedState(), "logger.two")
	r.configure("settings", "logger.one: debug")
	assert.NotContains(t, r.sharedState(), "logger.two")
}

func (r rig) sharedState() string {
	return r.Model.Bag(r.Model.RelationIDs(sim.App, "opensearch-peers")[0], sim.App)[peer.Key]
}

func TestAValueThatCouldNotBeUndoneNeverReachesTheCluster(t *testing.T) {
	r := deployed(t, "3.5", 1)
	r.configure("settings", "cluster.publish.timeout: 1ms")
	r.assertStatus(`^blocked: .*"cluster.publish.timeout": use at least 1s`)
	assert.NotContains(t, r.Cluster().Persistent, "cluster.publish.timeout")
}
