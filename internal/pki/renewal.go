package pki

import (
	"bytes"
	"crypto/rand"
	"crypto/x509"
	"math/big"
	"net"
	"slices"
	"strings"
	"time"
)

const (
	// backdate is how long before its issue a certificate of ours is valid.
	backdate = time.Hour
	// serialMark starts the serial number of each certificate that is backdated
	// by that much, as X.509 has no field for the time of issue. It is a hint
	// for scheduling and proves nothing. Another backdate needs another mark.
	serialMark = "osk1"
	serialSize = 20

	// minLifetime leaves a certificate, whose times are whole seconds, a moment
	// before it is due for renewal.
	minLifetime = 3 * time.Second
)

func newSerial() *big.Int {
	serial := make([]byte, serialSize)
	rand.Read(serial)
	copy(serial, serialMark)
	return new(big.Int).SetBytes(serial)
}

// issuedAt returns the start of a certificate's life, without our backdating.
func issuedAt(cert *x509.Certificate) time.Time {
	if cert.SerialNumber != nil && bytes.HasPrefix(cert.SerialNumber.Bytes(), []byte(serialMark)) {
		return cert.NotBefore.Add(backdate)
	}
	return cert.NotBefore
}

// RenewAt returns when two thirds of a certificate's life have passed. The life
// of one of ours starts when it was issued, and that of any other at NotBefore.
func RenewAt(cert *x509.Certificate) time.Time {
	// In seconds, as a Duration cannot span the year 9999 that means "no expiry".
	start, end := issuedAt(cert).Unix(), cert.NotAfter.Unix()
	return time.Unix(start+(end-start)*2/3, 0).UTC()
}

// Stale says why pair must be replaced by Issue(req, now), or "" if it may stay.
// The reason holds no secret.
func (ca *CA) Stale(pair Pair, req Request, now time.Time) (reason string) {
	if pair == (Pair{}) {
		return "there is no certificate"
	}
	loaded, err := pair.TLS()
	if err != nil {
		return err.Error()
	}
	switch cert := loaded.Leaf; {
	case !issuedBy(cert, ca.cert):
		return "another CA signed it"
	case cert.Subject.String() != req.DN():
		return "its subject has changed"
	case !sameSet(cert.DNSNames, req.DNSNames, strings.ToLower):
		return "its DNS names have changed"
	case !sameSet(cert.IPAddresses, req.IPs, net.IP.String):
		return "its IP addresses have changed"
	case !slices.Equal(cert.ExtKeyUsage, req.usages()):
		return "its usages have changed"
	case cert.NotAfter.Sub(issuedAt(cert)) != req.lifetime():
		return "its lifetime has changed"
	case now.Before(cert.NotBefore):
		return "it is not valid yet"
	case now.After(cert.NotAfter):
		return "it has expired"
	case !now.Before(RenewAt(cert)):
		return "it is due for renewal"
	}
	return ""
}

// sameSet reports whether a and b have the same keys, in any order and number.
func sameSet[T any](a, b []T, key func(T) string) bool {
	set := func(items []T) []string {
		keys := make([]string, len(items))
		for i, item := range items {
			keys[i] = key(item)
		}
		slices.Sort(keys)
		return slices.Compact(keys)
	}
	return slices.Equal(set(a), set(b))
}
