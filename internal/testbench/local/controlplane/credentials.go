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

	"opensearch-charm/internal/kube"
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
	admin := kube.Config{URL: "https://" + opts.Address.String(), Namespace: opts.Namespace, Token: rand.Text(), CA: []byte(ca.CertPEM())}
	p.CA, p.Kubeconfig = admin.CA, filepath.Join(p.dir, "kubeconfig")
	p.Admin, err = kube.New(admin)
	err = errors.Join(err, os.RemoveAll(p.dir), os.MkdirAll(p.dir, 0o700))
	for name, text := range map[string]string{
		serverCert:   server.CertPEM,
		serverKey:    server.KeyPEM,
		accountKey:   string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(signer)})),
		tokenFile:    admin.Token + ",admin,admin,system:masters\n",
		"kubeconfig": fmt.Sprintf(kubeconfig, admin.Namespace, admin.URL, base64.StdEncoding.EncodeToString(admin.CA), admin.Token),
	} {
		err = errors.Join(err, os.WriteFile(filepath.Join(p.dir, name), []byte(text), 0o600))
	}
	return err
}
