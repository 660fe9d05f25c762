package helper

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/node"
	"opensearch-charm/internal/pki"
	"opensearch-charm/internal/stored"
)

// change is what happens between two of the watcher's looks.
type change struct {
	what  string
	do    func()
	wakes bool
}

// follow runs the watcher, with a look after each change.
func (b *box) follow(changes ...change) {
	ctx, end := context.WithCancel(b.t.Context())
	defer end()
	var notices []string
	changes = append([]change{{what: "the watcher starts"}}, changes...)
	require.NoError(b.t, b.watch(ctx, func(key string) error {
		notices = append(notices, key)
		return nil
	}, func(node.Watch) time.Duration {
		assert.Equal(b.t, map[bool][]string{true: {node.WakeNotice}}[changes[0].wakes], notices, changes[0].what)
		if notices, changes = nil, changes[1:]; len(changes) == 0 {
			end()
		} else {
			changes[0].do()
		}
		return 0
	}))
}

func writes[T stored.Format](b *box, file string, value T) func() {
	return func() { b.write(file, string(stored.Encode(value))) }
}

// serve starts a node that lets in the certificates of a new CA, and returns that.
func (b *box) serve(handler http.HandlerFunc) *pki.CA {
	ca, err := pki.NewCA("a CA", time.Now())
	require.NoError(b.t, err)
	pair, err := ca.Issue(pki.Request{CommonName: "node", IPs: []net.IP{net.ParseIP(b.image.Host)}, Server: true, Lifetime: time.Hour}, time.Now())
	require.NoError(b.t, err)
	served, err := pair.TLS()
	require.NoError(b.t, err)
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{served}, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: x509.NewCertPool()}
	server.TLS.ClientCAs.AppendCertsFromPEM([]byte(ca.CertPEM()))
	server.StartTLS()
	b.t.Cleanup(server.Close)
	b.httpPort = server.Listener.Addr().(*net.TCPAddr).Port
	return ca
}

func TestTheWatcherWakesTheCharmOnceForEachChangeThatIsNews(t *testing.T) {
	b := newBox(t)
	var health, indices atomic.Value
	indices.Store(`".opendistro_security": {}`)
	var secured, overloaded atomic.Bool
	answers := func(fields string) func() { return func() { health.Store(fields) } }
	answers(`"status":"red"`)()
	ca := b.serve(func(w http.ResponseWriter, r *http.Request) {
		if overloaded.Load() || r.URL.Path == "/_plugins/_security/health" && !secured.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		_, _ = fmt.Fprintf(w, `{%s, "routing_table": {"indices": {%s}}}`, health.Load(), indices.Load())
	})
	admin, err := ca.Issue(pki.Request{CommonName: "admin", Client: true, Lifetime: time.Hour}, time.Now())
	require.NoError(t, err)
	watch := func(every time.Duration) func() {
		return writes(b, node.WatchFile, node.Watch{Authorities: ca.CertPEM(), Every: every})
	}
	writes(b, node.WatchFile, node.Watch{Authorities: "another's"})()
	b.follow(
		change{"nothing", func() {}, false},
		change{"a start", writes(b, node.RunFile, node.Run{ID: "1"}), false},
		change{"its failure", writes(b, node.FailureFile, node.Failure{Run: "1"}), true},
		change{"another start", writes(b, node.RunFile, node.Run{ID: "2"}), false},
		change{"the port opens", writes(b, node.RunFile, node.Run{ID: "2", Up: true}), false},
		change{"an election", answers(`"status":"red","discovered_cluster_manager":true`), false},
		change{"the users load", func() { secured.Store(true) }, false},
		change{"the right authority, but no login", watch(0), false},
		change{"a login", func() {
			b.write(node.AdminCertFile, admin.CertPEM)
			b.write(node.AdminKeyFile, admin.KeyPEM)
		}, true},
		change{"the users are lost", func() { secured.Store(false) }, true},
		change{"they load again", func() { secured.Store(true) }, true},
		change{"their index is deleted", func() { indices.Store("") }, true},
		change{"it is made again", func() { indices.Store(`".opendistro_security": {}`) }, true},
		change{"the manager is lost", answers(`"status":"red"`), true},
		change{"another election", answers(`"status":"red","discovered_cluster_manager":true`), true},
		change{"another colour", answers(`"status":"green","discovered_cluster_manager":true`), true},
		change{"another node", answers(`"status":"green","discovered_cluster_manager":true,"number_of_nodes":2`), true},
		change{"a shard moves", answers(`"status":"green","discovered_cluster_manager":true,"number_of_nodes":2,"relocating_shards":1`), false},
		change{"the charm waits for that", watch(time.Hour), true},
		change{"the node does not answer", func() { overloaded.Store(true) }, true},
		change{"nothing more", func() {}, false},
	)
}

// Only a pass can replace them, and only the watcher brings one.
func TestTheWatcherOutlivesARecordThatItCannotRead(t *testing.T) {
	b := newBox(t)
	b.write(node.WatchFile, "{")
	writes(b, node.FailureFile, node.Failure{Run: "1"})()
	b.follow(change{"a start that fails", writes(b, node.RunFile, node.Run{ID: "1"}), true})
}

func TestAFaultOfTheMetricsIsLoggedOnce(t *testing.T) {
	b := newBox(t)
	b.write(node.MetricsFile, "{")
	b.follow(change{"a start", writes(b, node.RunFile, node.Run{ID: "1"}), false})
	assert.Regexp(t, `^cannot read .*metrics.json: .*\n$`, b.stderr.(*tail).String())
}

func TestAWatcherThatCannotPostItsNoticeEnds(t *testing.T) {
	refused := errors.New("refused")
	b := newBox(t)
	writes(b, node.WatchFile, node.Watch{At: time.Now()})()
	assert.ErrorIs(t, b.watch(t.Context(), func(string) error { return refused }, Pause), refused)
}

func TestTheWatcherTellsOfAVolumeThatFillsOrGetsRoom(t *testing.T) {
	b := newBox(t)
	left := int64(500)
	b.space = func(dir string) node.Space {
		if dir == b.root+node.LogsDir {
			return node.Space{Path: node.LogsDir, Size: 1000, Available: left}
		}
		return node.Space{Path: node.Volume, Size: 1000, Available: 500}
	}
	writes(b, node.WatchFile, node.Watch{Authorities: "any"})()
	b.follow(
		change{"the logs fill it", func() { left = 9 }, true},
		change{"the rest goes", func() {
			full, err := load[node.FullVolumes](b.root + node.FullFile)
			require.NoError(t, err)
			assert.Equal(t, node.FullVolumes{{Path: node.LogsDir, Size: 1000, Available: 9}}, full)
			left = 0
		}, false},
		change{"some are deleted", func() { left = 10 }, true},
	)
	assert.NoFileExists(t, b.root+node.FullFile)
}
