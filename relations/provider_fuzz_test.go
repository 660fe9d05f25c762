package relations

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/pki"
	"opensearch-charm/juju"
)

func FuzzCertificatesBag(f *testing.F) {
	request := pki.Request{CommonName: "a", DNSNames: []string{"a"}, Server: true, Lifetime: time.Hour}
	csr, _, err := pki.NewCSR(request)
	require.NoError(f, err)
	ca, err := pki.NewCA("root", time.Now())
	require.NoError(f, err)
	pair, err := ca.Issue(request, time.Now())
	require.NoError(f, err)
	answers, err := json.Marshal([]map[string]string{{"certificate_signing_request": csr, "csr": csr, "certificate": pair.CertPEM, "ca": ca.CertPEM()}})
	require.NoError(f, err)
	f.Add(csr, string(answers), "")
	f.Add(csr, "[null]", string(answers))
	f.Fuzz(func(t *testing.T, csr, issued, refused string) {
		var offer CertificateOffer
		bag := juju.Bag{"issued": issued, "refused": refused}
		if decodeList(bag, "issued", &offer.issued) != nil || decodeList(bag, "refused", &offer.refused) != nil {
			return
		}
		answer := offer.Answer(csr)
		assert.False(t, answer.Err != nil && answer.Chain != "")
		assert.Equal(t, answer.Chain == "", answer.Root == "")
	})
}

func FuzzLokiBag(f *testing.F) {
	for _, text := range []string{`{"url": "http://loki:3100/push"}`, `{"url": "HTTPS://[::1]"}`, `{"url": "file:///x"}`, `null`} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		assert.Regexp(t, `^$|^(?i)https?://[^/]`, pushURL(text))
	})
}

func FuzzIngressBag(f *testing.F) {
	for _, text := range []string{`{"url": "http://gw/m-a"}`, `{"url": "HTTPS://[::1]"}`, `{"url": "http://a:b@gw"}`, `{"url": "gw"}`, `"x"`, `null`} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		location, _ := parseIngress(juju.Bag{"ingress": text})
		assert.Regexp(t, `^$|^https?://[^/@]+($|[/?#])`, location)
	})
}
