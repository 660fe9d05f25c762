package unit

import (
	"errors"

	"opensearch-charm/internal/stored"
	"opensearch-charm/juju"
)

// The labels of the secrets that an application has only once there is a use for
// them. The peer data names those, so that no hook asks Juju for one in vain.
const (
	FilesLabel = "files"
	UsersLabel = "users"
)

const dataKey = "data"

// Keep has the leader create or replace such a secret.
func (u *Unit) Keep(label string, content map[string]string) error {
	id, err := u.Secrets.Put(juju.AppOwned, label, content)
	if err == nil && !u.Peers.Shared.Secrets[label].Is(id) {
		u.nameSecret(label, id)
	}
	return err
}

// Recall has the leader look for a secret that the peer data does not name. A leader of an
// older release erases the names, and Juju may commit a secret without them.
func (u *Unit) Recall(label string) error {
	if u.Peers.Shared.Secrets[label] != "" {
		return nil
	}
	id, err := u.Juju.OwnSecretID(label)
	if err == nil {
		u.nameSecret(label, id)
	} else if !errors.Is(err, juju.ErrNotFound) {
		return err
	}
	return nil
}

func (u *Unit) nameSecret(label string, id juju.SecretID) {
	if u.Peers.Shared.Secrets == nil {
		u.Peers.Shared.Secrets = map[string]juju.SecretID{}
	}
	u.Peers.Shared.Secrets[label] = id
}

// Store is Keep for a stored format.
func Store[T stored.Format](u *Unit, label string, value T) error {
	return u.Keep(label, map[string]string{"version": SecretVersion, dataKey: string(stored.Encode(value))})
}

// Load returns what was last stored, or the zero value.
func Load[T stored.Format](u *Unit, label string) (value T, _ error) {
	if u.Peers.Shared.Secrets[label] == "" {
		return value, nil
	}
	content, err := u.Secrets.App(label)
	if err != nil {
		return value, err
	}
	if value, err = stored.Decode[T]([]byte(content[dataKey])); err != nil {
		return value, juju.Blocked("cannot use secret %q: %v", label, err)
	}
	return value, nil
}
