// Package truststore reads and writes the trust stores of a JVM, so that a
// private CA can be trusted beside the image's public roots. It does no I/O.
package truststore

import (
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"

	"software.sslmate.com/src/go-pkcs12"
)

// Password is the JDK's well-known password for trust stores, and no secret.
// Give it to a program that asks for one: a JVM loads what Write returns with
// this password or with none.
const Password = "changeit"

// Write returns a PKCS#12 trust store for -Djavax.net.ssl.trustStore. The same
// certificates give the same bytes, in any order and however often repeated.
//
// Like the cacerts of JDK 18 and later, the store is not encrypted. Its content
// is public, and a JVM that lacks the password of an encrypted store reports no
// error and trusts nothing.
func Write(certs []*x509.Certificate) ([]byte, error) {
	if len(certs) == 0 {
		return nil, errors.New("cannot write trust store: with no certificate, the JVM would refuse every TLS connection")
	}
	// A JVM keeps one certificate for each alias, and two CAs may share a subject.
	byAlias := make(map[string]*x509.Certificate, len(certs))
	for i, cert := range certs {
		if cert == nil || len(cert.Raw) == 0 {
			return nil, fmt.Errorf("cannot write trust store: certificate %d of %d is empty", i+1, len(certs))
		}
		fingerprint := sha256.Sum256(cert.Raw)
		byAlias[hex.EncodeToString(fingerprint[:])] = cert
	}
	entries := make([]pkcs12.TrustStoreEntry, 0, len(byAlias))
	for _, alias := range slices.Sorted(maps.Keys(byAlias)) {
		entries = append(entries, pkcs12.TrustStoreEntry{Cert: byAlias[alias], FriendlyName: alias})
	}
	data, err := pkcs12.Passwordless.EncodeTrustStoreEntries(entries, "")
	if err != nil {
		return nil, fmt.Errorf("cannot write trust store: %w", err)
	}
	return data, nil
}
