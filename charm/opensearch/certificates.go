package opensearch

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"opensearch-charm/containers"
	"opensearch-charm/internal/api"
	"opensearch-charm/internal/node"
	"opensearch-charm/internal/pki"
	"opensearch-charm/internal/stored"
	"opensearch-charm/juju"
)

// The security plugin knows an administrator and a node by their subjects. Each
// kind of certificate has its own unit, so none can pass for another.
const (
	organization = "opensearch-charm"
	nodesDN      = "CN=*,OU=node,O=" + organization
)

func adminRequest(lifetime time.Duration) pki.Request {
	return pki.Request{CommonName: "admin", OrganizationalUnit: "admin", Organization: organization, Client: true, Lifetime: lifetime}
}

// httpRequest names the pod, and the Service in front of all pods, in each form
// that resolves inside the cluster.
func (o *operator) httpRequest() pki.Request {
	request := pki.Request{
		CommonName: o.image.Host, OrganizationalUnit: "http", Organization: organization,
		Server: true, Lifetime: o.shared.CertificateLifetime,
	}
	pod := strings.Split(o.image.Host, ".")
	service := slices.Concat([]string{o.Juju.Unit.App()}, pod[min(2, len(pod)):])
	// Beside the full names: pod, pod.headless, and those with the model and "svc".
	for _, name := range [][]string{pod, service} {
		request.DNSNames = append(request.DNSNames, strings.Join(name, "."))
		for n := 1; n <= slices.Index(name, "svc")+1 && n < len(name); n++ {
			request.DNSNames = append(request.DNSNames, strings.Join(name[:n], "."))
		}
	}
	if ip := net.ParseIP(o.image.Address); ip != nil {
		request.IPs = []net.IP{ip}
	}
	return request
}

func (o *operator) transportRequest() pki.Request {
	request := o.httpRequest()
	request.CommonName, request.OrganizationalUnit, request.Client = o.Juju.Unit.Pod(), "node", true
	request.DNSNames = []string{o.image.Host}
	return request
}

const caFile = "charm/ca.crt"

// pairFiles is where a certificate and its key go.
type pairFiles struct {
	cert, key containers.File
}

func (o *operator) nodePair(layer string) pairFiles {
	return pairFiles{o.nodeFile("charm/"+layer+".crt", nil), o.nodeFile("charm/"+layer+".key", nil)}
}

// writeCertificates signs what is missing or due. The keys never leave the pod,
// and are made anew with the container.
func (o *operator) writeCertificates(context.Context) error {
	if err := o.container.Write(o.nodeFile(caFile, []byte(o.authority.CertPEM()))); err != nil {
		return err
	}
	transport, err := o.sign(o.nodePair("transport"), o.transportRequest())
	if err != nil {
		return err
	}
	served, root, err := o.writeHTTPCertificate()
	if err != nil {
		return err
	}
	o.staged.Certificates = node.Certificates{
		Transport: stored.Digest(transport.CertPEM), HTTP: stored.Digest(served.CertPEM), Authority: root,
	}
	if leaf, err := transport.Leaf(); err == nil {
		o.staged.Certificates.TransportEnd = leaf.NotAfter.Unix()
	}
	watcher := pairFiles{containers.File{Path: node.AdminCertFile, Mode: 0o600}, containers.File{Path: node.AdminKeyFile, Mode: 0o600}}
	_, err = o.sign(watcher, adminRequest(o.shared.CertificateLifetime))
	return err
}

// readPair returns what the files hold, with "" for one that is missing.
func (o *operator) readPair(files pairFiles) (pki.Pair, error) {
	cert, certErr := o.container.Read(files.cert.Path)
	key, keyErr := o.container.Read(files.key.Path)
	for _, err := range []error{certErr, keyErr} {
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return pki.Pair{}, err
		}
	}
	return pki.Pair{CertPEM: string(cert), KeyPEM: string(key)}, nil
}

// sign keeps the pair that the files hold while it is fit, and otherwise
// replaces it with one of the charm's own CA.
func (o *operator) sign(files pairFiles, request pki.Request) (pki.Pair, error) {
	pair, err := o.readPair(files)
	if err != nil {
		return pki.Pair{}, err
	}
	if reason := o.authority.Stale(pair, request, o.now()); reason != "" {
		if pair.CertPEM != "" {
			o.Juju.Logf(juju.Info, "renewing %s: %s", files.cert.Path, reason)
		}
		if pair, err = o.authority.Issue(request, o.now()); err != nil {
			return pki.Pair{}, err
		}
	}
	leaf, err := pair.Leaf()
	if err != nil {
		return pki.Pair{}, err
	}
	o.wakeBy(pki.RenewAt(leaf))
	return pair, o.writePair(files, pair)
}

func (o *operator) writePair(files pairFiles, pair pki.Pair) error {
	files.cert.Content, files.key.Content = []byte(pair.CertPEM), []byte(pair.KeyPEM)
	return o.container.Write(files.key, files.cert)
}

// reloadCertificates has a running node load its new certificates. If it will
// not, it gets them in a rolling restart.
func (o *operator) reloadCertificates(ctx context.Context) error {
	if o.view.local == nil {
		return nil
	}
	reload := func(layer string, take func(*node.Certificates)) error {
		live := o.process.live
		if take(&live.Certificates); live.Certificates == o.process.live.Certificates {
			return nil
		}
		err := o.view.local.ReloadCertificates(ctx, layer)
		var answer *api.Error
		if errors.As(err, &answer) && answer.Status != http.StatusServiceUnavailable && answer.Status != http.StatusTooManyRequests {
			o.Juju.Logf(juju.Warning, "cannot reload the %s certificate: %v", layer, err)
			o.reloadRefused = append(o.reloadRefused, layer+" certificate")
			return nil
		}
		if err != nil {
			return err
		}
		return o.setLive(live)
	}
	wanted, before := o.staged.Certificates, o.process.live.Certificates
	err := errors.Join(
		reload("transport", func(live *node.Certificates) {
			live.Transport, live.TransportEnd = wanted.Transport, wanted.TransportEnd
		}),
		reload("http", func(live *node.Certificates) { live.HTTP, live.Authority = wanted.HTTP, wanted.Authority }),
	)
	if o.process.live.Certificates.HTTP != before.HTTP {
		// The client in hand may not trust the new certificate.
		o.probeNode(ctx)
		err = errors.Join(err, o.view.silence)
	}
	return err
}
