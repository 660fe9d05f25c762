package metrics

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/api"
	"opensearch-charm/internal/node"
	"opensearch-charm/internal/pki"
	"opensearch-charm/internal/testbench/fake/world"
)

const (
	password = "the-password"
	health   = `{"status": "yellow", "discovered_cluster_manager": true, "number_of_nodes": 3, "active_shards": 5, "unassigned_shards": 1}`
	stats    = `{"nodes": {"ID": {"jvm": {"uptime_in_millis": 1500}, "process": {"cpu": {"percent": -1}}, "fs": 7,
		"thread_pool": {"write": {"completed": 12345678901234, "rejected": 2}, "a\"b\\c\n": {"rejected": 0}}}}}`
)

type rig struct {
	t *testing.T
	Server
	state State
	ca    *pki.CA
	node  *httptest.Server
}

func newRig(t *testing.T) *rig {
	answers := http.NewServeMux()
	answers.HandleFunc("/_cluster/state/", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"cluster_manager_node": "ID", "nodes": {"ID": {"name": "n"}}, "blocks": {"global": {"6": {}}}}`)
	})
	answers.HandleFunc("/_cluster/health", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, health) })
	answers.HandleFunc("/_nodes/_local/stats/", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, stats) })
	r := &rig{t: t, Server: Server{Address: "127.0.0.1:0"}, ca: world.Must(pki.NewCA("CA", time.Now())), node: httptest.NewServer(answers)}
	t.Cleanup(r.node.Close)
	t.Cleanup(func() { assert.NoError(t, r.Close()) })
	cert := filepath.Join(t.TempDir(), "http.crt")
	r.state = State{Run: "1", Logs: node.Space{Size: 100, Available: 7}, Client: api.New(r.node.URL, r.node.Client().Transport), Metrics: node.Metrics{
		Login: Digest(User, password), Cluster: "c", Node: "n", HTTPCertFile: cert, HTTPKeyFile: cert + ".key",
	}}
	r.renew(time.Hour)
	r.follow()
	return r
}

func (r *rig) follow() { require.NoError(r.t, r.Follow(r.t.Context(), r.state)) }

func (r *rig) issue(lifetime time.Duration) pki.Pair {
	return world.Must(r.ca.Issue(pki.Request{CommonName: "n", DNSNames: []string{"n"}, Server: true, Lifetime: lifetime}, time.Now()))
}

func (r *rig) renew(lifetime time.Duration) *x509.Certificate {
	pair := r.issue(lifetime)
	require.NoError(r.t, os.WriteFile(r.state.HTTPKeyFile, []byte(pair.KeyPEM), 0o600))
	require.NoError(r.t, os.WriteFile(r.state.HTTPCertFile, []byte(pair.CertPEM), 0o600))
	return world.Must(pair.Leaf())
}

type answer struct {
	status int
	text   string
	served *x509.Certificate
}

func (r *rig) call(method, path, user, password string) (answer, error) {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(r.ca.CertPEM()))
	request := world.Must(http.NewRequestWithContext(r.t.Context(), method, "https://"+r.listener.Addr().String()+path, nil))
	if user != "" {
		request.SetBasicAuth(user, password)
	}
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, ServerName: "n"}, DisableKeepAlives: true}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return answer{}, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return answer{response.StatusCode, string(text), response.TLS.PeerCertificates[0]}, err
}

func (r *rig) scrape() answer {
	got, err := r.call(http.MethodGet, Path, User, password)
	require.NoError(r.t, err)
	require.Equal(r.t, http.StatusOK, got.status)
	return got
}

func TestServesWhatTheNodeHasAndNothingElse(t *testing.T) {
	text := newRig(t).scrape().text
	const own = `cluster="c",node="n",nodeid="ID"`
	for _, lines := range []string{
		`opensearch_up{cluster="c",node="n"} 1`,
		`opensearch_cluster_status{cluster="c"} 1`,
		`opensearch_cluster_writes_refused_bool{cluster="c"} 1`,
		`opensearch_cluster_manager_elected_bool{cluster="c"} 1`,
		`opensearch_cluster_security_index_bool{cluster="c"} 0`,
		`opensearch_logs_volume_total_bytes{cluster="c",node="n"} 100`,
		`opensearch_logs_volume_available_bytes{cluster="c",node="n"} 7`,
		`opensearch_jvm_uptime_seconds{` + own + `} 1.5`,
		`# TYPE opensearch_cluster_shards_number gauge
opensearch_cluster_shards_number{cluster="c",type="active"} 5
opensearch_cluster_shards_number{cluster="c",type="unassigned"} 1`,
		`# TYPE opensearch_threadpool_threads_count untyped
opensearch_threadpool_threads_count{` + own + `,name="write",type="completed"} 12345678901234
opensearch_threadpool_threads_count{` + own + `,name="a\"b\\c\n",type="rejected"} 0
opensearch_threadpool_threads_count{` + own + `,name="write",type="rejected"} 2`,
	} {
		assert.Contains(t, text, "\n"+lines+"\n")
	}
	assert.NotRegexp(t, "cpu_percent|heap|opensearch_fs|transport", text)
}

func TestAnswersWhileTheNodeIsDown(t *testing.T) {
	r := newRig(t)
	r.node.Close()
	r.state.Restarting, r.state.Suspended = "1", true
	r.follow()
	got := r.scrape()
	assert.Contains(t, got.text, `opensearch_up{cluster="c",node="n"} 0`)
	assert.Contains(t, got.text, `opensearch_suspended_bool{cluster="c",node="n"} 1`)
	assert.Contains(t, got.text, `opensearch_restart_pending_bool{cluster="c",node="n"} 1`)
	assert.Contains(t, got.text, fmt.Sprintf(`layer="http"} %d`+"\n", got.served.NotAfter.Unix()))
	assert.NotContains(t, got.text, "opensearch_cluster_")

	r.state.Run = "2"
	r.follow()
	assert.Contains(t, r.scrape().text, `opensearch_restart_pending_bool{cluster="c",node="n"} 0`, "the restart has happened")
}

func TestAnAgeGrowsWithNoNewRecord(t *testing.T) {
	since := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	state := State{Metrics: node.Metrics{Cluster: "c", Gauges: []node.Gauge{{Name: "a_seconds", Since: since}, {Name: "b_bool", Value: 1}}}}
	var p page
	p.addCharm(&state, true, since.Add(90*time.Second))
	assert.Contains(t, p.text.String(), `opensearch_a_seconds{cluster="c"} 90`+"\n")
	assert.Contains(t, p.text.String(), `opensearch_b_bool{cluster="c"} 1`+"\n")
}

func TestLetsInOnlyTheScraperAndOnlyToRead(t *testing.T) {
	r := newRig(t)
	for _, test := range []struct {
		method, path, user, password string
		status                       int
	}{
		{http.MethodGet, Path, "", "", http.StatusUnauthorized},
		{http.MethodGet, Path, User, "wrong", http.StatusUnauthorized},
		{http.MethodGet, Path, "admin", password, http.StatusUnauthorized},
		{http.MethodPost, Path, User, password, http.StatusMethodNotAllowed},
		{http.MethodGet, "/_cluster/health", User, password, http.StatusNotFound},
	} {
		got := world.Must(r.call(test.method, test.path, test.user, test.password))
		assert.Equal(t, test.status, got.status, test)
		assert.NotContains(t, got.text, prefix)
	}
	r.state.Login = Digest(User, "another")
	r.follow()
	assert.Equal(t, http.StatusUnauthorized, world.Must(r.call(http.MethodGet, Path, User, password)).status)
}

func TestFollowsARenewal(t *testing.T) {
	r := newRig(t)
	first := r.scrape().served
	require.NoError(t, os.WriteFile(r.state.HTTPKeyFile, []byte(r.issue(time.Hour).KeyPEM), 0o600))
	assert.Equal(t, first.SerialNumber, r.scrape().served.SerialNumber, "the key is written, and its certificate not yet")

	second := r.renew(48 * time.Hour)
	got := r.scrape()
	assert.Equal(t, second.SerialNumber, got.served.SerialNumber)
	assert.Contains(t, got.text, fmt.Sprintf(`layer="http"} %d`+"\n", second.NotAfter.Unix()))
}

func TestListensOnlyWhileThereIsALogin(t *testing.T) {
	r := newRig(t)
	require.NoError(t, r.Follow(t.Context(), State{}))
	_, err := r.call(http.MethodGet, Path, User, password)
	require.ErrorIs(t, err, syscall.ECONNREFUSED)

	squatter := world.Must(net.Listen("tcp", r.Address))
	r.Address = squatter.Addr().String()
	require.ErrorIs(t, r.Follow(t.Context(), r.state), syscall.EADDRINUSE)
	require.NoError(t, squatter.Close())
	r.follow()
	r.scrape()
}
