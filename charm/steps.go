package charm

import (
	"context"
	"errors"
	"strings"

	"opensearch-charm/containers"
	"opensearch-charm/juju"
	"opensearch-charm/relations"
)

func (c *Charm) defaultSteps() []Step {
	return []Step{
		{Name: "relations", Run: c.CheckRelations},
		{Name: "leader", Run: c.awaitLeader},
		{Name: "ports", Run: c.OpenPorts},
		{Name: "containers", Run: c.configureContainers},
		{Name: "leader", Run: c.releasePeers},
	}
}

// CheckRelations is the step that publishes each handler's data and reports
// each required endpoint. It halts the pass unless the mandatory ones are ready.
func (c *Charm) CheckRelations(context.Context) error {
	complete := true
	for _, endpoint := range sorted(c.relations) {
		handler := c.relations[endpoint]
		if publisher, ok := handler.(relations.Publisher); ok {
			if err := publisher.Publish(); err != nil {
				c.Report(endpoint, err)
			}
		}
		if required, ok := c.Metadata.Requires[endpoint]; ok {
			err := c.checkRequired(handler, required.Optional)
			c.Report(endpoint, err)
			complete = complete && (err == nil || required.Optional)
		}
	}
	if !complete {
		return Halt(juju.Active(""))
	}
	return nil
}

func (c *Charm) checkRequired(handler relations.Handler, optional bool) error {
	related, err := c.Juju.Relations(handler.Endpoint())
	switch {
	case err != nil:
		return err
	case len(related) == 0 && optional:
		return nil
	case len(related) == 0:
		return juju.Blocked("integrate a provider on the %q endpoint", handler.Endpoint())
	}
	if ready, err := handler.Ready(); ready || err != nil {
		return err
	}
	return juju.Waiting("waiting for the provider's data")
}

// OpenPorts is the step that opens Ports, and closes any other.
func (c *Charm) OpenPorts(context.Context) error {
	return c.Juju.SetPorts(c.Ports...)
}

func (c *Charm) awaitLeader(context.Context) error {
	if c.Peers == nil {
		return nil
	}
	ready, err := c.Peers.LeaderReady()
	if ready || err != nil {
		return Halt(err)
	}
	if leader, err := c.Juju.IsLeader(); leader || err != nil {
		return err
	}
	return Halt(juju.Waiting("waiting for the leader to be ready"))
}

func (c *Charm) releasePeers(context.Context) error {
	if c.Peers == nil {
		return nil
	}
	if leader, err := c.Juju.IsLeader(); !leader || err != nil {
		return err
	}
	return c.Peers.SetLeaderReady()
}

func (c *Charm) configureContainers(context.Context) error {
	running := true
	for _, name := range sorted(c.containers) {
		err := c.configureContainer(c.containers[name])
		c.Report(name, err)
		running = running && err == nil
	}
	if !running {
		return Halt(juju.Active(""))
	}
	return nil
}

func (c *Charm) configureContainer(handler containers.Handler) error {
	state, err := handler.State(c.Render)
	if err == nil && state.Reachable {
		if err = handler.Configure(c.Render); err == nil {
			state, err = handler.State(c.Render)
		}
	}
	switch {
	case errors.Is(err, containers.ErrUnreachable), err == nil && !state.Reachable:
		return juju.Waiting("waiting for the container to start")
	case err != nil:
		return err
	case len(state.Down) > 0:
		return juju.Waiting("waiting for %s to start", strings.Join(state.Down, ", "))
	}
	return nil
}
