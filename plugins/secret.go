package plugins

import (
	"errors"
	"fmt"
	"strings"

	"opensearch-charm/juju"
)

// Secret returns one key of the user secret that a secret option names. Return
// its error from Diff as it is: it tells the operator which command to run.
func (in Input) Secret(option, key string) (string, error) {
	id, ok := in.Options[option]
	if !ok {
		return "", fmt.Errorf("its option %s is not set: give it in the plugins option", option)
	}
	return readSecret(in.Juju, juju.SecretID(id.String()), key, "the plugin option "+option)
}

// readSecret reads one key of a user secret, which the named user refers to.
func readSecret(client *juju.Client, id juju.SecretID, key, user string) (string, error) {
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

func isSecretURI(text string) bool {
	rest, ok := strings.CutPrefix(text, "secret:")
	return ok && rest != "" && strings.Trim(rest, "abcdefghijklmnopqrstuvwxyz0123456789-/") == ""
}
