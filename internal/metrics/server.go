// Package metrics serves one node's metrics to Prometheus. It runs in the watcher,
// so it needs no plugin in the image, and answers while the node is down.
package metrics

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"crypto/tls"
	"encoding/hex"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"sync/atomic"
	"time"

	"opensearch-charm/internal/api"
	"opensearch-charm/internal/node"
	"opensearch-charm/internal/pki"
)

// What a scrape job needs to know beside the password.
const (
	Port = 9114
	Path = "/metrics"
	// User is known to this server alone, so it can do nothing but read metrics.
	User = "monitor"
)

// nodePatience leaves time to answer within Prometheus's default limit of 10 seconds.
const nodePatience = 6 * time.Second

// Digest is what the server knows of a login. Passwords are generated, and too
// long to guess, so it need not be slow.
func Digest(user, password string) string {
	sum := sha256.Sum256([]byte(user + ":" + password))
	return hex.EncodeToString(sum[:])
}

// State is all that a scrape is answered from.
type State struct {
	node.Metrics
	// Run is the ID of the node's latest start.
	Run string
	// Client calls the node.
	Client *api.Client
	// Logs is the volume of which the node's statistics say nothing.
	Logs node.Space
}

// Server listens only while its state has a login.
type Server struct {
	// Address is a host and a port.
	Address string

	state    atomic.Pointer[State]
	pair     atomic.Pointer[tls.Certificate]
	http     *http.Server
	listener net.Listener
}

// Follow takes a new state, and starts or stops listening to match. After an
// error, the next call tries again. Calls must not overlap.
func (s *Server) Follow(ctx context.Context, state State) error {
	if state.Login == "" {
		return s.Close()
	}
	if s.state.Store(&state); s.http != nil {
		return nil
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", s.Address)
	if err != nil {
		return fmt.Errorf("cannot serve metrics: %w", err)
	}
	routes := http.NewServeMux()
	routes.HandleFunc("GET "+Path, s.scrape)
	server := &http.Server{
		Handler:     routes,
		ReadTimeout: 10 * time.Second, WriteTimeout: 30 * time.Second, IdleTimeout: 5 * time.Minute,
		MaxHeaderBytes: 16 << 10,
		// Anybody in the cluster can fail a handshake, and must not fill the log so.
		ErrorLog: log.New(io.Discard, "", 0),
	}
	s.http, s.listener = server, listener
	go func() {
		// It outlasts passing faults by itself, and ends with Close.
		_ = server.Serve(tls.NewListener(listener, &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: s.certificate}))
	}()
	return nil
}

// Close stops listening, and ends the open connections.
func (s *Server) Close() error {
	if s.http == nil {
		return nil
	}
	err := s.http.Close()
	// The server does not know the listener until its goroutine has run.
	_ = s.listener.Close()
	s.http = nil
	return err
}

// certificate reads the files at each handshake, since the charm renews them.
// It writes one after the other, and in between the last pair serves.
func (s *Server) certificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	state := s.state.Load()
	pair, err := tls.LoadX509KeyPair(state.HTTPCertFile, state.HTTPKeyFile)
	if err == nil {
		s.pair.Store(&pair)
	}
	if last := s.pair.Load(); last != nil {
		return last, nil
	}
	return nil, err
}

func (s *Server) scrape(w http.ResponseWriter, r *http.Request) {
	state := s.state.Load()
	user, password, _ := r.BasicAuth()
	if subtle.ConstantTimeCompare([]byte(Digest(user, password)), []byte(state.Login)) != 1 {
		w.Header().Set("WWW-Authenticate", `Basic realm="metrics"`)
		http.Error(w, "give the user and password of the scrape job", http.StatusUnauthorized)
		return
	}
	ctx, cancel := context.WithTimeout(r.Context(), nodePatience)
	defer cancel()
	var p page
	err := p.addNode(ctx, state.Client, state.Cluster, state.Node)
	p.addCharm(state, err == nil, time.Now())
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	_, _ = p.text.WriteTo(w)
}

// addCharm adds what is known without the node.
func (p *page) addCharm(state *State, up bool, now time.Time) {
	labels := []string{"cluster", state.Cluster, "node", state.Node}
	p.add(family{name: "up", help: "Whether the node answered this scrape."}, oneIf(up), labels...)
	p.add(family{name: "suspended_bool", help: "Whether the suspend option holds the node stopped."}, oneIf(state.Suspended), labels...)
	pending := state.Restarting != "" && state.Restarting == state.Run
	p.add(family{name: "restart_pending_bool", help: "Whether the node waits for its turn to restart."}, oneIf(pending), labels...)
	if state.Logs.Size > 0 {
		p.add(family{name: "logs_volume_total_bytes", help: "Size of the logs volume."}, float64(state.Logs.Size), labels...)
		p.add(family{name: "logs_volume_available_bytes", help: "Space left on the logs volume."}, float64(state.Logs.Available), labels...)
	}

	for _, file := range []struct{ layer, path string }{{"http", state.HTTPCertFile}, {"transport", state.TransportCertFile}} {
		text, _ := os.ReadFile(file.path) // A missing file holds no certificate.
		if leaf, err := (pki.Pair{CertPEM: string(text)}).Leaf(); err == nil {
			expiry := family{name: "certificate_expiry_timestamp_seconds", help: "When a certificate expires."}
			p.add(expiry, float64(leaf.NotAfter.Unix()), append(labels, "layer", file.layer)...)
		}
	}
	for _, gauge := range state.Gauges {
		if !gauge.Since.IsZero() {
			gauge.Value = now.Sub(gauge.Since).Truncate(time.Second).Seconds()
		}
		p.add(family{name: gauge.Name, help: gauge.Help}, gauge.Value, "cluster", state.Cluster)
	}
}
