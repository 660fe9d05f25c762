package pki

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var now = time.Date(2030, time.March, 1, 12, 0, 0, 0, time.UTC)

// must returns value, for calls that fail only if the test itself is wrong.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func nodeRequest() Request {
	return Request{
		CommonName:         "opensearch-0",
		Organization:       "cluster",
		OrganizationalUnit: "node",
		DNSNames:           []string{"opensearch-0.example", "localhost"},
		IPs:                []net.IP{net.ParseIP("127.0.0.1"), net.IPv6loopback},
		Server:             true,
		Client:             true,
		Lifetime:           90 * time.Hour,
	}
}

func pool(ca *CA) *x509.CertPool {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(ca.CertPEM()))
	return roots
}

func verify(ca *CA, pair Pair, host string, usage x509.ExtKeyUsage, at time.Time) error {
	_, err := must(pair.Leaf()).Verify(x509.VerifyOptions{
		Roots: pool(ca), DNSName: host, KeyUsages: []x509.ExtKeyUsage{usage}, CurrentTime: at,
	})
	return err
}

func TestCALastsACenturyAndSignsOnlyLeaves(t *testing.T) {
	cert := must(ParseCertificates(must(NewCA("ca", now)).CertPEM()))[0]
	assert.True(t, cert.IsCA)
	assert.True(t, cert.MaxPathLenZero)
	assert.Equal(t, now.AddDate(100, 0, 0), cert.NotAfter)

	_, err := NewCA("", now)
	assert.ErrorContains(t, err, "common name is empty")
}

func TestFormattingACAShowsOnlyItsName(t *testing.T) {
	assert.Equal(t, "CN=ca", fmt.Sprintf("%+v", must(NewCA("ca", now))))
}

func TestParseCARefusesWhatCannotSign(t *testing.T) {
	ca := must(NewCA("ca", now))
	leaf := must(ca.Issue(nodeRequest(), now))
	for want, pair := range map[string]Pair{
		"does not match":     {ca.CertPEM(), leaf.KeyPEM},
		"not an authority's": leaf,
		"certificate input":  {"", ca.KeyPEM()},
		"key input":          {ca.CertPEM(), ""},
	} {
		_, err := ParseCA(pair.CertPEM, pair.KeyPEM)
		assert.ErrorContains(t, err, want)
	}
}

func TestRestoredCAIssuesPairsForMutualTLS(t *testing.T) {
	original := must(NewCA("ca", now))
	ca := must(ParseCA(original.CertPEM(), original.KeyPEM()))
	config := func(req Request) *tls.Config {
		return &tls.Config{
			Certificates: []tls.Certificate{must(must(ca.Issue(req, now)).TLS())},
			RootCAs:      pool(original),
			ClientCAs:    pool(original),
			ClientAuth:   tls.RequireAndVerifyClientCert,
			ServerName:   "opensearch-0.example",
			Time:         func() time.Time { return now },
			MinVersion:   tls.VersionTLS13,
		}
	}
	near, far := net.Pipe()
	defer near.Close()
	defer far.Close()
	require.NoError(t, near.SetDeadline(time.Now().Add(time.Minute)))
	server := tls.Server(near, config(nodeRequest()))
	client := tls.Client(far, config(Request{CommonName: "admin", Client: true, Lifetime: time.Hour}))
	// Reading shakes hands, then takes what the server sends until the pipe closes.
	go func() { _, _ = client.Read(make([]byte, 1)) }()

	require.NoError(t, server.HandshakeContext(t.Context()))
	assert.Equal(t, "CN=admin", server.ConnectionState().PeerCertificates[0].Subject.String())
}

func TestIssuedCertificateIsGoodOnlyForWhatWasAsked(t *testing.T) {
	ca, req := must(NewCA("ca", now)), nodeRequest()
	req.Client = false
	pair := must(ca.Issue(req, now))
	const server = x509.ExtKeyUsageServerAuth

	for _, host := range []string{"localhost", "127.0.0.1", "::1"} {
		assert.NoError(t, verify(ca, pair, host, server, now))
	}
	assert.NoError(t, verify(ca, pair, "", server, now.Add(-time.Hour)), "a peer with a slow clock")
	assert.NoError(t, verify(ca, pair, "", server, now.Add(req.Lifetime)))
	assert.Error(t, verify(ca, pair, "", server, now.Add(req.Lifetime+time.Second)))
	assert.Error(t, verify(ca, pair, "opensearch-1.example", server, now))
	assert.Error(t, verify(ca, pair, "", x509.ExtKeyUsageClientAuth, now))
	assert.False(t, must(pair.Leaf()).IsCA)
}

func TestEachIssueHasANewP256KeyAndSerial(t *testing.T) {
	ca := must(NewCA("ca", now))
	first, second := must(ca.Issue(nodeRequest(), now)), must(ca.Issue(nodeRequest(), now))
	assert.NotEqual(t, first.KeyPEM, second.KeyPEM)
	assert.NotEqual(t, must(first.Leaf()).SerialNumber, must(second.Leaf()).SerialNumber)

	block, _ := pem.Decode([]byte(first.KeyPEM))
	assert.Equal(t, "PRIVATE KEY", block.Type)
	key, ok := must(x509.ParsePKCS8PrivateKey(block.Bytes)).(*ecdsa.PrivateKey)
	require.True(t, ok)
	assert.Equal(t, elliptic.P256(), key.Curve)
}

func TestLongPodNameIsShortenedOnlyInTheSubject(t *testing.T) {
	ca := must(NewCA("ca", now))
	subjects := map[string]bool{}
	for _, model := range []string{"one", "two"} {
		req := nodeRequest()
		req.CommonName = "opensearch-0." + strings.Repeat("a", 60) + "." + model + ".svc.cluster.local"
		req.DNSNames = []string{req.CommonName}
		pair := must(ca.Issue(req, now))
		subject := must(pair.Leaf()).Subject

		assert.Regexp(t, `^opensearch-0\.a{35}[0-9a-f]{16}$`, subject.CommonName)
		assert.Equal(t, req.DN(), subject.String())
		assert.NoError(t, verify(ca, pair, req.CommonName, x509.ExtKeyUsageServerAuth, now))
		assert.Empty(t, ca.Stale(pair, req, now))
		subjects[subject.String()] = true
	}
	assert.Len(t, subjects, 2)
}

func TestDN(t *testing.T) {
	assert.Equal(t, "CN=opensearch-0,OU=node,O=cluster", nodeRequest().DN())
	assert.Equal(t, `CN=a\,OU=admin`, Request{CommonName: "a,OU=admin"}.DN())
	assert.Equal(t, "CN="+strings.Repeat("é", 64), Request{CommonName: strings.Repeat("é", 64)}.DN())
	assert.Regexp(t, `^CN=a,O=é{48}[0-9a-f]{16}$`, Request{CommonName: "a", Organization: strings.Repeat("é", 65)}.DN())
}

func TestIssueRefusesBadRequests(t *testing.T) {
	ca := must(NewCA("ca", now))
	for want, change := range map[string]func(*Request){
		"common name is empty":       func(r *Request) { r.CommonName = "" },
		"a server, a client or both": func(r *Request) { r.Server, r.Client = false, false },
		"at least 3s":                func(r *Request) { r.Lifetime = 0 },
		"outlive the CA":             func(r *Request) { r.Lifetime = 101 * 366 * 24 * time.Hour },
		`"" is not a DNS name`:       func(r *Request) { r.DNSNames = []string{""} },
		`"a b" is not a DNS name`:    func(r *Request) { r.DNSNames = []string{"a b"} },
		`"a." is not a DNS name`:     func(r *Request) { r.DNSNames = []string{"a."} },
		`aaa" is not a DNS name`:     func(r *Request) { r.DNSNames = []string{strings.Repeat("a", 64)} },
		"not an IP address":          func(r *Request) { r.IPs = []net.IP{nil} },
		"the CA's own":               func(r *Request) { r.CommonName, r.Organization, r.OrganizationalUnit = "ca", "", "" },
	} {
		req := nodeRequest()
		change(&req)
		_, err := ca.Issue(req, now)
		assert.ErrorContains(t, err, want)
	}
}
