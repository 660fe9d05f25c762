package juju

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// secretCacheDir, in the charm's folder, has the version of its format in its name.
const secretCacheDir = ".secrets-v1"

// A copy's file name begins with how the secret was asked for.
const (
	byURI   = "uri-"
	byLabel = "label-"
)

// secretCache has a file for each secret that the unit has read. The zero value
// keeps nothing.
type secretCache struct {
	dir string
	// asked holds the files that this hook has had a use for.
	asked map[string]bool
	// bypassed makes every read go to Juju.
	bypassed bool
	// uncommitted says that this hook has changed a secret, so what it reads from
	// then on is lost if it fails.
	uncommitted bool
}

// CacheSecrets makes the client answer from what earlier hooks have read, until
// Juju tells of a change. Each secret-get costs a call of the controller and of
// the secret back end, and some releases leave Kubernetes objects behind for it.
// Call it in every hook, before anything reads a secret.
//
// The copies lie in the charm's folder, which goes with the pod. Only the charm's
// user can read them, as with the agent's own password, and any may be deleted.
//
// Juju sends secret-changed to every unit that has read a secret, its owners too.
// It sends nothing when a secret is removed or revoked, nor for a change while it
// is revoked. An action finds those out, since it always asks Juju.
func (c *Client) CacheSecrets() error {
	c.cache = secretCache{dir: filepath.Join(c.CharmDir, secretCacheDir), asked: map[string]bool{}}
	switch c.Event.Kind {
	case SecretChanged:
		return c.cache.drop(c.Event.Secret)
	case PebbleReady, LeaderElected:
		// An agent that starts skips the changes that it has missed, and always runs
		// pebble-ready. Another leader may have given a label to a new secret.
		return c.cache.remove(func(string) bool { return true })
	case Action, SecretRemove:
		c.cache.bypassed = true
	default:
	}
	return nil
}

// PruneSecrets drops the copies that were read by URI, but not in this hook. The
// option or relation that named such a secret has gone, and perhaps its grant too.
func (c *Client) PruneSecrets() error {
	return c.cache.remove(func(name string) bool { return strings.HasPrefix(name, byURI) && !c.cache.asked[name] })
}

// cacheName hashes the key, which may be another party's text.
func cacheName(how, key string) string {
	return fmt.Sprintf("%s%x", how, sha256.Sum256([]byte(key)))
}

// read returns the named copy, or else what get returns.
func (s *secretCache) read(name string, get func() (map[string]string, error)) (map[string]string, error) {
	if s.dir == "" {
		return get()
	}
	s.asked[name] = true
	file := filepath.Join(s.dir, name)
	var content map[string]string
	if data, err := os.ReadFile(file); err == nil && !s.bypassed && json.Unmarshal(data, &content) == nil {
		return content, nil
	}
	if err := os.RemoveAll(file); err != nil {
		return nil, fmt.Errorf("cannot drop the copy of a secret: %w", err)
	}
	content, err := get()
	if err == nil && !s.uncommitted {
		// A copy that is missing or cut short only costs the next hook a call.
		data, _ := json.Marshal(content)
		_ = os.Mkdir(s.dir, 0o700)
		_ = os.WriteFile(file, data, 0o600)
	}
	return content, err
}

// drop removes a secret's copy, and those under any label, since one may be its.
func (s *secretCache) drop(id SecretID) error {
	return s.remove(func(name string) bool {
		return name == cacheName(byURI, id.bare()) || strings.HasPrefix(name, byLabel)
	})
}

func (s *secretCache) remove(outdated func(name string) bool) error {
	if s.dir == "" {
		return nil
	}
	entries, err := os.ReadDir(s.dir)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if outdated(entry.Name()) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(s.dir, entry.Name())))
		}
	}
	if err != nil {
		return fmt.Errorf("cannot drop the copy of a secret: %w", err)
	}
	return nil
}
