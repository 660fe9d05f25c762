package unit

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"time"

	"opensearch-charm/internal/pki"
	"opensearch-charm/internal/stored"
	"opensearch-charm/juju"
)

// Authority is the root of trust that every unit of the application holds. With
// it a unit signs its own certificates, and waits for nobody.
type Authority struct {
	*pki.CA
	digestKey string
}

// Digest fingerprints secret values. Without the key, it helps nobody guess them.
func (a *Authority) Digest(values ...string) string {
	mac := hmac.New(sha256.New, []byte(a.digestKey))
	_, _ = fmt.Fprintf(mac, "%q", values)
	return hex.EncodeToString(mac.Sum(nil)[:12])
}

// Deployment tells this application from an earlier one of the same name.
func (a *Authority) Deployment() string {
	return stored.Digest(a.CertPEM())
}

// ReadAuthority reads the CA from the secret that the first leader made.
func (u *Unit) ReadAuthority(context.Context) error {
	content, err := u.Secrets.App(AuthorityLabel)
	if err != nil {
		return err
	}
	ca, err := pki.ParseCA(content["ca-cert"], content["ca-key"])
	if err != nil {
		return juju.Blocked("cannot use secret %q: %v", AuthorityLabel, err)
	}
	u.Authority = &Authority{CA: ca, digestKey: content["digest-key"]}
	return nil
}

// The security plugin knows an administrator and a node by their subjects. Each
// kind of certificate has its own unit, so none can pass for another.
const (
	Organization = "opensearch-charm"
	NodesDN      = "CN=*,OU=node,O=" + Organization
)

// AdminRequest describes a certificate that may make every call.
func AdminRequest(lifetime time.Duration) pki.Request {
	return pki.Request{CommonName: "admin", OrganizationalUnit: "admin", Organization: Organization, Client: true, Lifetime: lifetime}
}

// ServedAuthorities returns the roots of the HTTP certificates that the units
// serve or are about to. While those change hands, clients need both old and new.
func (u *Unit) ServedAuthorities() string {
	var roots []string
	for _, unit := range u.Peers.EveryUnit() {
		if _, heard := u.Peers.Others[unit]; !heard && unit != u.Juju.Unit && slices.Contains(u.Peers.Goal.Leaving, unit) {
			// It has left the peers, and is no longer among the clients' endpoints.
			continue
		}
		report := u.Peers.Of(unit)
		roots = append(roots, cmp.Or(report.Authority, u.Authority.CertPEM()), cmp.Or(report.NextAuthority, u.Authority.CertPEM()))
	}
	return pki.Bundle(roots...)
}
