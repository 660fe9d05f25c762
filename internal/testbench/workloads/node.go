package workloads

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const bootTimeout = 10 * time.Minute

// A node is a cluster of one in a workshop, with TLS if its image has plugins.
type node struct {
	url    string
	client *http.Client
	log    string // On the host.
}

// ownAddress is a loopback address that no other process picks.
func ownAddress() string {
	pid := os.Getpid()
	return fmt.Sprintf("127.%d.%d.%d", 128+pid>>16, pid>>8&255, pid&255)
}

// configureNode writes the files of a node, whose output belongs in outDir/node.log.
func (w *workshop) configureNode(ctx context.Context) (*node, error) {
	address := ownAddress()
	n := &node{
		url:    "http://" + address + ":9200",
		client: &http.Client{Transport: &http.Transport{}, Timeout: bootTimeout},
		log:    filepath.Join(w.dir, outDir, "node.log"),
	}
	files := map[string]string{"opensearch.yml": `
network.host: ` + address + `
path.data: ` + w.image.layout.data + `
path.logs: ` + w.image.layout.logs + `
node.name: node
node.store.allow_mmap: false
discovery.seed_hosts: []
cluster.initial_cluster_manager_nodes: [node]
cluster.routing.allocation.disk.threshold_enabled: false
`}
	if len(w.image.plugins) > 0 {
		if err := n.secure(address, files); err != nil {
			return nil, err
		}
	}
	for name, text := range files {
		if err := w.run(ctx, "sh", "-c", `printf %s "$1" >>"$2"`, "sh", text, filepath.Join(w.image.layout.config, name)); err != nil {
			return nil, err
		}
	}
	return n, nil
}

// secure makes one certificate, which serves as the node's, the administrator's and their CA.
func (n *node) secure(address string, files map[string]string) error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "node"}, IPAddresses: []net.IP{net.ParseIP(address)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour), IsCA: true, BasicConstraintsValid: true,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return err
	}
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return err
	}
	cert := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	files["node.pem"] = string(cert)
	files["node.key"] = string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}))
	files["opensearch.yml"] += `plugins.security:
  allow_default_init_securityindex: true
  authcz.admin_dn: [CN=node]
  ssl.transport: {pemcert_filepath: node.pem, pemkey_filepath: node.key, pemtrustedcas_filepath: node.pem}
  ssl.http: {enabled: true, pemcert_filepath: node.pem, pemkey_filepath: node.key, pemtrustedcas_filepath: node.pem}
`
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(cert)
	n.url = strings.Replace(n.url, "http:", "https:", 1)
	n.client.Transport = &http.Transport{TLSClientConfig: &tls.Config{
		RootCAs: roots, Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}},
	}}
	return nil
}

// await waits until the node serves requests, or until exited is closed.
func (n *node) await(ctx context.Context, exited <-chan struct{}) error {
	ctx, cancel := context.WithTimeout(ctx, bootTimeout)
	defer cancel()
	path := "/_cluster/health?wait_for_status=yellow"
	if strings.HasPrefix(n.url, "https:") {
		path = "/_plugins/_security/health"
	}
	for {
		_, err := n.call(ctx, http.MethodGet, path, "")
		if err == nil {
			return nil
		}
		select {
		case <-exited:
			err = errors.New("it exited")
		default:
			if pause(ctx) == nil {
				continue
			}
		}
		log, _ := os.ReadFile(n.log) // The log only adds detail.
		return fmt.Errorf("cannot start a node: %w\n%s", err, lastLines(string(log)))
	}
}

func (n *node) call(ctx context.Context, method, path, body string) (string, error) {
	req, err := http.NewRequestWithContext(ctx, method, n.url+path, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	req.Header.Set("Content-Type", "application/json")
	resp, err := n.client.Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	if err == nil && resp.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s %s: %s: %s", method, path, resp.Status, answer)
	}
	return string(answer), err
}
