package workload

import (
	"errors"
	"io/fs"

	"opensearch-charm/containers"
	"opensearch-charm/internal/node"
	"opensearch-charm/internal/pki"
)

// Use is what a certificate in the container is for.
type Use string

// The node's two layers, as OpenSearch names them, and the watcher's login.
const (
	Transport Use = "transport"
	HTTP      Use = "http"
	Watcher   Use = "watcher"
)

// pairFiles is where a certificate and its key go.
type pairFiles struct {
	cert, key containers.File
}

func (f *Files) pairFiles(use Use) pairFiles {
	if use == Watcher {
		return pairFiles{containers.File{Path: node.AdminCertFile, Mode: 0o600}, containers.File{Path: node.AdminKeyFile, Mode: 0o600}}
	}
	return pairFiles{f.Node.configFile("charm/"+string(use)+".crt", nil), f.Node.configFile("charm/"+string(use)+".key", nil)}
}

// WriteCAs writes the roots that vouch for administrators, and those that vouch for nodes.
func (f *Files) WriteCAs(http, transport string) error {
	return f.container.Write(f.Node.configFile("charm/ca.crt", []byte(http)), f.Node.configFile("charm/transport-ca.crt", []byte(transport)))
}

// ReadPair returns what the files hold, with "" for one that is missing.
func (f *Files) ReadPair(use Use) (pki.Pair, error) {
	files := f.pairFiles(use)
	cert, certErr := f.container.Read(files.cert.Path)
	key, keyErr := f.container.Read(files.key.Path)
	for _, err := range []error{certErr, keyErr} {
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return pki.Pair{}, err
		}
	}
	return pki.Pair{CertPEM: string(cert), KeyPEM: string(key)}, nil
}

// WritePair writes a certificate and its key.
func (f *Files) WritePair(use Use, pair pki.Pair) error {
	files := f.pairFiles(use)
	files.cert.Content, files.key.Content = []byte(pair.CertPEM), []byte(pair.KeyPEM)
	return f.container.Write(files.key, files.cert)
}
