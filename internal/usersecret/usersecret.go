// Package usersecret reads the secrets that an operator names in an option.
package usersecret

import (
	"errors"
	"strings"

	"opensearch-charm/juju"
)

// Read reads one key of a user secret, which the named user refers to. The error is
// a juju.Status that tells the operator which command to run.
func Read(client *juju.Client, id juju.SecretID, key, user string) (string, error) {
	content, err := client.Secret(id)
	switch {
	case errors.Is(err, juju.ErrPermissionDenied):
		return "", juju.Blocked("the secret is not granted: run juju grant-secret %s %s, for %s", id, client.Unit.App(), user)
	case errors.Is(err, juju.ErrNotFound):
		return "", juju.Blocked("the secret does not exist: run juju add-secret NAME %s#file=FILE, "+
			"then juju grant-secret NAME %s, and give %s the new URI in place of %s", key, client.Unit.App(), user, id).UntilEvent()
	case err != nil:
		return "", juju.Waiting("waiting for the secret of %s: %v", user, err)
	}
	value, ok := content[key]
	if !ok {
		return "", juju.Blocked("the secret lacks a key: run juju update-secret %s %s#file=FILE, for %s", id, key, user).UntilEvent()
	}
	return value, nil
}

// IsURI reports whether a text has the form of a secret's URI.
func IsURI(text string) bool {
	rest, ok := strings.CutPrefix(text, "secret:")
	return ok && rest != "" && strings.Trim(rest, "abcdefghijklmnopqrstuvwxyz0123456789-/") == ""
}
