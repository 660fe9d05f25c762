package relations_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/pki"
	"opensearch-charm/juju"
	"opensearch-charm/relations"
)

func TestCertificatesRequestSaysThatItIsNoCA(t *testing.T) {
	r := relate(t, "requires", "provides")
	r.on("ours", func(c *juju.Client) {
		require.NoError(t, relations.NewCertificates(c, "link", nil).Request("old\n", "new\n"))
	})
	assert.JSONEq(t, `[{"certificate_signing_request": "old\n", "ca": false}, {"certificate_signing_request": "new\n", "ca": false}]`,
		r.Bag(r.relation.ID, "ours/0")["certificate_signing_requests"])
}

func TestCertificatesAnswers(t *testing.T) {
	request := pki.Request{CommonName: "node", Server: true, Lifetime: time.Hour}
	ours, _, err := pki.NewCSR(request)
	require.NoError(t, err)
	others, _, err := pki.NewCSR(request)
	require.NoError(t, err)
	ca, err := pki.NewCA("CA", time.Now())
	require.NoError(t, err)
	pair, err := ca.Issue(request, time.Now())
	require.NoError(t, err)

	quote := func(pem string) []byte {
		// Providers trim what they echo.
		text, err := json.Marshal(strings.TrimSpace(pem))
		require.NoError(t, err)
		return text
	}
	issued := func(csr, ca, more string) string {
		return fmt.Sprintf(`{"certificate_signing_request": %s, "certificate": %s, "ca": %s%s}`, quote(csr), quote(pair.CertPEM), quote(ca), more)
	}
	list := func(entries ...string) juju.Bag {
		return juju.Bag{"certificates": "[" + strings.Join(entries, ",") + "]"}
	}
	refusal := fmt.Sprintf(`[{"csr": %s, "error": {"code": 101, "name": "IP_NOT_ALLOWED", "message": "no"}}]`, quote(ours))
	signed := relations.CertificateAnswer{Chain: pair.CertPEM + ca.CertPEM(), Root: ca.CertPEM()}

	for name, test := range map[string]struct {
		bag    juju.Bag
		answer relations.CertificateAnswer
		err    string
	}{
		"nothing yet":    {bag: juju.Bag{"capabilities": "{}"}},
		"another unit's": {bag: list(issued(others, ca.CertPEM(), ""))},
		"no chain":       {bag: list(issued(ours, ca.CertPEM(), `, "chain": null, "revoked": null`)), answer: signed},
		"chain upside down": {
			bag: list(issued(ours, "", fmt.Sprintf(`, "chain": [%s, %s]`, quote(ca.CertPEM()), quote(pair.CertPEM)))), answer: signed,
		},
		"revoked":      {bag: list(issued(ours, ca.CertPEM(), `, "revoked": true`)), answer: relations.CertificateAnswer{Revoked: true}},
		"signed again": {bag: list(issued(ours, ca.CertPEM(), ""), issued(ours, "", `, "revoked": true`)), answer: signed},
		"no issuer":    {bag: list(issued(ours, "", "")), err: "no CA given has signed it"},
		"refused":      {bag: juju.Bag{"request_errors": refusal}, err: "no (101 IP_NOT_ALLOWED)"},
	} {
		relate(t, "requires", "provides").theyPublish(test.bag).on("ours", func(c *juju.Client) {
			offer, err := relations.NewCertificates(c, "link", nil).Offer()
			require.NoError(t, err, name)
			if answer := offer.Answer(ours); test.err == "" {
				assert.Equal(t, test.answer, answer, name)
			} else {
				assert.ErrorContains(t, answer.Err, test.err, name)
			}
		})
	}

	relate(t, "requires", "provides").theyPublish(juju.Bag{"certificates": "{"}).on("ours", func(c *juju.Client) {
		_, err := relations.NewCertificates(c, "link", nil).Ready()
		var status juju.Status
		require.ErrorAs(t, err, &status)
		assert.Equal(t, juju.StateBlocked, status.State)
	})
}
