package pki

import (
	"crypto/x509"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestParseCertificatesTakesBundlesAsPeoplePasteThem(t *testing.T) {
	a, b := must(NewCA("a", now)), must(NewCA("b", now))
	both := a.CertPEM() + b.CertPEM()
	for name, text := range map[string]string{
		"plain":             both,
		"CRLF and BOM":      "\ufeff" + strings.ReplaceAll(both, "\n", "\r\n"),
		"indented":          strings.ReplaceAll(both, "\n", "\n  "),
		"folded":            strings.ReplaceAll(both, "\n", " "),
		"trimmed, joined":   strings.TrimSpace(a.CertPEM()) + strings.TrimSpace(b.CertPEM()),
		"comment and a key": "# a\n" + a.CertPEM() + a.KeyPEM() + b.CertPEM(),
	} {
		certs, err := ParseCertificates(text)
		require.NoError(t, err, name)
		assert.Equal(t, []*x509.Certificate{a.cert, b.cert}, certs, name)
	}
}

func TestParseCertificatesDropsNothingSilently(t *testing.T) {
	ca := must(NewCA("ca", now))
	good := ca.CertPEM()
	for text, want := range map[string]string{
		"":                "no BEGIN CERTIFICATE",
		ca.KeyPEM():       "no BEGIN CERTIFICATE",
		good + good[:100]: "cut short",
		good[:100] + good: "cut short",
		good + strings.Replace(good, "\n", "\n!", 1):      "not base64",
		good + encodePEM(certificateBlock, []byte("not")): "certificate 2 of 2",
	} {
		_, err := ParseCertificates(text)
		assert.ErrorContains(t, err, want)
	}
}

func TestBundleDependsOnlyOnTheSetOfCertificates(t *testing.T) {
	a, b := must(NewCA("a", now)), must(NewCA("b", now))
	bundle := Bundle(a.CertPEM(), b.CertPEM())

	assert.ElementsMatch(t, []*x509.Certificate{a.cert, b.cert}, must(ParseCertificates(bundle)))
	assert.Equal(t, bundle, Bundle(b.CertPEM()+a.KeyPEM()+a.CertPEM(), "", strings.TrimSpace(b.CertPEM()), encodePEM(certificateBlock, []byte("not"))))
	assert.Empty(t, Bundle())
}

func FuzzParseCertificates(f *testing.F) {
	f.Add(must(NewCA("a", now)).CertPEM() + must(NewCA("b", now)).CertPEM())
	f.Fuzz(func(t *testing.T, text string) {
		bundle := Bundle(text)
		require.Equal(t, bundle, Bundle(bundle))
		certs, _ := ParseCertificates(text)
		for _, cert := range certs {
			require.Contains(t, bundle, encodePEM(certificateBlock, cert.Raw))
		}
	})
}
