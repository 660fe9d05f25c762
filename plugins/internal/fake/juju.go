// Package fake stands in for Juju's hook tools in the tests of plugins.
package fake

import (
	"encoding/json"

	"opensearch-charm/juju"
)

// Juju has secrets, and at most one relation.
type Juju struct {
	// Secrets holds contents by URI. A nil content is one that is not granted.
	Secrets map[string]map[string]string
	// Remote is the databag on the other side of Endpoint.
	Endpoint string
	Remote   juju.Bag
}

// Client returns a client for one hook of the unit search/0.
func (j Juju) Client() *juju.Client {
	return juju.NewClient(juju.Hook{Unit: "search/0"}, j)
}

// Run implements juju.Runner.
func (j Juju) Run(tool string, args []string, _ []byte) (juju.Output, error) {
	switch tool {
	case "secret-get":
		content, exists := j.Secrets[args[0]]
		if !exists {
			return refuse("secret not found")
		} else if content == nil {
			return refuse("permission denied")
		}
		return answer(content)
	case "relation-ids":
		if args[0] != j.Endpoint {
			return answer([]string{})
		}
		return answer([]string{j.Endpoint + ":1"})
	case "config-get":
		return answer(map[string]string{})
	case "relation-list":
		return answer("remote")
	case "relation-get":
		return answer(j.Remote)
	}
	return refuse("unknown tool")
}

func answer[T any](value T) (juju.Output, error) {
	data, err := json.Marshal(value)
	return juju.Output{Stdout: data}, err
}

func refuse(message string) (juju.Output, error) {
	return juju.Output{Code: 1, Stderr: []byte("ERROR " + message)}, nil
}
