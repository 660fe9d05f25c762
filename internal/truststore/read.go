package truststore

import (
	"bytes"
	"crypto/x509"
	"errors"
	"fmt"

	jks "github.com/pavlo-v-chernykh/keystore-go/v4"
	"software.sslmate.com/src/go-pkcs12"
)

const (
	jksMagic = "\xfe\xed\xfe\xed"
	// pkcs12Magic is the tag of an ASN.1 sequence.
	pkcs12Magic = "\x30"
)

// Read returns the trusted certificates of a JDK's cacerts or a store like it:
// JKS or PKCS#12 under Password, or PKCS#12 with no password.
func Read(data []byte) ([]*x509.Certificate, error) {
	var (
		certs []*x509.Certificate
		err   error
	)
	switch {
	case bytes.HasPrefix(data, []byte(jksMagic)):
		certs, err = readJKS(data)
	case bytes.HasPrefix(data, []byte(pkcs12Magic)):
		certs, err = readPKCS12(data)
	default:
		err = errors.New("it is neither JKS nor PKCS#12")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read trust store: %w", err)
	}
	return certs, nil
}

func readPKCS12(data []byte) ([]*x509.Certificate, error) {
	certs, err := pkcs12.DecodeTrustStore(data, "")
	if errors.Is(err, pkcs12.ErrIncorrectPassword) {
		certs, err = pkcs12.DecodeTrustStore(data, Password)
	}
	if errors.Is(err, pkcs12.ErrIncorrectPassword) {
		return nil, errors.New("the PKCS#12 file is damaged, or its password is not the JDK's default")
	}
	return certs, err
}

func readJKS(data []byte) ([]*x509.Certificate, error) {
	store := jks.New(jks.WithOrderedAliases(), jks.WithCaseExactAliases())
	if err := store.Load(bytes.NewReader(data), []byte(Password)); err != nil {
		return nil, fmt.Errorf("the JKS file is damaged, or its password is not the JDK's default: %w", err)
	}
	var certs []*x509.Certificate
	for _, alias := range store.Aliases() {
		if !store.IsTrustedCertificateEntry(alias) {
			continue
		}
		entry, err := store.GetTrustedCertificateEntry(alias)
		if err != nil {
			return nil, fmt.Errorf("entry %q: %w", alias, err)
		}
		cert, err := x509.ParseCertificate(entry.Certificate.Content)
		if err != nil {
			return nil, fmt.Errorf("entry %q: %w", alias, err)
		}
		certs = append(certs, cert)
	}
	return certs, nil
}
