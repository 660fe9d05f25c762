package opensearch

import (
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/pki"
	"opensearch-charm/internal/testbench/model"
	"opensearch-charm/internal/testbench/sim"
)

// assertVerifies checks the HTTP certificate that each node serves, as a client would.
func (r rig) assertVerifies(hosts ...string) {
	r.t.Helper()
	for _, u := range r.Units() {
		for _, host := range hosts {
			assert.NoError(r.t, u.Node.Certificate("http").VerifyHostname(host), u.Name)
		}
	}
}

// clientHosts is what juju status shows for the application, and what a port-forward listens on.
func (r rig) clientHosts() []string {
	apps := r.Model.Snapshot().Applications
	app := apps[slices.IndexFunc(apps, func(app model.ApplicationInfo) bool { return app.Name == sim.App })]
	return []string{app.Address, "localhost", "127.0.0.1", "::1"}
}

// execTool runs a hook tool on a unit, as juju exec does.
func (r rig) execTool(u *sim.Unit, tool string, args ...string) {
	r.t.Helper()
	hook, err := r.Model.Exec(u.Name)
	r.Must(err)
	_, stderr, code := hook.Tool(tool, args, nil)
	require.Zero(r.t, code, string(stderr))
	r.Must(hook.Finish(0))
}

func TestClientsVerifyTheApplicationsAddressAndLocalhost(t *testing.T) {
	for name, prepare := range map[string]func(rig){
		"own":      func(rig) {},
		"provided": func(r rig) { r.relateSigner(nil) },
	} {
		t.Run(name, func(t *testing.T) {
			r := deployed(t, "3.5", 2)
			prepare(r)
			r.settle()
			r.assertVerifies(r.clientHosts()...)
			assert.Error(t, r.Unit(0).Node.Certificate("transport").VerifyHostname("localhost"))

			// Juju rewrites the key when the Service is made anew.
			for _, u := range r.Units() {
				r.execTool(u, "relation-set", "-r", "0", "ingress-address=10.152.183.7")
			}
			r.settle()
			r.requireActive()
			r.assertVerifies("10.152.183.7", "localhost")
			r.assertStarts(1, 1)
		})
	}
}

func TestProvidedCertificateFromBeforeTheAddressIsReplacedAndServesMeanwhile(t *testing.T) {
	r := deployed(t, "3.5", 1)
	u := r.Unit(0)
	ca := r.relateSigner(nil)
	r.settle()
	csr, key, err := pki.NewCSR(pki.Request{CommonName: u.Node.Host, DNSNames: []string{u.Node.Host}, Server: true})
	r.Must(err)
	old := fmt.Sprintf(`{"version":1,"data":[{"key":%q,"csr":%q,"asked":"2030-01-01T00:00:00Z"}]}`, key, csr)
	id := ""
	for _, secret := range r.Model.Secrets() {
		if secret.Label == "http-keys-0" {
			id = secret.ID
		}
	}
	r.execTool(u, "secret-set", id, "version=1", "keys="+old)
	requests, err := json.Marshal([]map[string]string{{"certificate_signing_request": csr}})
	r.Must(err)
	r.execTool(u, "relation-set", "-r", fmt.Sprint(ca.relation), "certificate_signing_requests="+string(requests))
	ca.sign()
	ca.silent = true
	ca.act()
	r.Settle()
	r.assertStatus("^active: .*waiting for the provider to renew")
	r.assertIssuer("First CA")
	require.Empty(t, u.Node.Certificate("http").IPAddresses)

	ca.silent = false
	ca.act()
	r.settle()
	r.requireActive()
	r.assertVerifies(r.clientHosts()...)
	r.assertStarts(1)
}

func TestProviderThatRefusesAddressesIsAskedForNamesAlone(t *testing.T) {
	r := deployed(t, "3.5", 1)
	ca := r.relateSigner(func(s *signer) { s.silent = true })
	r.Settle()
	require.NotEmpty(t, addressesIn(t, ca.requests()[0]))
	ca.refuse("101")
	r.Settle()
	require.Len(t, ca.requests(), 1)
	assert.Empty(t, addressesIn(t, ca.requests()[0]))

	ca.silent = false
	ca.act()
	r.settle()
	r.requireActive()
	r.assertIssuer("First CA")
	r.assertVerifies(sim.App)
}

// refuse answers the first request with an error of that code.
func (s *signer) refuse(code string) {
	csr, err := json.Marshal(s.requests()[0])
	s.r.Must(err)
	s.publish("request_errors", `[{"csr": `+string(csr)+`, "error": {"code": `+code+`, "name": "NAME", "message": "not today"}}]`)
}

func addressesIn(t *testing.T, csr string) []net.IP {
	t.Helper()
	block, _ := pem.Decode([]byte(csr))
	request, err := x509.ParseCertificateRequest(block.Bytes)
	require.NoError(t, err)
	return request.IPAddresses
}
