package juju

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// SecretID is the URI of a secret. Juju spells one secret in several ways, so
// compare with Is.
type SecretID string

// Is reports whether both URIs name the same secret.
func (s SecretID) Is(other SecretID) bool {
	return s != "" && s.bare() == other.bare()
}

func (s SecretID) bare() string {
	return string(s[strings.LastIndexAny(string(s), ":/")+1:])
}

// SecretOwner says whose lifetime a secret shares.
type SecretOwner string

// The owners of a charm's secret. Only the leader manages the application's.
const (
	AppOwned  SecretOwner = "application"
	UnitOwned SecretOwner = "unit"
)

// Secret returns the latest content of a secret, and tracks that revision so
// that Juju tells of the next one.
func (c *Client) Secret(id SecretID) (map[string]string, error) {
	if id == "" || id[0] == '-' {
		// The tool would take it for a flag, or for no URI at all.
		return nil, fmt.Errorf("cannot read secret %q: %w", id, ErrNotFound)
	}
	return c.getSecret(cacheName(byURI, id.bare()), string(id))
}

// OwnSecret is Secret for one that this unit or its application owns.
func (c *Client) OwnSecret(label string) (map[string]string, error) {
	// Juju shows content that is not committed yet only to a read by URI.
	if c.secretSet {
		id, err := c.OwnSecretID(label)
		if err == nil {
			return c.Secret(id)
		}
		if !errors.Is(err, ErrNotFound) {
			return nil, err
		}
	}
	return c.getSecret(cacheName(byLabel, label), "--label", label)
}

func (c *Client) getSecret(cached string, args ...string) (map[string]string, error) {
	return c.cache.read(cached, func() (map[string]string, error) {
		return read[map[string]string](c, "secret-get", append(args, "--refresh")...)
	})
}

// OwnSecretID finds a secret that this unit may manage.
func (c *Client) OwnSecretID(label string) (SecretID, error) {
	infos, err := read[map[string]struct{}](c, "secret-info-get", "--label", label)
	if err != nil {
		return "", err
	}
	for id := range infos {
		// The long form is the one that a consumer in another model can use.
		return SecretID("secret://" + c.ModelUUID + "/" + SecretID(id).bare()), nil
	}
	return "", fmt.Errorf("cannot find the secret labelled %q: %w", label, ErrNotFound)
}

// AddSecret creates a secret, which exists for good only once the hook
// succeeds: give a generated value to nobody before a later hook.
func (c *Client) AddSecret(owner SecretOwner, label string, content map[string]string) (SecretID, error) {
	c.forget("secret-get", "--label", label)
	c.forget("secret-info-get", "--label", label)
	c.cache.uncommitted = true
	if err := c.cache.remove(func(name string) bool { return name == cacheName(byLabel, label) }); err != nil {
		return "", err
	}
	out, err := c.runWithContent(content, "secret-add", "--owner", string(owner), "--label", label)
	return SecretID(strings.TrimSpace(string(out))), err
}

// SetSecret replaces a secret's content, unless it is the same.
func (c *Client) SetSecret(id SecretID, content map[string]string) error {
	current, err := c.Secret(id)
	if err != nil || maps.Equal(current, content) {
		return err
	}
	if err := c.forgetSecret(id); err != nil {
		return err
	}
	c.secretSet = true
	_, err = c.runWithContent(content, "secret-set", string(id))
	return err
}

// GrantSecret lets the other side of a relation read a secret.
func (c *Client) GrantSecret(id SecretID, r Relation) error {
	_, err := c.run(nil, "secret-grant", "--relation", strconv.Itoa(r.ID), string(id))
	return err
}

// RemoveSecret removes a secret with all its revisions.
func (c *Client) RemoveSecret(id SecretID) error {
	if err := c.forgetSecret(id); err != nil {
		return err
	}
	c.forget("secret-info-get")
	_, err := c.run(nil, "secret-remove", string(id))
	return err
}

// RemoveSecretRevision removes one revision that nobody tracks. Do nothing else
// with that secret in the same hook: Juju may treat all of it as removed until
// the commit, and drop the other changes to it.
func (c *Client) RemoveSecretRevision(id SecretID, revision int) error {
	if revision < 1 {
		// Juju would remove the whole secret.
		return fmt.Errorf("cannot remove revision %d of %s: revisions start at 1", revision, id)
	}
	_, err := c.run(nil, "secret-remove", string(id), "--revision", strconv.Itoa(revision))
	return err
}

// forgetSecret drops a secret that is about to change, under each spelling and
// under any label.
func (c *Client) forgetSecret(id SecretID) error {
	c.forget("secret-get", "--label")
	for key := range c.facts {
		if words := strings.Split(key, "\x00"); words[0] == "secret-get" && id.Is(SecretID(words[1])) {
			delete(c.facts, key)
		}
	}
	c.cache.uncommitted = true
	return c.cache.drop(id)
}

// runWithContent passes secret values in private files, since the secret tools
// take no standard input and any process can read an argument list.
func (c *Client) runWithContent(content map[string]string, tool string, args ...string) ([]byte, error) {
	if err := checkText(content, tool); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "secret-")
	if err != nil {
		return nil, fmt.Errorf("cannot pass content to %s: %w", tool, err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	for i, key := range slices.Sorted(maps.Keys(content)) {
		file := filepath.Join(dir, strconv.Itoa(i))
		if err := os.WriteFile(file, []byte(content[key]), 0o600); err != nil {
			return nil, fmt.Errorf("cannot pass content to %s: %w", tool, err)
		}
		args = append(args, key+"#file="+file)
	}
	return c.run(nil, tool, args...)
}
