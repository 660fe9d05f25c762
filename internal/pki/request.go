package pki

import (
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/hex"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"
)

const (
	// maxNameLength is RFC 5280's bound on each part of a subject that we set.
	maxNameLength    = 64
	maxDNSNameLength = 253
	maxLabelLength   = 63
)

// Request describes a leaf certificate.
type Request struct {
	// The subject. A part over 64 characters, such as a pod's DNS name, is
	// shortened (see DN); list the whole name in DNSNames, which peers verify.
	CommonName, Organization, OrganizationalUnit string

	DNSNames []string
	IPs      []net.IP

	// Server and Client are the sides of a TLS connection that the certificate
	// may take. Set at least one.
	Server, Client bool

	// Lifetime counts from the time of issue. NewCSR ignores it.
	Lifetime time.Duration

	// KeyPEM, if set, is a result of NormalizeKey, to use in place of a new key.
	KeyPEM string
}

// DN returns the certificate's subject in the form of RFC 2253, which admin_dn
// and nodes_dn take. A part that is too long keeps its start and ends in a digest.
func (r Request) DN() string { return r.subject().String() }

func (r Request) subject() pkix.Name {
	name := pkix.Name{CommonName: fitName(r.CommonName)}
	if r.Organization != "" {
		name.Organization = []string{fitName(r.Organization)}
	}
	if r.OrganizationalUnit != "" {
		name.OrganizationalUnit = []string{fitName(r.OrganizationalUnit)}
	}
	return name
}

// fitName shortens a name to maxNameLength and keeps distinct names distinct.
func fitName(name string) string {
	runes := []rune(name)
	if len(runes) <= maxNameLength {
		return name
	}
	digest := sha256.Sum256([]byte(name))
	suffix := hex.EncodeToString(digest[:8])
	return string(runes[:maxNameLength-len(suffix)]) + suffix
}

// lifetime is in whole seconds, like the times in a certificate.
func (r Request) lifetime() time.Duration { return r.Lifetime.Truncate(time.Second) }

func (r Request) usages() []x509.ExtKeyUsage {
	var usages []x509.ExtKeyUsage
	if r.Server {
		usages = append(usages, x509.ExtKeyUsageServerAuth)
	}
	if r.Client {
		usages = append(usages, x509.ExtKeyUsageClientAuth)
	}
	return usages
}

func (r Request) validate() error {
	if r.CommonName == "" {
		return errors.New("its common name is empty")
	}
	if !r.Server && !r.Client {
		// A certificate that lists no usage is good for all of them.
		return errors.New("it must be for a server, a client or both")
	}
	for _, name := range r.DNSNames {
		if !validDNSName(name) {
			return fmt.Errorf("%q is not a DNS name", name)
		}
	}
	for _, ip := range r.IPs {
		if ip.To16() == nil {
			return fmt.Errorf("%q is not an IP address", ip)
		}
	}
	return nil
}

func validDNSName(name string) bool {
	const allowed = alphanumerics + "-_"
	for label := range strings.SplitSeq(strings.TrimPrefix(name, "*."), ".") {
		if label == "" || len(label) > maxLabelLength || strings.Trim(label, allowed) != "" {
			return false
		}
	}
	return len(name) <= maxDNSNameLength
}
