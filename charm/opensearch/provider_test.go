package opensearch

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/testbench/model"
	"opensearch-charm/internal/testbench/sim"
)

// signer plays a provider of certificates.
type signer struct {
	otherSide
	ca    *x509.Certificate
	caKey *ecdsa.PrivateKey
	// silent keeps it from signing, and spoil changes what it signs.
	silent bool
	spoil  func(*x509.Certificate)
	issued map[string]signed
}

type signed struct {
	CSR         string `json:"certificate_signing_request"`
	Certificate string `json:"certificate"`
	CA          string `json:"ca"`
	Revoked     bool   `json:"revoked"`
}

const providedLifetime = 30 * time.Minute

func (r rig) relateSigner(prepare func(*signer)) *signer {
	s := &signer{otherSide: r.relateOther("ca", "provides: {certificates: {interface: tls-certificates}}"), issued: map[string]signed{}}
	s.changeCA("First CA")
	if prepare != nil {
		prepare(s)
	}
	r.Others = func(hook *model.Hook) int {
		if event := hook.Event(); event.Kind == model.RelationChanged && event.Relation == s.relation {
			s.publishIn(hook, "certificates", s.sign())
		}
		return 0
	}
	s.act()
	return s
}

func (s *signer) newKey() *ecdsa.PrivateKey {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	s.r.Must(err)
	return key
}

func (s *signer) create(template, issuer *x509.Certificate) *x509.Certificate {
	der, err := x509.CreateCertificate(rand.Reader, template, issuer, template.PublicKey, s.caKey)
	s.r.Must(err)
	certificate, err := x509.ParseCertificate(der)
	s.r.Must(err)
	return certificate
}

// changeCA revokes all that the last one signed.
func (s *signer) changeCA(name string) {
	s.caKey = s.newKey()
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, PublicKey: s.caKey.Public(), IsCA: true, BasicConstraintsValid: true,
		NotBefore: sim.Epoch.AddDate(0, 0, -1), NotAfter: sim.Epoch.AddDate(1, 0, 0),
	}
	s.ca = s.create(template, template)
	for csr, entry := range s.issued {
		entry.Revoked = true
		s.issued[csr] = entry
	}
}

func pemOf(certificate *x509.Certificate) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw}))
}

func (s *signer) requests() (csrs []string) {
	for _, unit := range s.r.Model.Units(sim.App) {
		var entries []struct {
			CSR string `json:"certificate_signing_request"`
		}
		if text := s.r.Model.Bag(s.relation, unit)["certificate_signing_requests"]; text != "" {
			s.r.Must(json.Unmarshal([]byte(text), &entries))
		}
		for _, entry := range entries {
			csrs = append(csrs, entry.CSR)
		}
	}
	return csrs
}

// sign returns the certificates of the requests that are published now.
func (s *signer) sign() string {
	list := []signed{}
	for _, csr := range s.requests() {
		if _, known := s.issued[csr]; !known && !s.silent {
			block, _ := pem.Decode([]byte(csr))
			request, err := x509.ParseCertificateRequest(block.Bytes)
			s.r.Must(err)
			for _, pod := range s.r.Model.Pods() {
				require.NotContains(s.r.t, strings.Fields(strings.Trim(fmt.Sprint(request.IPAddresses), "[]")), pod.Address)
			}
			template := &x509.Certificate{
				Subject: request.Subject, DNSNames: request.DNSNames, IPAddresses: request.IPAddresses, PublicKey: request.PublicKey,
				NotBefore: s.r.Now(), NotAfter: s.r.Now().Add(providedLifetime),
			}
			if s.spoil != nil {
				s.spoil(template)
			}
			s.issued[csr] = signed{CSR: csr, Certificate: pemOf(s.create(template, s.ca)), CA: pemOf(s.ca)}
		}
		if entry, known := s.issued[csr]; known {
			list = append(list, entry)
		}
	}
	text, err := json.Marshal(list)
	s.r.Must(err)
	return string(text)
}

func (s *signer) act() { s.publish("certificates", s.sign()) }

func (r rig) assertIssuer(name string) {
	r.t.Helper()
	for _, u := range r.Units() {
		assert.Equal(r.t, name, u.Node.Certificate("http").Issuer.CommonName, u.Name)
		assert.Equal(r.t, ownCA, u.Node.Certificate("transport").Issuer.CommonName, u.Name)
	}
}

const ownCA = sim.App + " CA"

func TestProviderComesChangesAndGoesWithNoRestartAndNoSurprise(t *testing.T) {
	r := serving(t, 3)
	client := r.relateClient("app", "index", "logs")
	r.settle()
	bundle := func() string { return client.secret(client.answer()["secret-tls"])["tls-ca"] }
	own := bundle()
	r.Inject = func(call sim.Call) sim.Fault {
		options := x509.VerifyOptions{Roots: x509.NewCertPool(), CurrentTime: r.Now()}
		options.Roots.AppendCertsFromPEM([]byte(bundle()))
		if node := call.Unit.Node; node != nil && (call.Changes || call.To == "api") {
			_, err := node.Certificate("http").Verify(options)
			require.NoError(t, err, "the client does not trust %s", call.Unit.Name)
		}
		return sim.None
	}

	ca := r.relateSigner(func(s *signer) { s.silent = true })
	r.Settle()
	r.assertStatus("^waiting: .*waiting for the provider.*serving the charm's own certificate")
	ca.silent = false
	ca.act()
	r.settle()
	r.requireActive()
	r.assertIssuer("First CA")
	assert.Equal(t, pemOf(ca.ca), bundle())
	assert.Equal(t, own, r.Unit(1).File("charm/ca.crt"))

	r.Elect(r.Unit(1))
	ca.changeCA("Second CA")
	ca.act()
	r.settle()
	r.requireActive()
	r.assertIssuer("Second CA")
	assert.Equal(t, pemOf(ca.ca), bundle())
	assert.Len(t, ca.requests(), 3)

	ca.remove()
	r.settle()
	r.requireActive()
	r.assertIssuer(ownCA)
	assert.Equal(t, own, bundle())
	r.assertStarts(1, 1, 1)
	for _, secret := range r.Model.Secrets() {
		assert.NotContains(t, secret.Label, "http-keys")
		assert.Len(t, secret.Revisions, 1, secret.Label)
	}
}

func TestProviderCAReachesAClientWhoseRequestIsUnreadableOrBlank(t *testing.T) {
	r := serving(t, 1)
	unreadable, blank := r.relateClient("unreadable", "index", "logs"), r.relateClient("blank", "index", "logs")
	r.Settle()
	unreadable.publish("version", "v7")
	blank.publish("index", "")
	ca := r.relateSigner(nil)
	r.settle()
	for _, client := range []otherSide{unreadable, blank} {
		assert.Equal(t, pemOf(ca.ca), client.secret(client.answer()["secret-tls"])["tls-ca"], client.app)
	}
}

func TestProvidedCertificateOutlivesThePodAndTheBundleAScaleDown(t *testing.T) {
	r := serving(t, 3)
	client := r.relateClient("app", "index", "logs")
	ca := r.relateSigner(nil)
	r.settle()
	served := r.Unit(1).Node.Certificate("http")
	revision := func() int {
		secret, err := r.Model.Secret(client.answer()["secret-tls"])
		r.Must(err)
		return secret.Revision
	}
	before := revision()
	r.Unit(1).LosePod()
	r.Until("the new pod serves", func() bool { return r.Unit(1).Starts == 2 && r.Unit(1).Node != nil })
	assert.True(t, served.Equal(r.Unit(1).Node.Certificate("http")))
	r.settle()
	r.Scale(2)
	r.settle()
	assert.Len(t, ca.issued, 3)
	assert.Equal(t, before, revision())
}

func TestProvidedCertificateIsRenewedAndServesMeanwhile(t *testing.T) {
	r := deployed(t, "3.5", 1)
	ca := r.relateSigner(nil)
	r.settle()
	first := r.Unit(0).Node.Certificate("http")
	ca.silent = true
	r.Until("the unit asks again", func() bool { return len(ca.requests()) == 2 })
	assert.WithinDuration(t, first.NotBefore.Add(providedLifetime*2/3), r.Now(), 5*time.Second)
	r.Unit(0).DeletePod()
	r.settle()
	assert.True(t, first.Equal(r.Unit(0).Node.Certificate("http")))
	r.assertStatus("^active: .*waiting for the provider to renew")

	ca.silent = false
	ca.act()
	r.settle()
	r.requireActive()
	r.assertIssuer("First CA")
	assert.False(t, first.Equal(r.Unit(0).Node.Certificate("http")))
	assert.Len(t, ca.requests(), 1)

	r.Note("the next one expires unanswered")
	ca.silent = true
	r.Run(providedLifetime)
	r.settle()
	r.assertIssuer(ownCA)
	r.assertStatus("^waiting: .*serving the charm's own certificate")
	assert.Len(t, ca.requests(), 1)
	r.assertStarts(2)
}

func TestProvidedCertificateThatIsUnusableIsNotServed(t *testing.T) {
	for status, spoil := range map[string]func(*signer, *x509.Certificate){
		"blocked: .*for another key":        func(s *signer, c *x509.Certificate) { c.PublicKey = s.newKey().Public() },
		"blocked: .*valid for elsewhere":    func(_ *signer, c *x509.Certificate) { c.DNSNames = []string{"elsewhere"} },
		"blocked: .*incompatible key usage": func(_ *signer, c *x509.Certificate) { c.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth} },
		"waiting: .*not valid before":       func(_ *signer, c *x509.Certificate) { c.NotBefore = c.NotAfter.Add(-time.Minute) },
		"waiting: .*expired at": func(_ *signer, c *x509.Certificate) {
			c.NotBefore, c.NotAfter = c.NotBefore.Add(-time.Hour), c.NotAfter.Add(-time.Hour)
		},
	} {
		t.Run(status, func(t *testing.T) {
			r := deployed(t, "2.19", 1)
			ca := r.relateSigner(func(s *signer) { s.spoil = func(c *x509.Certificate) { spoil(s, c) } })
			r.settle()
			r.assertStatus("^" + status)
			r.assertIssuer(ownCA)
			assert.Len(t, ca.issued, 1, "it does not ask without end")
		})
	}
}

func TestProviderThatRefusesSaysWhy(t *testing.T) {
	r := deployed(t, "2.19", 1)
	ca := r.relateSigner(func(s *signer) { s.silent = true })
	r.Settle()
	// The first refusal only makes the unit ask for less.
	ca.refuse("102")
	r.Settle()
	for code, state := range map[string]string{"102": "blocked", "201": "waiting"} {
		ca.refuse(code)
		r.settle()
		r.assertStatus("^" + state + `: .*not today \(` + code + ".*own certificate")
	}
	ca.publish("request_errors", "{")
	r.settle()
	r.assertStatus("^blocked: .*request_errors is malformed")
	r.assertIssuer(ownCA)
}

func TestProvidedCertificateThatCannotBeReloadedIsRolled(t *testing.T) {
	r := deployed(t, "2.19", 3)
	r.AnyRestart = true
	for _, u := range r.Units() {
		u.Node.RefusesCertificates = true
	}
	r.relateSigner(nil)
	r.settle()
	r.requireActive()
	r.assertIssuer("First CA")
	r.assertStarts(2, 2, 2)
}
