package opensearch

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"

	"opensearch-charm/internal/pki"
	"opensearch-charm/internal/stored"
	"opensearch-charm/juju"
)

// The application's secrets. Each has the key "version".
const (
	authorityLabel = "authority"
	adminLabel     = "admin"
	secretVersion  = "1"
)

// authority is the root of trust that every unit of the application holds. With
// it a unit signs its own certificates, and waits for nobody.
type authority struct {
	*pki.CA
	digestKey string
}

// digest fingerprints secret values. Without the key, it helps nobody guess them.
func (a *authority) digest(values ...string) string {
	mac := hmac.New(sha256.New, []byte(a.digestKey))
	_, _ = fmt.Fprintf(mac, "%q", values)
	return hex.EncodeToString(mac.Sum(nil)[:12])
}

// deployment tells this application from an earlier one of the same name.
func (a *authority) deployment() string {
	return stored.Digest(a.CertPEM())
}

// establishAuthority reads the application's secrets, which the first leader
// makes. It then ends the pass: a secret is lost if this hook fails to commit,
// so nothing may be signed with it yet.
func (o *operator) establishAuthority(ctx context.Context) error {
	ready, err := o.Peers.LeaderReady()
	if err != nil {
		return err
	}
	if ready || !o.leader {
		return o.readAuthority(ctx)
	}
	ca, err := pki.NewCA(o.Juju.Unit.App()+" CA", o.now())
	if err != nil {
		return err
	}
	content := map[string]string{"version": secretVersion, "ca-cert": ca.CertPEM(), "ca-key": ca.KeyPEM(), "digest-key": pki.Password()}
	if _, err := o.putSecret(juju.AppOwned, authorityLabel, content); err != nil {
		return err
	}
	if _, err := o.putSecret(juju.AppOwned, adminLabel, adminSecret(pki.Password())); err != nil {
		return err
	}
	if err := o.Peers.SetLeaderReady(); err != nil {
		return err
	}
	o.wakeNow = true
	return juju.Maintenance("creating the cluster's secrets")
}

func (o *operator) readAuthority(context.Context) error {
	content, err := o.appSecret(authorityLabel)
	if err != nil {
		return err
	}
	ca, err := pki.ParseCA(content["ca-cert"], content["ca-key"])
	if err != nil {
		return juju.Blocked("cannot use secret %q: %v", authorityLabel, err)
	}
	o.authority = &authority{CA: ca, digestKey: content["digest-key"]}
	return nil
}

func (o *operator) appSecret(label string) (map[string]string, error) {
	content, err := o.Juju.OwnSecret(label)
	switch {
	case errors.Is(err, juju.ErrNotFound):
		return nil, juju.Waiting("waiting for the leader to create the cluster's secrets")
	case err != nil:
		return nil, err
	case content["version"] != secretVersion:
		return nil, juju.Blocked("cannot use secret %q: %v", label, stored.ErrNewer)
	}
	return content, nil
}
