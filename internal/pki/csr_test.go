package pki

import (
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestProviderThatCopiesTheCSRIssuesWhatWasAsked(t *testing.T) {
	provider := must(NewCA("provider", now))
	serverOnly, clientOnly := nodeRequest(), nodeRequest()
	serverOnly.Client, clientOnly.Server = false, false
	clientOnly.CommonName = strings.Repeat("long", 20)

	for _, req := range []Request{nodeRequest(), serverOnly, clientOnly} {
		csrPEM, keyPEM, err := NewCSR(req)
		require.NoError(t, err)
		block, _ := pem.Decode([]byte(csrPEM))
		csr := must(x509.ParseCertificateRequest(block.Bytes))
		require.NoError(t, csr.CheckSignature())

		template := newTemplate(csr.Subject, now, now.Add(req.Lifetime))
		template.ExtraExtensions = csr.Extensions
		der := must(x509.CreateCertificate(rand.Reader, template, provider.cert, csr.PublicKey, provider.key))
		assert.Empty(t, provider.Stale(Pair{encodePEM(certificateBlock, der), keyPEM}, req, now))
	}
}

func TestNewCSRRefusesABadRequest(t *testing.T) {
	_, _, err := NewCSR(Request{CommonName: "a", Server: true, DNSNames: []string{"a b"}})
	assert.ErrorContains(t, err, "not a DNS name")
}

func TestSameCSR(t *testing.T) {
	csr, key, err := NewCSR(nodeRequest())
	require.NoError(t, err)
	renewal, _, err := NewCSR(nodeRequest())
	require.NoError(t, err)

	assert.True(t, SameCSR(csr, strings.TrimSpace(csr)))
	assert.True(t, SameCSR(csr, strings.ReplaceAll(csr, "\n", "\r\n")))
	assert.False(t, SameCSR(csr, renewal))
	assert.False(t, SameCSR(csr, csr+renewal))
	assert.False(t, SameCSR("", ""))
	assert.False(t, SameCSR(key, key))
}
