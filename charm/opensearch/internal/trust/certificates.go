package trust

import (
	"context"
	"errors"
	"net"
	"net/http"
	"slices"
	"strings"

	"opensearch-charm/charm/opensearch/internal/unit"
	"opensearch-charm/charm/opensearch/internal/workload"
	"opensearch-charm/internal/api"
	"opensearch-charm/internal/node"
	"opensearch-charm/internal/pki"
	"opensearch-charm/internal/stored"
	"opensearch-charm/juju"
)

// namesRequest names the pod, and the Service in front of all pods, in each form
// that resolves inside the cluster.
func (p *Part) namesRequest() pki.Request {
	request := pki.Request{
		CommonName: p.Node.Image.Host, OrganizationalUnit: "http", Organization: unit.Organization,
		Server: true, Lifetime: p.Peers.Shared.CertificateLifetime,
	}
	pod := strings.Split(p.Node.Image.Host, ".")
	service := slices.Concat([]string{p.Juju.Unit.App()}, pod[min(2, len(pod)):])
	// Beside the full names: pod, pod.headless, and those with the model and "svc".
	for _, name := range [][]string{pod, service} {
		request.DNSNames = append(request.DNSNames, strings.Join(name, "."))
		for n := 1; n <= slices.Index(name, "svc")+1 && n < len(name); n++ {
			request.DNSNames = append(request.DNSNames, strings.Join(name[:n], "."))
		}
	}
	return request
}

// httpRequest adds the address that juju status shows for the application, what a
// client of kubectl port-forward dials, and the hosts outside the Kubernetes cluster.
func (p *Part) httpRequest() pki.Request {
	request := p.namesRequest()
	request.DNSNames = append(request.DNSNames, "localhost")
	request.IPs = []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback}
	if p.Peers.Address != nil {
		request.IPs = append(request.IPs, p.Peers.Address)
	}
	return request.WithHosts(p.Peers.Shared.Outside.Hosts())
}

// withPodAddress is for the charm's own certificates, which last no longer than the pod.
func (p *Part) withPodAddress(request pki.Request) pki.Request {
	if ip := net.ParseIP(p.Node.Image.Address); ip != nil {
		request.IPs = append(request.IPs, ip)
	}
	return request
}

func (p *Part) transportRequest() pki.Request {
	request := p.withPodAddress(p.namesRequest())
	request.CommonName, request.OrganizationalUnit, request.Client = p.Juju.Unit.Pod(), "node", true
	request.DNSNames = []string{p.Node.Image.Host}
	return request
}

// WriteCertificates signs what is missing or due. But for the operator's, the keys
// never leave the pod, and are made anew with the container.
func (p *Part) WriteCertificates() (node.Certificates, error) {
	keys, err := p.readKeyChoices()
	if err != nil {
		return node.Certificates{}, err
	}
	roots := p.Unit.Authority.Roots()
	// The CAs of other clusters vouch for nodes alone. On HTTP they would for administrators.
	nodeRoots := roots + p.Peers.Shared.RemoteCAs
	if err := p.Files.WriteCAs(roots, nodeRoots); err != nil {
		return node.Certificates{}, err
	}
	transport, err := p.sign(workload.Transport, p.transportRequest(), keys[workload.Transport])
	if err != nil {
		return node.Certificates{}, err
	}
	served, root, err := p.writeHTTPCertificate(keys[workload.HTTP])
	if err != nil {
		return node.Certificates{}, err
	}
	p.hosts, _ = splitHosts(served, p.Peers.Shared.Outside.ServiceHosts())
	written := node.Certificates{
		Transport: stored.Digest(transport.CertPEM), HTTP: stored.Digest(served.CertPEM), Authority: root,
		TransportCAs: strings.Join(unit.RootDigests(nodeRoots), " "), HTTPCAs: strings.Join(unit.RootDigests(roots), " "),
	}
	if leaf, err := transport.Leaf(); err == nil {
		written.TransportEnd = leaf.NotAfter.Unix()
	}
	_, err = p.sign(workload.Watcher, unit.AdminRequest(min(unit.AdminLifetime, p.Peers.Shared.CertificateLifetime)), keyChoice{})
	return written, err
}

// sign keeps the pair that the files hold while it is fit, and otherwise
// replaces it with one of the charm's own CA.
func (p *Part) sign(use workload.Use, request pki.Request, key keyChoice) (pki.Pair, error) {
	pair, err := p.Files.ReadPair(use)
	if err != nil {
		return pki.Pair{}, err
	}
	request.KeyPEM = key.Key
	reason := p.Unit.Authority.Stale(pair, request, p.Now())
	if key.rejects(pair.KeyPEM) {
		reason = "another key has been set"
	}
	if reason != "" {
		if pair.CertPEM != "" {
			p.Juju.Logf(juju.Info, "renewing the %s certificate: %s", use, reason)
		}
		if pair, err = p.Unit.Authority.Issue(request, p.Now()); err != nil {
			return pki.Pair{}, err
		}
	}
	leaf, err := pair.Leaf()
	if err != nil {
		return pki.Pair{}, err
	}
	p.Unit.WakeBy(pki.RenewAt(leaf))
	return pair, p.Files.WritePair(use, pair)
}

// reloadCertificates has a running node load its new certificates. If it will
// not, it gets them in a rolling restart.
func (p *Part) reloadCertificates(ctx context.Context) error {
	if p.Live.Local == nil {
		return p.restartLeftBehind(ctx)
	}
	reload := func(layer string, take func(*node.Certificates)) error {
		live := p.Node.Process.Live
		if take(&live.Certificates); live.Certificates == p.Node.Process.Live.Certificates {
			return nil
		}
		err := p.Live.Local.ReloadCertificates(ctx, layer)
		var answer *api.Error
		if errors.As(err, &answer) && answer.Status != http.StatusServiceUnavailable && answer.Status != http.StatusTooManyRequests {
			p.Juju.Logf(juju.Warning, "cannot reload the %s certificate: %v", layer, err)
			p.Node.ReloadRefused = append(p.Node.ReloadRefused, layer+" certificate")
			return nil
		}
		if err != nil {
			return err
		}
		return p.Node.SetLive(live)
	}
	wanted, before := p.Files.Staged.Certificates, p.Node.Process.Live.Certificates
	err := errors.Join(
		reload("transport", func(live *node.Certificates) {
			live.Transport, live.TransportEnd, live.TransportCAs = wanted.Transport, wanted.TransportEnd, wanted.TransportCAs
		}),
		reload("http", func(live *node.Certificates) {
			live.HTTP, live.Authority, live.HTTPCAs = wanted.HTTP, wanted.Authority, wanted.HTTPCAs
		}),
	)
	if p.Node.Process.Live.Certificates.HTTP != before.HTTP {
		// The client in hand may not trust the new certificate.
		p.Node.Probe(ctx)
		err = errors.Join(err, p.Live.Silence)
	}
	return err
}

// restartLeftBehind restarts a node that knows only a CA which has been replaced, as one
// can whose application had no units at the time. Nobody can ask it to reload, and no
// node lets it in, so it needs no turn.
func (p *Part) restartLeftBehind(ctx context.Context) error {
	cas := p.Node.Process.Live.Certificates.HTTPCAs
	if !p.Node.Process.Up() || cas == "" || strings.Contains(cas, stored.Digest(p.Unit.Authority.CertPEM())) {
		return nil
	}
	return p.Node.Restart(ctx, "restarting for a CA that was replaced while this unit was away")
}
