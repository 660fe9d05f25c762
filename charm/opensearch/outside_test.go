package opensearch

import (
	"bytes"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/kube"
	"opensearch-charm/internal/testbench/model"
	"opensearch-charm/internal/testbench/sim"
)

const outsideService = "Service/" + sim.App + "-external"

// withNodePort plays the API server, which chooses one for each Service.
func withNodePort(object kube.Object) kube.Object {
	object.Spec = bytes.Replace(object.Spec, []byte(`"port":9200`), []byte(`"port":9200,"nodePort":30920`), 1)
	return object
}

// giveAddress plays the cloud.
func (k *fakeKubernetes) giveAddress(field, host string) {
	service := k.objects[outsideService]
	service.Status = fmt.Appendf(nil, `{"loadBalancer":{"ingress":[{%q:%q}]}}`, field, host)
	k.objects[outsideService] = service
}

func exposable(t *testing.T, units int) (rig, *fakeKubernetes) {
	t.Helper()
	r, k := newKubernetesRig(t, 0)
	r.Deploy("2.19", model.DeployOptions{Units: units})
	r.settle()
	r.requireActive()
	return r.withIndices(), k
}

func TestOutsideClientGetsAnAddressOnlyOnceEveryCertificateNamesIt(t *testing.T) {
	r, k := exposable(t, 2)
	near, far := r.relateClient("near", "index", "logs"), r.relateClient("far", "index", "logs", "external-node-connectivity", "true")
	r.settle()
	inside := near.answer()["endpoints"]
	assert.Equal(t, inside, far.answer()["endpoints"])
	assert.Regexp(t, "^active: .*far asks for external-node-connectivity: set expose_external", r.Leader().Status())

	k.trust(false)
	r.configure("expose_external", "LoadBalancer", "loadbalancer_extra_annotations", "example.com/internal: true")
	assert.Regexp(t, "^blocked: .*run juju trust", r.Leader().Status())
	assert.True(t, far.works())

	ca := r.relateSigner(nil)
	k.trust(true)
	r.settle()
	assert.Regexp(t, "^waiting: .*load balancer's address", r.Leader().Status())
	assert.Equal(t, map[string]string{"example.com/internal": "true"}, k.objects[outsideService].Annotations)

	// No event tells of the address, nor of its change.
	before := inside
	for _, given := range [][3]string{{"hostname", "lb.example.com", "lb.example.com:9200"}, {"ip", "2001:db8::7", "[2001:db8::7]:9200"}} {
		ca.silent = true
		k.giveAddress(given[0], given[1])
		r.Run(6 * time.Minute)
		assert.Regexp(t, "^waiting: .*certificate of opensearch/0 to name "+given[1], r.Leader().Status())
		assert.Equal(t, before, far.answer()["endpoints"])

		ca.silent = false
		ca.act()
		r.settle()
		r.requireActive()
		r.assertIssuer("First CA")
		r.assertVerifies(given[1])
		before = given[2]
		assert.Equal(t, before, far.answer()["endpoints"])
	}
	assert.Error(t, r.Leader().Node.Certificate("http").VerifyHostname("lb.example.com"))
	assert.Equal(t, inside, near.answer()["endpoints"])
	assert.Regexp(t, `^https://\[2001:db8::7\]:9200,https://opensearch\.[\w-]+\.svc:9200$`, r.action(r.Unit(1), "get-password", nil)["urls"])

	r.configure("expose_external", "false")
	assert.NotContains(t, k.objects, outsideService)
	assert.Equal(t, inside, far.answer()["endpoints"])
	r.assertStarts(1, 1)
}

func TestOutsideServiceOutlastsMistakesAndANewLeader(t *testing.T) {
	r, k := exposable(t, 2)
	far := r.relateClient("far", "index", "logs", "external-node-connectivity", "true")
	r.configure("expose_external", "nodeport", "certificate_extra_sans", "search.example.com")
	const endpoints = "host-of-opensearch-0:30920,host-of-opensearch-1:30920"
	assert.Equal(t, endpoints, far.answer()["endpoints"])

	for _, mistakes := range [][]string{
		{"expose_external", "true", "certificate_extra_sans", "https://search.example.com"},
		// Without its annotations, a load balancer might face the internet.
		{"expose_external", "loadbalancer", "loadbalancer_extra_annotations", "{"},
	} {
		r.Effects = nil
		r.configure(mistakes...)
		r.Elect(r.Unit(1))
		r.Run(6 * time.Minute)
		r.assertStatus(`^blocked: .*\+1 more`)
		assert.Empty(t, r.effects(outsideService))
		assert.Equal(t, endpoints, far.answer()["endpoints"])
		r.assertVerifies("search.example.com", "host-of-opensearch-0", "host-of-opensearch-1")
	}
	r.configure("expose_external", "nodeport", "certificate_extra_sans", "", "loadbalancer_extra_annotations", "")
	r.requireActive()
	assert.Error(t, r.Leader().Node.Certificate("http").VerifyHostname("search.example.com"))

	// A pod that moves is no news, but a Kubernetes node that fails is.
	k.movedTo = map[string]string{"opensearch-0": "spare"}
	served := r.Unit(1).Node.Certificate("http")
	r.Must(r.Model.DeletePod(r.Unit(0).Name))
	r.settle()
	assert.Equal(t, served, r.Unit(1).Node.Certificate("http"))
	assert.Equal(t, endpoints, far.answer()["endpoints"])
	k.nodeReady = map[string]string{"host-of-opensearch-0": "Unknown"}
	r.Run(6 * time.Minute)
	assert.Equal(t, "host-of-opensearch-1:30920,spare:30920", far.answer()["endpoints"])

	delete(k.objects, outsideService)
	r.Run(6 * time.Minute)
	assert.Contains(t, k.objects, outsideService)

	k.trust(false)
	r.configure("expose_external", "false")
	assert.Regexp(t, "^blocked: .*cannot delete the outside Service: run juju trust", r.Leader().Status())
	k.trust(true)
	r.settle()
	assert.NotContains(t, k.objects, outsideService)
}

func TestOutsideServiceIsMadeWhenTheRightsComeAfterTheOption(t *testing.T) {
	r, k := exposable(t, 2)
	k.failure = kube.ErrForbidden
	r.Config("expose_external", "nodeport")
	r.Run(5 * time.Second)
	k.failure = nil
	r.Run(time.Minute)
	assert.Contains(t, k.objects, outsideService)
}

func (s *signer) refuseNewest() {
	requests := s.requests()
	csr, err := json.Marshal(requests[len(requests)-1])
	s.r.Must(err)
	s.publish("request_errors", `[{"csr": `+string(csr)+`, "error": {"code": 101, "name": "NAME", "message": "not today"}}]`)
	s.r.Settle()
}

func TestOutsideHostOfTheCloudsDoesNotKeepAProviderFromSigning(t *testing.T) {
	r, k := exposable(t, 1)
	r.configure("expose_external", "loadbalancer", "certificate_extra_sans", "search.example.com")
	k.giveAddress("hostname", "lb.cloud.example")
	r.Run(6 * time.Minute)
	ca := r.relateSigner(func(s *signer) { s.silent = true })
	r.Settle()
	ca.refuseNewest()
	ca.silent = false
	ca.act()
	r.Run(6 * time.Minute)
	r.assertStatus("^active: .*certificate of opensearch/0 does not name lb.cloud.example")
	r.assertIssuer("First CA")
	r.assertVerifies("search.example.com")
}

func TestOutsideHostThatAProviderLeavesOutOrRefusesIsReported(t *testing.T) {
	r := deployed(t, "3.5", 1)
	ca := r.relateSigner(func(s *signer) {
		s.spoil = func(c *x509.Certificate) {
			c.DNSNames = slices.DeleteFunc(c.DNSNames, func(name string) bool { return name == "not-ours.example.com" })
		}
	})
	r.configure("certificate_extra_sans", "*.example.org, not-ours.example.com")
	r.assertStatus("^blocked: .*left out not-ours.example.com: allow it")
	r.assertVerifies("any.example.org")

	// The last certificate serves meanwhile, and a corrected option is asked for at once.
	ca.silent = true
	r.configure("certificate_extra_sans", "refused.example.com")
	ca.refuseNewest()
	ca.refuseNewest()
	r.assertStatus("^blocked: .*refuses to sign")
	r.assertIssuer("First CA")
	ca.silent = false
	r.configure("certificate_extra_sans", "192.0.2.7")
	r.requireActive()
	r.assertVerifies("192.0.2.7")
	r.assertStarts(1)
}

func TestOutsideProxyGetsEveryHostAndTheCAsInForce(t *testing.T) {
	r := deployed(t, "3.5", 1)
	proxy := r.relateOther("proxy", "provides: {ingress: {interface: ingress}}")
	r.Scale(2)
	r.settle()
	r.assertStatus(`^waiting: \(ingress\)`)
	for _, u := range r.Units() {
		assert.Equal(t, fmt.Sprintf("%q", u.Node.Host), r.Model.Bag(proxy.relation, u.Name)["host"])
	}
	assert.Subset(t, proxy.answer(), map[string]string{"name": `"opensearch"`, "port": "9200", "scheme": `"https"`, "strip-prefix": "true"})

	proxy.publish("ingress", `{"url": "gw.example.com"}`)
	r.settle()
	assert.Regexp(t, `^blocked: \(ingress\) the provider's URL`, r.Leader().Status())
	proxy.publish("ingress", `{"url": "https://gw.example.com/m-opensearch"}`)
	r.settle()
	assert.Regexp(t, "^active: .*integrate opensearch:send-ca-cert", r.Leader().Status())
	assert.Contains(t, r.action(r.Leader(), "get-password", nil)["urls"], "https://gw.example.com/m-opensearch,")

	receiver := r.relateOther("receiver", "requires: {receive-ca-cert: {interface: certificate_transfer}}")
	for _, change := range []func(){
		func() {},
		func() { r.action(r.Leader(), "rotate-ca", map[string]any{"grace": "0s"}) },
		func() { r.relateSigner(nil) },
	} {
		change()
		r.settle()
		r.requireActive()
		var bundles []string
		r.Must(json.Unmarshal([]byte(receiver.answer()["certificates"]), &bundles))
		require.Len(t, bundles, 1)
		options := x509.VerifyOptions{Roots: x509.NewCertPool(), CurrentTime: r.Now(), DNSName: r.Unit(1).Node.Host}
		options.Roots.AppendCertsFromPEM([]byte(bundles[0]))
		_, err := r.Unit(1).Node.Certificate("http").Verify(options)
		assert.NoError(t, err)
		assert.Equal(t, receiver.answer()["certificates"], "["+r.Model.Bag(receiver.relation, r.Unit(1).Name)["ca"]+"]", "for version 0")
	}

	// A new unit serves the charm's CA at first, which is no news to the proxy.
	receiver.publish("version", "1")
	r.settle()
	assert.NotContains(t, r.Model.Bag(receiver.relation, r.Unit(1).Name), "ca")
	sent := receiver.answer()["certificates"]
	r.Inject = func(sim.Call) sim.Fault {
		assert.Equal(t, sent, receiver.answer()["certificates"])
		return sim.None
	}
	r.Scale(3)
	r.settle()

	proxy.remove()
	r.settle()
	assert.NotContains(t, r.action(r.Leader(), "get-password", nil)["urls"], "gw.example.com")
}
