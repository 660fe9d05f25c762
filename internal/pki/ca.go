// Package pki is the charm's certificate authority, and its tools for the
// certificates of other issuers. New keys are P-256. All are in PKCS#8 PEM, which
// the security plugin reads as it is. Nothing here reads the clock or does I/O.
package pki

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"time"
)

// caYears is long enough that a CA never expires on a cluster that nobody attends.
const caYears = 100

// CA is a certificate authority with its private key.
type CA struct {
	pair Pair
	cert *x509.Certificate
	key  crypto.PrivateKey
}

// NewCA returns a self-signed authority that is valid for 100 years and can
// sign only leaves.
func NewCA(commonName string, now time.Time) (*CA, error) {
	if commonName == "" {
		return nil, errors.New("cannot create CA: its common name is empty")
	}
	key, keyPEM, err := newKey()
	if err != nil {
		return nil, err
	}
	template := newTemplate(pkix.Name{CommonName: fitName(commonName)}, now, now.AddDate(caYears, 0, 0))
	template.IsCA = true
	template.MaxPathLenZero = true
	template.KeyUsage = x509.KeyUsageCertSign | x509.KeyUsageCRLSign
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, fmt.Errorf("cannot create CA %q: %w", commonName, err)
	}
	return ParseCA(encodePEM(certificateBlock, der), keyPEM)
}

// LikeNewCA reports whether a certificate is valid now, and of the kind that NewCA makes.
// That tells it from a company's or a public CA that is given by mistake, and proves nothing.
func LikeNewCA(cert *x509.Certificate, now time.Time) bool {
	return cert.IsCA && cert.MaxPathLenZero && cert.CheckSignatureFrom(cert) == nil &&
		cert.NotAfter.After(cert.NotBefore.AddDate(caYears-1, 0, 0)) && now.After(cert.NotBefore) && now.Before(cert.NotAfter)
}

// ParseCA restores an authority from its CertPEM and KeyPEM.
func ParseCA(certPEM, keyPEM string) (*CA, error) {
	pair := Pair{CertPEM: certPEM, KeyPEM: keyPEM}
	loaded, err := pair.TLS()
	if err != nil {
		return nil, fmt.Errorf("cannot load CA: %w", err)
	}
	if !loaded.Leaf.IsCA {
		return nil, fmt.Errorf("cannot load CA: certificate %q is not an authority's", loaded.Leaf.Subject)
	}
	return &CA{pair: pair, cert: loaded.Leaf, key: loaded.PrivateKey}, nil
}

// CertPEM returns the authority's certificate.
func (ca *CA) CertPEM() string { return ca.pair.CertPEM }

// KeyPEM returns the authority's private key, which is a secret.
func (ca *CA) KeyPEM() string { return ca.pair.KeyPEM }

// String names the authority, and keeps its key out of formatted messages.
func (ca *CA) String() string { return ca.cert.Subject.String() }

// Issue returns a key and a certificate for it that expires req.Lifetime
// after now. It is valid from an hour before now, for peers with slow clocks.
func (ca *CA) Issue(req Request, now time.Time) (Pair, error) {
	pair, err := ca.issue(req, now)
	if err != nil {
		return Pair{}, fmt.Errorf("cannot issue certificate for %q: %w", req.CommonName, err)
	}
	return pair, nil
}

func (ca *CA) issue(req Request, now time.Time) (Pair, error) {
	if err := req.validate(); err != nil {
		return Pair{}, err
	}
	if req.Lifetime < minLifetime {
		return Pair{}, fmt.Errorf("its lifetime must be at least %s, not %s", minLifetime, req.Lifetime)
	}
	expiry := now.Add(req.lifetime())
	if expiry.After(ca.cert.NotAfter) {
		return Pair{}, fmt.Errorf("it would outlive the CA, which expires on %s", ca.cert.NotAfter.Format(time.DateOnly))
	}
	if req.DN() == ca.cert.Subject.String() {
		return Pair{}, errors.New("its subject is the CA's own, so verifiers would take it for self-signed")
	}
	key, keyPEM, err := req.key()
	if err != nil {
		return Pair{}, err
	}
	template := newTemplate(req.subject(), now, expiry)
	template.DNSNames = req.DNSNames
	template.IPAddresses = req.IPs
	template.KeyUsage = x509.KeyUsageDigitalSignature
	if _, isRSA := key.(*rsa.PrivateKey); isRSA {
		template.KeyUsage |= x509.KeyUsageKeyEncipherment
	}
	template.ExtKeyUsage = req.usages()
	der, err := x509.CreateCertificate(rand.Reader, template, ca.cert, key.Public(), ca.key)
	if err != nil {
		return Pair{}, err
	}
	return Pair{CertPEM: encodePEM(certificateBlock, der), KeyPEM: keyPEM}, nil
}

func newTemplate(subject pkix.Name, now, expiry time.Time) *x509.Certificate {
	return &x509.Certificate{
		SerialNumber:          newSerial(),
		Subject:               subject,
		NotBefore:             now.Add(-backdate),
		NotAfter:              expiry,
		BasicConstraintsValid: true,
	}
}
