package pki

import (
	"bytes"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"fmt"
)

// NewCSR returns a key and a signing request for it. Two requests for the
// same req always differ, which is what makes a provider issue anew.
func NewCSR(req Request) (csrPEM, keyPEM string, err error) {
	csrPEM, keyPEM, err = newCSR(req)
	if err != nil {
		return "", "", fmt.Errorf("cannot create signing request for %q: %w", req.CommonName, err)
	}
	return csrPEM, keyPEM, nil
}

func newCSR(req Request) (csrPEM, keyPEM string, err error) {
	if err := req.validate(); err != nil {
		return "", "", err
	}
	usages, err := usageExtension(req)
	if err != nil {
		return "", "", err
	}
	key, keyPEM, err := req.key()
	if err != nil {
		return "", "", err
	}
	subject := req.subject()
	if req.KeyPEM != "" {
		// An x500UniqueIdentifier, as the Python library of this interface adds.
		subject.ExtraNames = []pkix.AttributeTypeAndValue{{Type: asn1.ObjectIdentifier{2, 5, 4, 45}, Value: rand.Text()}}
	}
	der, err := x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{
		Subject:         subject,
		DNSNames:        req.DNSNames,
		IPAddresses:     req.IPs,
		ExtraExtensions: []pkix.Extension{usages},
	}, key)
	if err != nil {
		return "", "", err
	}
	return encodePEM(csrBlock, der), keyPEM, nil
}

// usageExtension asks for the extended key usages (RFC 5280, 4.2.1.12), which
// x509.CertificateRequest has no field for and providers do not add by themselves.
func usageExtension(req Request) (pkix.Extension, error) {
	var usages []asn1.ObjectIdentifier
	if req.Server {
		usages = append(usages, asn1.ObjectIdentifier{1, 3, 6, 1, 5, 5, 7, 3, 1})
	}
	if req.Client {
		usages = append(usages, asn1.ObjectIdentifier{1, 3, 6, 1, 5, 5, 7, 3, 2})
	}
	value, err := asn1.Marshal(usages)
	return pkix.Extension{Id: asn1.ObjectIdentifier{2, 5, 29, 37}, Value: value}, err
}

// SameCSR reports whether a and b are the same signing request, however their
// PEM is wrapped or trimmed. Text that holds no request equals nothing.
func SameCSR(a, b string) bool {
	first, _ := decodePEM(a, csrBlock)
	second, _ := decodePEM(b, csrBlock)
	return len(first) == 1 && len(second) == 1 && bytes.Equal(first[0], second[0])
}
