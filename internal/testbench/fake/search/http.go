package search

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"syscall"
)

type object = map[string]any

// Request is one call of a node's API, by an administrator.
type Request struct {
	*http.Request
	Node *Node
	// Cluster is nil unless the node is in one with an elected manager.
	Cluster *Cluster
}

// Decode reads the request's JSON.
func (r Request) Decode(into any) error {
	return json.NewDecoder(r.Body).Decode(into)
}

// Changed adds the request to Network.Changes.
func (r Request) Changed(detail string) {
	network := r.Node.network
	network.Changes = append(network.Changes, strings.TrimSpace(r.Method+" "+r.URL.Path+" "+detail))
	network.Version++
}

// Handler returns a status, and a body to encode as JSON.
type Handler func(Request) (status int, body any)

// Fail returns the answer that a Java exception gives.
func Fail(status int, exception, format string, args ...any) (int, any) {
	return status, object{"error": object{"type": exception, "reason": fmt.Sprintf(format, args...)}, "status": status}
}

func noManager() (int, any) {
	return http.StatusServiceUnavailable, object{"error": object{"type": "cluster_manager_not_discovered_exception", "reason": nil}}
}

type nodeKey struct{}

// Handle adds a route, given as for http.ServeMux.
func (n *Network) Handle(pattern string, handler Handler) {
	n.routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		node := r.Context().Value(nodeKey{}).(*Node)
		status, body := handler(Request{Request: r, Node: node, Cluster: node.Cluster()})
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(body)
	})
}

// HandleElected is Handle for a route that needs an elected manager.
func (n *Network) HandleElected(pattern string, handler Handler) {
	n.Handle(pattern, func(r Request) (int, any) {
		if r.Cluster == nil {
			return noManager()
		}
		return handler(r)
	})
}

// Transport returns a client's way to the nodes. It checks both certificates as
// a handshake would, and keeps the connection for as long as the node runs.
func (n *Network) Transport(config *tls.Config) http.RoundTripper {
	return &transport{network: n, config: config, admin: map[*Node]bool{}}
}

type transport struct {
	network *Network
	config  *tls.Config
	// admin holds the open connections, and whether they are an administrator's.
	admin map[*Node]bool
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	n := t.network
	if n.Before != nil {
		if err := n.Before(request); err != nil {
			return nil, err
		}
	}
	node := n.nodes[request.URL.Hostname()]
	switch _, limited := request.Context().Deadline(); {
	case !limited:
		panic("a request has no time limit: " + request.URL.String())
	case node == nil || request.URL.Port() != cmp.Or(node.text("http.port"), "9200"):
		return nil, fmt.Errorf("dial tcp %s: %w", request.URL.Host, syscall.ECONNREFUSED)
	case node.Frozen:
		return nil, context.DeadlineExceeded
	}
	if _, open := t.admin[node]; !open {
		if err := t.handshake(node); err != nil {
			return nil, err
		}
	}
	recorder := httptest.NewRecorder()
	switch {
	case node.RefusesRequests():
		http.Error(recorder, "HTTP header is larger than 64 bytes.", http.StatusBadRequest)
	case t.admin[node]:
		n.routes.ServeHTTP(recorder, request.WithContext(context.WithValue(request.Context(), nodeKey{}, node)))
	default:
		http.Error(recorder, "Unauthorized", http.StatusUnauthorized)
	}
	if n.After != nil {
		if err := n.After(request); err != nil {
			return nil, err
		}
	}
	return recorder.Result(), nil
}

// verification is the last chain that a client built for a node. It spares the
// signatures while the certificate and the client's roots stay the same.
type verification struct {
	roots *x509.CertPool
	chain []*x509.Certificate
}

func (v *verification) check(served []*x509.Certificate, host string, config *tls.Config) error {
	now := config.Time()
	outOfDate := func(c *x509.Certificate) bool { return now.Before(c.NotBefore) || now.After(c.NotAfter) }
	if v.chain != nil && v.chain[0] == served[0] && v.roots.Equal(config.RootCAs) && !slices.ContainsFunc(v.chain, outOfDate) {
		return nil
	}
	options := x509.VerifyOptions{DNSName: host, Roots: config.RootCAs, CurrentTime: now, Intermediates: x509.NewCertPool()}
	for _, issuer := range served[1:] {
		options.Intermediates.AddCert(issuer)
	}
	chains, err := served[0].Verify(options)
	if err == nil {
		v.roots, v.chain = config.RootCAs, chains[0]
	}
	return err
}

func (t *transport) handshake(node *Node) error {
	served := node.layers["http"]
	if err := node.verified.check(served.chain, node.Host, t.config); err != nil {
		return &tls.CertificateVerificationError{UnverifiedCertificates: served.chain, Err: err}
	}
	login, err := t.config.GetClientCertificate(&tls.CertificateRequestInfo{})
	if err != nil {
		return err
	}
	if !t.network.vouches(served.trusted, login.Leaf) {
		return errors.New("remote error: tls: unknown certificate")
	}
	t.admin[node] = node.names("plugins.security.authcz.admin_dn", login.Leaf)
	return nil
}
