package opensearch

import (
	"encoding/base64"
	"encoding/json"
	"io"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/ulikunitz/xz"

	"opensearch-charm/containers"
	"opensearch-charm/internal/metrics"
	"opensearch-charm/internal/node"
	"opensearch-charm/internal/peer"
	"opensearch-charm/internal/pki"
	"opensearch-charm/internal/stored"
	fake "opensearch-charm/internal/testbench/fake/world"
	"opensearch-charm/internal/testbench/model"
	"opensearch-charm/internal/testbench/sim"
)

// scraper plays Prometheus's charm.
type scraper struct{ otherSide }

func (r rig) relateScraper(app string) scraper {
	return scraper{r.relateOther(app, "requires: {metrics: {interface: prometheus_scrape}}")}
}

func (s scraper) job() (password, ca string) {
	var jobs []struct {
		Login map[string]string `json:"basic_auth"`
		TLS   map[string]string `json:"tls_config"`
	}
	s.r.Must(json.Unmarshal([]byte(s.answer()["scrape_jobs"]), &jobs))
	require.Len(s.r.t, jobs, 1)
	return jobs[0].Login["password"], jobs[0].TLS["ca"]
}

// assertServed checks that each unit lets the job in, with a certificate that the job accepts.
func (s scraper) assertServed() {
	s.r.t.Helper()
	password, ca := s.job()
	for _, u := range s.r.Units() {
		record := metricsRecord(u)
		require.Equal(s.r.t, metrics.Digest(metrics.User, password), record.Login, u.Name)
		served := string(fake.Must(u.Pebble.Files.Read(record.HTTPCertFile)))
		_, _, err := pki.BuildChain(served, ca)
		assert.NoError(s.r.t, err)
		bag := s.r.Model.Bag(s.relation, u.Name)
		assert.Equal(s.r.t, u.Name, bag["prometheus_scrape_unit_name"])
		assert.Contains(s.r.t, fake.Must(pki.ParseCertificates(served))[0].DNSNames, bag["prometheus_scrape_unit_address"])
	}
}

func metricsRecord(u *sim.Unit) node.Metrics {
	text, _ := u.Pebble.Files.Read(node.MetricsFile)
	return fake.Must(stored.Decode[node.Metrics](text))
}

// tool runs a hook tool on the other side's first unit.
func (s otherSide) tool(name string, args ...string) string {
	s.r.t.Helper()
	hook := fake.Must(s.r.Model.Exec(s.app + "/0"))
	stdout, stderr, code := hook.Tool(name, args, nil)
	require.Zero(s.r.t, code, string(stderr))
	s.r.Must(hook.Finish(0))
	return strings.TrimSpace(string(stdout))
}

func TestMetricsAreServedOnlyWhileRelated(t *testing.T) {
	r := deployed(t, "3.5", 3)
	first := r.relateScraper("first")
	r.settle()
	r.requireActive()
	first.assertServed()
	password, _ := first.job()
	assert.NotContains(t, r.log()+strings.Join(r.Statuses(), "")+r.Model.Bag(r.Model.RelationIDs(sim.App, "opensearch-peers")[0], sim.App)[peer.Key], password)
	assert.NotContains(t, r.Cluster().Users, metrics.User, "the login is of no use at the node")

	second := r.relateScraper("second")
	first.remove()
	r.Elect(r.Unit(1))
	r.Scale(4)
	r.relateSigner(func(*signer) {})
	r.settle()
	second.assertServed()
	r.assertStarts(1, 1, 1, 1)
	r.Unit(2).DeletePod()
	r.settle()
	second.assertServed()
	kept, _ := second.job()
	assert.Equal(t, password, kept)

	second.remove()
	r.settle()
	for _, u := range r.Units() {
		assert.Zero(t, metricsRecord(u), u.Name)
	}
	third := r.relateScraper("third")
	r.settle()
	third.assertServed()
	next, _ := third.job()
	assert.NotEqual(t, password, next)
}

func TestScrapersPasswordIsCommittedBeforeItIsUsed(t *testing.T) {
	r := deployed(t, "3.5", 1)
	added, failed := false, false
	r.Inject = func(call sim.Call) sim.Fault {
		if added = added || call.What == "secret-add"; added && !failed && call.What == "commit" {
			failed = true
			assert.Zero(t, metricsRecord(call.Unit))
			return sim.Fail
		}
		return sim.None
	}
	prometheus := r.relateScraper("prometheus")
	r.settle()
	require.True(t, failed)
	prometheus.assertServed()
}

func TestAlertRulesConcernThisApplicationAlone(t *testing.T) {
	r := deployed(t, "3.5", 1)
	prometheus := r.relateScraper("prometheus")
	r.settle()
	var origin map[string]string
	var file struct {
		Groups []struct {
			Rules []struct {
				Expr   string
				Labels map[string]string
			}
		}
	}
	r.Must(json.Unmarshal([]byte(prometheus.answer()["scrape_metadata"]), &origin))
	r.Must(json.Unmarshal([]byte(prometheus.answer()["alert_rules"]), &file))
	require.Regexp(t, "^[0-9a-f-]{36}$", origin["model_uuid"])
	require.Len(t, file.Groups[0].Rules, strings.Count(alertRules, "- alert:"))
	scope := `{juju_application="opensearch",juju_model="` + origin["model"] + `",juju_model_uuid="` + origin["model_uuid"] + `"`
	for _, rule := range file.Groups[0].Rules {
		assert.Equal(t, max(1, strings.Count(rule.Expr, "opensearch_")), strings.Count(rule.Expr, scope), rule.Expr)
		assert.Subset(t, rule.Labels, map[string]string{"juju_application": sim.App, "juju_model": origin["model"], "juju_model_uuid": origin["model_uuid"]})
		assert.Contains(t, []string{"warning", "critical"}, rule.Labels["severity"])
	}
}

func TestMetricsTellOfARestartThatWaits(t *testing.T) {
	r := deployed(t, "3.5", 3)
	r.relateScraper("prometheus")
	r.configure("suspend", "2")
	r.Config("settings", staticKey+": 77")
	r.Run(5 * time.Minute)
	run := fake.Must(stored.Decode[node.Run](fake.Must(r.Unit(0).Pebble.Files.Read(node.RunFile))))
	assert.Equal(t, run.ID, metricsRecord(r.Unit(0)).Restarting)
	assert.False(t, metricsRecord(r.Unit(0)).Suspended)
	assert.True(t, metricsRecord(r.Unit(2)).Suspended)

	r.configure("suspend", "")
	for _, u := range r.Units() {
		assert.Empty(t, metricsRecord(u).Restarting, u.Name)
	}
}

func TestAMemberServesMetricsByItself(t *testing.T) {
	r := newRig(t)
	r.Deploy("3.5", model.DeployOptions{Units: 2, Config: map[string]string{"init_hold": "true"}})
	prometheus := r.relateScraper("prometheus")
	main := r.relateOther("main", "provides: {members: {interface: opensearch_go_peer_cluster}}")
	ca := fake.Must(pki.NewCA("main CA", r.Now()))
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	id := main.tool("secret-add", "version=1", "digest-key=k", "password=p", "ca-cert#base64="+encode(ca.CertPEM()), "ca-key#base64="+encode(ca.KeyPEM()))
	main.tool("secret-grant", id, "-r", strconv.Itoa(main.relation))
	main.publish(peer.Key, `{"version": 1, "data": {"secret": "`+id+`", "cluster": {"name": "large", "founder": "main-0"}}}`)
	r.Run(2 * time.Minute)
	prometheus.assertServed()
	assert.Equal(t, "large", metricsRecord(r.Unit(1)).Cluster)
}

func TestDashboardIsPublishedOnce(t *testing.T) {
	r := deployed(t, "3.5", 1)
	grafana := r.relateOther("grafana", "requires: {dashboards: {interface: grafana_dashboard}}")
	r.settle()
	var published struct {
		Templates map[string]struct {
			Charm    string
			Content  []byte
			Topology map[string]string `json:"juju_topology"`
		}
	}
	r.Must(json.Unmarshal([]byte(grafana.answer()["dashboards"]), &published))
	template := published.Templates["file:opensearch"]
	assert.Equal(t, "opensearch-go-k8s", template.Charm)
	assert.Equal(t, sim.App, template.Topology["application"])
	content := fake.Must(io.ReadAll(fake.Must(xz.NewReader(strings.NewReader(string(template.Content))))))
	assert.JSONEq(t, dashboard, string(content))

	// An older release's dashboard gives way.
	current := grafana.answer()["dashboards"]
	otherSide{r, sim.App, grafana.relation}.publish("dashboards", `{"uuid": "old", "templates": {}}`)
	r.Unit(0).RepeatHook()
	r.settle()
	assert.Equal(t, current, grafana.answer()["dashboards"])
}

func TestLogsGoToEachEndpointThatIsThere(t *testing.T) {
	r := deployed(t, "3.5", 2)
	offer := func(loki otherSide, endpoint string) {
		loki.tool("relation-set", "-r", strconv.Itoa(loki.relation), "endpoint="+endpoint)
		r.settle()
	}
	assertTargets := func(wanted ...string) {
		t.Helper()
		for _, u := range r.Units() {
			var locations []string
			for _, target := range fake.Must(u.Pebble.Plan()).LogTargets {
				if !slices.Equal(target.Services, []string{"-all"}) {
					assert.Equal(t, []string{"all"}, target.Services)
					assert.Equal(t, u.Name, target.Labels["juju_unit"])
					locations = append(locations, target.Location)
				}
			}
			assert.ElementsMatch(t, wanted, locations, u.Name)
		}
	}
	const endpoints = "provides: {logging: {interface: loki_push_api}}"
	a, b := r.relateOther("a", endpoints), r.relateOther("b", endpoints)
	r.settle()
	r.assertStatus("^waiting: .*logging")
	offer(a, `{"url": "http://a.test/push"}`)
	r.requireActive()

	for _, bad := range []string{"{", `{"url": "user:secret@b.test"}`, `{"url": 1}`} {
		offer(b, bad)
		r.assertStatus("^blocked: .*b/0 gives no http or https URL to push to: fix")
		assertTargets("http://a.test/push")
	}
	offer(b, `{"url": "https://b.test/push"}`)
	offer(a, `{"url": "http://a.test/moved"}`)
	r.assertStarts(1, 1)
	r.Unit(1).KillContainer()
	r.settle()
	assertTargets("http://a.test/moved", "https://b.test/push")
	r.assertFollowed("audit", "deprecation", "indexing-slowlog", "search-slowlog")

	a.remove()
	r.settle()
	assertTargets("https://b.test/push")
	b.remove()
	r.settle()
	assertTargets()
	r.assertFollowed()
	r.requireActive()

	r.configure("settings", "plugins.security.audit.type: log4j")
	r.assertFollowed("audit")
}

// assertFollowed checks which services run beside the node and the watcher.
func (r rig) assertFollowed(logs ...string) {
	r.t.Helper()
	for _, u := range r.Units() {
		var running []string
		for name, state := range fake.Must(u.Pebble.Services()) {
			if state == containers.ServiceActive && strings.Contains(fake.Must(u.Pebble.Plan()).Services[name].Command, "tail") {
				running = append(running, name)
			}
		}
		assert.ElementsMatch(r.t, logs, running, u.Name)
	}
}
