package pki

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// issued returns an authority, and a pair that it has signed.
func issued(f *testing.F) (*CA, Pair) {
	f.Helper()
	ca, err := NewCA("root", time.Now())
	require.NoError(f, err)
	pair, err := ca.Issue(Request{CommonName: "leaf", DNSNames: []string{"leaf"}, Server: true, Lifetime: time.Hour}, time.Now())
	require.NoError(f, err)
	return ca, pair
}

func FuzzParseCA(f *testing.F) {
	ca, leaf := issued(f)
	f.Add(ca.CertPEM(), ca.KeyPEM())
	f.Add(ca.CertPEM(), leaf.KeyPEM)
	f.Add(leaf.CertPEM, leaf.KeyPEM)
	f.Fuzz(func(t *testing.T, cert, key string) {
		if parsed, err := ParseCA(cert, key); err == nil {
			assert.True(t, parsed.cert.IsCA)
			assert.Equal(t, cert, parsed.CertPEM())
		}
	})
}

func FuzzBuildChain(f *testing.F) {
	ca, leaf := issued(f)
	f.Add(leaf.CertPEM, ca.CertPEM(), "")
	f.Add(leaf.CertPEM+ca.CertPEM(), "", ca.CertPEM()+leaf.CertPEM)
	f.Fuzz(func(t *testing.T, cert, authority, others string) {
		chain, root, err := BuildChain(cert, authority, others)
		if err != nil {
			return
		}
		certs, err := ParseCertificates(chain)
		require.NoError(t, err)
		for i, signer := range certs[1:] {
			assert.NoError(t, signer.CheckSignature(certs[i].SignatureAlgorithm, certs[i].RawTBSCertificate, certs[i].Signature))
		}
		assert.Contains(t, chain, root)
	})
}
