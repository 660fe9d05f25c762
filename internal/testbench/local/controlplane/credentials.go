package controlplane

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	"k8s.io/client-go/rest"

	"opensearch-charm/internal/pki"
)

const (
	serverCert = "server.crt"
	serverKey  = "server.key"
	accountKey = "accounts.key"
	tokenFile  = "tokens.csv"

	kubeconfig = `apiVersion: v1
kind: Config
current-context: juju-local
contexts: [{name: juju-local, context: {cluster: juju-local, user: admin, namespace: %q}}]
clusters: [{name: juju-local, cluster: {server: %q, certificate-authority-data: %q}}]
users: [{name: admin, user: {token: %q}}]
`
)

func (p *Plane) writeCredentials(opts Options) error {
	ca, err := pki.NewCA("juju-local Kubernetes CA", time.Now())
	if err != nil {
		return err
	}
	server, err := ca.Issue(pki.Request{
		CommonName: "kube-apiserver", IPs: []net.IP{opts.Address.Addr().AsSlice()}, Server: true, Lifetime: 10 * 365 * 24 * time.Hour,
	}, time.Now())
	if err != nil {
		return err
	}
	signer, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return err
	}
	admin := rest.Config{Host: "https://" + opts.Address.String(), BearerToken: rand.Text(), TLSClientConfig: rest.TLSClientConfig{CAData: []byte(ca.CertPEM())}}
	p.CA, p.Kubeconfig = admin.CAData, filepath.Join(p.dir, "kubeconfig")
	p.Admin, err = newClient(admin, opts.Namespace)
	err = errors.Join(err, os.RemoveAll(p.dir), os.MkdirAll(p.dir, 0o700))
	for name, text := range map[string]string{
		serverCert:   server.CertPEM,
		serverKey:    server.KeyPEM,
		accountKey:   string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(signer)})),
		tokenFile:    admin.BearerToken + ",admin,admin,system:masters\n",
		"kubeconfig": fmt.Sprintf(kubeconfig, opts.Namespace, admin.Host, base64.StdEncoding.EncodeToString(admin.CAData), admin.BearerToken),
	} {
		err = errors.Join(err, os.WriteFile(filepath.Join(p.dir, name), []byte(text), 0o600))
	}
	return err
}
