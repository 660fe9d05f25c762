package plugins

import (
	"fmt"

	"opensearch-charm/internal/usersecret"
	"opensearch-charm/juju"
)

// Secret returns one key of the user secret that a secret option names. Return
// its error from Diff as it is: it tells the operator which command to run.
func (in Input) Secret(option, key string) (string, error) {
	id, ok := in.Options[option]
	if !ok {
		return "", fmt.Errorf("its option %s is not set: give it in the plugins option", option)
	}
	return usersecret.Read(in.Juju, juju.SecretID(id.String()), key, "the plugin option "+option)
}
