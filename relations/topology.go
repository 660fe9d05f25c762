package relations

import (
	"encoding/json"
	"fmt"

	"opensearch-charm/juju"
)

// topology is how the observability interfaces say where data comes from.
type topology struct {
	Model       string    `json:"model"`
	ModelUUID   string    `json:"model_uuid"`
	Application string    `json:"application"`
	Unit        juju.Unit `json:"unit"`
	Charm       string    `json:"charm_name,omitempty"`
}

func topologyOf(client *juju.Client, charm string) topology {
	return topology{Model: client.Model, ModelUUID: client.ModelUUID, Application: client.Unit.App(), Unit: client.Unit, Charm: charm}
}

// labels returns those that select the application.
func (t topology) labels() map[string]string {
	return map[string]string{"juju_model": t.Model, "juju_model_uuid": t.ModelUUID, "juju_application": t.Application}
}

// jsonBag returns a databag in which each value is JSON.
func jsonBag(values map[string]any) (juju.Bag, error) {
	bag := juju.Bag{}
	for key, value := range values {
		text, err := json.Marshal(value)
		if err != nil {
			return nil, fmt.Errorf("cannot encode %s: %w", key, err)
		}
		bag[key] = string(text)
	}
	return bag, nil
}
