package unit

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"time"

	"opensearch-charm/internal/pki"
	"opensearch-charm/internal/stored"
	"opensearch-charm/juju"
)

// Authority is the root of trust that every unit of the application holds. With
// it a unit signs its own certificates, and waits for nobody.
type Authority struct {
	// CA is the one that signs.
	*pki.CA
	Rotation  Rotation
	digestKey string
}

// Stage is how far the rotation of a CA has come. It is empty while none is under way.
type Stage string

// The stages, in order. Nodes that are one stage apart accept each other.
const (
	TrustBoth Stage = "trust both"
	IssueAnew Stage = "issue anew"
	DropOld   Stage = "drop the old"
)

// Rotation lies in the secret of the CA, so that the two always change together. A
// secret has none until its first CA is replaced, which no older release could follow.
type Rotation struct {
	// Deployment is the digest of the first CA.
	Deployment string `json:"deployment"`
	Stage      Stage  `json:"stage,omitempty"`
	// Other is the CA that is trusted but does not sign: first the new one, with its
	// key, and then the old one, without.
	Other    string `json:"other,omitempty"`
	OtherKey string `json:"other-key,omitempty"`
	// Grace is how long the first stage goes on after Trusted, when all had both CAs.
	Grace   time.Duration `json:"grace,omitempty"`
	Trusted time.Time     `json:"trusted,omitzero"`
}

// FormatVersion implements stored.Format.
func (Rotation) FormatVersion() int { return 1 }

// ParseAuthority reads the content of the secret AuthorityLabel.
func ParseAuthority(content map[string]string) (*Authority, error) {
	ca, caErr := pki.ParseCA(content["ca-cert"], content["ca-key"])
	rotation, rotationErr := stored.Decode[Rotation]([]byte(content["rotation"]))
	if err := cmp.Or(rotationErr, caErr); err != nil {
		return nil, juju.Blocked("cannot use secret %q: %v", AuthorityLabel, err)
	}
	return &Authority{CA: ca, Rotation: rotation, digestKey: content["digest-key"]}, nil
}

// NewAuthority returns the authority of a new deployment.
func NewAuthority(ca *pki.CA) *Authority { return &Authority{CA: ca, digestKey: pki.Password()} }

// Content is the reverse of ParseAuthority.
func (a *Authority) Content() map[string]string {
	content := map[string]string{"version": SecretVersion, "ca-cert": a.CertPEM(), "ca-key": a.KeyPEM(), "digest-key": a.digestKey}
	if a.Rotation != (Rotation{}) {
		content["rotation"] = string(stored.Encode(a.Rotation))
	}
	return content
}

// Roots returns the CAs that vouch for nodes and administrators.
func (a *Authority) Roots() string {
	if a.Rotation.Other == "" {
		return a.CertPEM()
	}
	return pki.Bundle(a.CertPEM(), a.Rotation.Other)
}

// Digest fingerprints secret values. Without the key, it helps nobody guess them.
func (a *Authority) Digest(values ...string) string {
	mac := hmac.New(sha256.New, []byte(a.digestKey))
	_, _ = fmt.Fprintf(mac, "%q", values)
	return hex.EncodeToString(mac.Sum(nil)[:12])
}

// Deployment tells this application from an earlier one of the same name.
func (a *Authority) Deployment() string {
	return cmp.Or(a.Rotation.Deployment, stored.Digest(a.CertPEM()))
}

// ReadAuthority reads the CA from the secret that the first leader made.
func (u *Unit) ReadAuthority(context.Context) error {
	content, err := u.Secrets.App(AuthorityLabel)
	if err != nil {
		return err
	}
	u.Authority, err = ParseAuthority(content)
	return err
}

// The security plugin knows an administrator and a node by their subjects. Each
// kind of certificate has its own unit, so none can pass for another.
const (
	Organization = "opensearch-charm"
	NodesDN      = "CN=*,OU=node,O=" + Organization
)

// AdminLifetime is the longest life of an admin certificate, which only a new CA can revoke.
const AdminLifetime = 24 * time.Hour

// AdminRequest describes a certificate that may make every call.
func AdminRequest(lifetime time.Duration) pki.Request {
	return pki.Request{CommonName: "admin", OrganizationalUnit: "admin", Organization: Organization, Client: true, Lifetime: lifetime}
}

// ServedAuthorities returns the roots of the HTTP certificates that the units
// serve or are about to. While those change hands, clients need both old and new.
func (u *Unit) ServedAuthorities() string {
	var roots []string
	own := u.Authority.Roots()
	for _, unit := range u.Peers.EveryUnit() {
		if _, heard := u.Peers.Others[unit]; !heard && unit != u.Juju.Unit && slices.Contains(u.Peers.Goal.Leaving, unit) {
			// It has left the peers, and is no longer among the clients' endpoints.
			continue
		}
		report := u.Peers.Of(unit)
		roots = append(roots, cmp.Or(report.Authority, own), cmp.Or(report.NextAuthority, own))
	}
	return pki.Bundle(roots...)
}

// RootDigests returns the digest of each certificate in a bundle of pki.Bundle's.
func RootDigests(bundle string) []string {
	var digests []string
	for root := range strings.SplitAfterSeq(bundle, "-----END CERTIFICATE-----\n") {
		if root != "" {
			digests = append(digests, stored.Digest(root))
		}
	}
	return digests
}
