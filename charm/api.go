package charm

import (
	"context"
	"fmt"

	"opensearch-charm/containers"
	"opensearch-charm/juju"
)

// APIService is a workload that serves a port.
type APIService struct {
	// Container names the container, and the service in it.
	Container string
	Service   containers.Service
	Files     []containers.ConfigFile
	Port      int
}

// NewAPI is New for a charm whose workload serves a port. It opens the port,
// and adds a check that keeps traffic from the pod until the port answers. The
// unit waits while that check is down.
func NewAPI(env Environment, api APIService) (*Charm, error) {
	c, err := New(env)
	if err != nil {
		return nil, err
	}
	container := c.Container(api.Container)
	if container == nil {
		return nil, fmt.Errorf("cannot find container %q in metadata.yaml", api.Container)
	}
	check := api.Container + "-ready"
	c.Ports = []int{api.Port}
	c.SetContainer(containers.NewHandler(api.Container, container, containers.Spec{
		Files: api.Files,
		Layer: containers.Layer{
			Services: map[string]containers.Service{api.Container: api.Service},
			Checks:   map[string]containers.Check{check: containers.ReadyCheck(c.Juju.Unit.Pod(), api.Port)},
		},
	}, c.Configure))
	c.Steps = append(c.Steps, Step{Name: api.Container, Run: func(context.Context) error {
		// Juju runs a hook when the check goes down or recovers.
		if up, err := container.CheckUp(check); up || err != nil {
			return err
		}
		return juju.Waiting("waiting for port %d to open", api.Port)
	}})
	return c, nil
}
