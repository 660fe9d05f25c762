package backup

import (
	"cmp"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"opensearch-charm/internal/stored"
	"opensearch-charm/juju"
	"opensearch-charm/plugins"
)

const (
	digestKeyLabel = "backup-digest-key"
	// digestKeyVersion is also that of a secret that names none.
	digestKeyVersion = "1"
)

// memory is what the leader hands on to its next pass and to its successor. If
// a hook dies before it is stored, the next pass finds the same facts again.
type memory struct {
	// Checked is the digest of all that the last good check depended on.
	Checked   string    `json:"checked,omitempty"`
	CheckedAt time.Time `json:"checked-at,omitzero"`
	// Location is the store that Running and Failure are about.
	Location string `json:"location,omitempty"`
	// LastGood is when the newest good backup there began, as of the last check.
	LastGood time.Time `json:"last-good,omitzero"`
	// Schedule is the last valid one. Its slots up to Since are dealt with.
	Schedule string    `json:"schedule,omitempty"`
	Since    time.Time `json:"since,omitzero"`
	// Running names the scheduled backup whose end is not seen yet.
	Running string `json:"running,omitempty"`
	// Failed names the scheduled backup that failed, until a later one is good.
	Failed  string `json:"failed,omitempty"`
	Failure string `json:"failure,omitempty"`
}

// FormatVersion implements stored.Format.
func (memory) FormatVersion() int { return 1 }

// leaves reports whether the backups have gone to a store other than the wanted one, which may be nil.
func (m memory) leaves(wanted *Store) bool {
	return m.Location != "" && (wanted == nil || wanted.Location != m.Location)
}

func recall(cluster plugins.Cluster) (memory, error) {
	m, err := stored.Decode[memory]([]byte(cluster.Remembered()))
	if err != nil {
		return memory{}, juju.Blocked("cannot read the state of backups: %v", err)
	}
	return m, nil
}

func (m memory) store(cluster plugins.Cluster) error {
	var text string
	if m != (memory{}) {
		text = string(stored.Encode(m))
	}
	if text == cluster.Remembered() {
		return nil
	}
	return cluster.Remember(text)
}

// digestKey returns the key of the digest in memory, and creates it if need be.
// The digest covers the store's secrets and lies in a databag; with its key in
// a Juju secret, it is of no help in guessing them.
func digestKey(client *juju.Client) (string, error) {
	content, err := client.OwnSecret(digestKeyLabel)
	if errors.Is(err, juju.ErrNotFound) {
		content = map[string]string{"version": digestKeyVersion, "key": rand.Text()}
		_, err = client.AddSecret(juju.AppOwned, digestKeyLabel, content)
	}
	if err != nil {
		return "", fmt.Errorf("cannot get the secret %q: %w", digestKeyLabel, err)
	}
	return content["key"], checkDigestKey(content)
}

func checkDigestKey(content map[string]string) error {
	if cmp.Or(content["version"], digestKeyVersion) != digestKeyVersion {
		return juju.Blocked("secret %s: %v", digestKeyLabel, stored.ErrNewer)
	}
	return nil
}

func removeDigestKey(client *juju.Client) error {
	content, err := client.OwnSecret(digestKeyLabel)
	var id juju.SecretID
	if err == nil {
		if err := checkDigestKey(content); err != nil {
			return err
		}
		id, err = client.OwnSecretID(digestKeyLabel)
	}
	if err == nil {
		err = client.RemoveSecret(id)
	}
	if err != nil && !errors.Is(err, juju.ErrNotFound) {
		return fmt.Errorf("cannot remove the secret %q: %w", digestKeyLabel, err)
	}
	return nil
}

func (r *repository) digest(key string, keep retention) string {
	mac := hmac.New(sha256.New, []byte(key))
	// fmt prints maps in the order of their keys.
	_, _ = fmt.Fprintf(mac, "%q %q %q %q %q %v", r.cluster.UUID(), r.registered[r.main], r.registered[r.view], r.store.Secrets, r.store.TrustedCAs, keep)
	return fmt.Sprintf("%.16x", mac.Sum(nil))
}
