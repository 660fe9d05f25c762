package pki

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"fmt"
)

// Pair is a certificate, optionally followed by its chain, and its private key.
type Pair struct {
	CertPEM, KeyPEM string
}

// TLS returns the pair for a tls.Config. It fails unless the key is the certificate's.
func (p Pair) TLS() (tls.Certificate, error) {
	loaded, err := tls.X509KeyPair([]byte(p.CertPEM), []byte(p.KeyPEM))
	if err != nil {
		return tls.Certificate{}, fmt.Errorf("cannot load certificate and key: %w", err)
	}
	return loaded, nil
}

// Leaf returns the first certificate. It does not look at the key.
func (p Pair) Leaf() (*x509.Certificate, error) {
	certs, err := ParseCertificates(p.CertPEM)
	if err != nil {
		return nil, err
	}
	return certs[0], nil
}

func newKey() (key *ecdsa.PrivateKey, keyPEM string, err error) {
	key, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, "", fmt.Errorf("cannot generate key: %w", err)
	}
	der, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return nil, "", fmt.Errorf("cannot encode key: %w", err)
	}
	return key, encodePEM(keyBlock, der), nil
}
