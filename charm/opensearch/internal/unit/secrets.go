package unit

import (
	"errors"

	"opensearch-charm/internal/peer"
	"opensearch-charm/internal/stored"
	"opensearch-charm/juju"
)

// The labels of the application's secrets. Each has the key "version".
const (
	AuthorityLabel = "authority"
	AdminLabel     = "admin"
	// FleetLabel is the secret that a main grants to its members. Each member keeps
	// a copy under the same label, since a grant ends with its relation.
	FleetLabel = "fleet"
)

const (
	// SecretVersion is the version of those secrets' format.
	SecretVersion = "1"
	// ForwardedKey holds the keystore entries, in the secret FleetLabel.
	ForwardedKey = "keystore"
	// AdminUser is the operator's login.
	AdminUser = "admin"
)

// Secrets are those that this unit or its application owns.
type Secrets struct {
	Juju *juju.Client
}

// AdminSecret returns the content of the secret AdminLabel.
func AdminSecret(password string) map[string]string {
	return map[string]string{"version": SecretVersion, "username": AdminUser, "password": password}
}

// App reads a secret that the leader makes.
func (s *Secrets) App(label string) (map[string]string, error) {
	content, err := s.Juju.OwnSecret(label)
	switch {
	case errors.Is(err, juju.ErrNotFound):
		return nil, juju.Waiting("waiting for the leader to create the cluster's secrets").UntilEvent()
	case err != nil:
		return nil, err
	case content["version"] != SecretVersion:
		return nil, juju.Blocked("cannot use secret %q: %v", label, stored.ErrNewer)
	}
	return content, nil
}

// LatestAuthority is for a leader that is about to change the CA or pass it on. It may
// lead before Juju has told it of the last leader's change. Its copy under the
// label is then stale, but it has none under the URI.
func (s *Secrets) LatestAuthority() (*Authority, error) {
	id, err := s.Juju.OwnSecretID(AuthorityLabel)
	if err != nil {
		return nil, err
	}
	content, err := s.Juju.Secret(id)
	if err != nil {
		return nil, err
	}
	if content["version"] != SecretVersion {
		return nil, juju.Blocked("cannot use secret %q: %v", AuthorityLabel, stored.ErrNewer)
	}
	return ParseAuthority(content)
}

// Put creates or replaces one of our secrets. Even one that we have no
// record of may exist: Juju commits a hook's secrets before its databags.
func (s *Secrets) Put(owner juju.SecretOwner, label string, content map[string]string) (juju.SecretID, error) {
	id, err := s.Juju.OwnSecretID(label)
	if errors.Is(err, juju.ErrNotFound) {
		return s.Juju.AddSecret(owner, label, content)
	}
	if err == nil {
		err = s.Juju.SetSecret(id, content)
	}
	if err == nil {
		// Track the new revision, so that Juju lets the old one go.
		_, err = s.Juju.Secret(id)
	}
	return id, err
}

// Drop looks before it removes, since removing a secret that is gone
// fails the hook at its commit.
func (s *Secrets) Drop(id juju.SecretID) error {
	if id == "" {
		return nil
	}
	_, err := s.Juju.Secret(id)
	if err == nil {
		return s.Juju.RemoveSecret(id)
	}
	if errors.Is(err, juju.ErrNotFound) {
		return nil
	}
	return err
}

// Forwarded returns the keystore entries of the fleet's secret, if there is one.
func (s *Secrets) Forwarded() (peer.Forwarded, error) {
	content, err := s.Juju.OwnSecret(FleetLabel)
	if err != nil && !errors.Is(err, juju.ErrNotFound) {
		return peer.Forwarded{}, err
	}
	forwarded, err := stored.Decode[peer.Forwarded]([]byte(content[ForwardedKey]))
	if err != nil {
		return forwarded, juju.Blocked("cannot read the main application's secret: %v", err)
	}
	return forwarded, nil
}
