package pki

import (
	"crypto/x509"
	"math/big"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestRenewAtLeavesOutOurBackdating(t *testing.T) {
	ca, req := must(NewCA("ca", now)), nodeRequest()
	for lifetime, want := range map[time.Duration]time.Duration{
		time.Minute:          40 * time.Second,
		2 * time.Minute:      80 * time.Second,
		365 * 24 * time.Hour: 5840 * time.Hour,
	} {
		req.Lifetime = lifetime
		assert.Equal(t, now.Add(want), RenewAt(must(must(ca.Issue(req, now)).Leaf())))
	}
}

func TestRenewAtCountsAllOfAnotherIssuersValidity(t *testing.T) {
	foreign := func(expiry time.Time) *x509.Certificate {
		return &x509.Certificate{SerialNumber: big.NewInt(7), NotBefore: now, NotAfter: expiry}
	}
	assert.Equal(t, now.Add(40*time.Second), RenewAt(foreign(now.Add(time.Minute))))
	assert.Equal(t, now.AddDate(0, 0, 60), RenewAt(foreign(now.AddDate(0, 0, 90))))
	assert.Equal(t, 7343, RenewAt(foreign(time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC))).Year())
}

// A pair that was stale at once would be replaced on every hook.
func TestNewPairIsFreshUntilRenewAt(t *testing.T) {
	ca := must(NewCA("ca", now))
	rapid.Check(t, func(t *rapid.T) {
		req := nodeRequest()
		req.CommonName = rapid.StringN(1, 100, -1).Draw(t, "name")
		req.Lifetime = time.Duration(rapid.Int64Range(int64(minLifetime), int64(500_000*time.Hour)).Draw(t, "lifetime"))
		at := now.Add(time.Duration(rapid.Int64Range(0, int64(time.Hour)).Draw(t, "offset"))).In(time.FixedZone("", 19800))
		pair := must(ca.Issue(req, at))
		due := RenewAt(must(pair.Leaf()))

		require.Empty(t, ca.Stale(pair, req, at))
		require.Empty(t, ca.Stale(pair, req, due.Add(-time.Nanosecond)))
		require.Equal(t, "it is due for renewal", ca.Stale(pair, req, due))
	})
}

func TestStaleComparesWithTheRequest(t *testing.T) {
	ca := must(NewCA("ca", now))
	pair := must(ca.Issue(nodeRequest(), now))
	tests := []struct {
		name   string
		change func(*Request)
		want   string
	}{
		{"order, case and repeats of names do not count", func(r *Request) { r.DNSNames = []string{"LOCALHOST", "opensearch-0.example", "localhost"} }, ""},
		{"order and form of addresses do not count", func(r *Request) { r.IPs = []net.IP{net.IPv6loopback, {127, 0, 0, 1}} }, ""},
		{"common name", func(r *Request) { r.CommonName = "other" }, "its subject has changed"},
		{"organization", func(r *Request) { r.Organization = "" }, "its subject has changed"},
		{"unit", func(r *Request) { r.OrganizationalUnit = "admin" }, "its subject has changed"},
		{"one name fewer", func(r *Request) { r.DNSNames = r.DNSNames[:1] }, "its DNS names have changed"},
		{"new address", func(r *Request) { r.IPs[0] = net.IP{127, 0, 0, 2} }, "its IP addresses have changed"},
		{"no longer a client", func(r *Request) { r.Client = false }, "its usages have changed"},
		{"shorter life", func(r *Request) { r.Lifetime -= time.Second }, "its lifetime has changed"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			req := nodeRequest()
			tt.change(&req)
			assert.Equal(t, tt.want, ca.Stale(pair, req, now))
		})
	}
}

func TestStaleJudgesThePairItself(t *testing.T) {
	ca, req := must(NewCA("ca", now)), nodeRequest()
	pair, namesakes := must(ca.Issue(req, now)), must(must(NewCA("ca", now)).Issue(req, now))

	assert.Equal(t, "there is no certificate", ca.Stale(Pair{}, req, now))
	assert.Contains(t, ca.Stale(Pair{pair.CertPEM[:100], pair.KeyPEM}, req, now), "cannot load")
	assert.Contains(t, ca.Stale(Pair{pair.CertPEM, namesakes.KeyPEM}, req, now), "does not match")
	assert.Equal(t, "another CA signed it", ca.Stale(namesakes, req, now))
	assert.Equal(t, "it is not valid yet", ca.Stale(pair, req, now.Add(-2*time.Hour)))
	assert.Equal(t, "it has expired", ca.Stale(pair, req, now.AddDate(1, 0, 0)))
}
