package charm

import (
	"fmt"
	"slices"

	"opensearch-charm/juju"
)

// Component is the status of one part of the charm.
type Component struct {
	Label  string
	Status juju.Status
}

// pool holds what one pass found. Nothing outlives the pass, so no status ever
// needs clearing.
type pool struct {
	components []Component
	failure    error
}

// add keeps one line for each distinct finding, and no "all is well" beside one.
func (p *pool) add(component Component) {
	fine := juju.Active("")
	for i, known := range p.components {
		switch {
		case known.Label != component.Label:
		case component.Status == fine || component.Status == known.Status:
			return
		case known.Status == fine:
			p.components[i] = component
			return
		}
	}
	p.components = append(p.components, component)
}

// Components returns what each part reported in this pass, in order.
func (c *Charm) Components() []Component {
	return slices.Clone(c.status.components)
}

// Status returns the status that the pass would set now. Blocked beats waiting,
// then maintenance, then a note; among equals the first one reported wins.
func (c *Charm) Status() juju.Status {
	winner := Component{Status: juju.Active("")}
	for _, component := range c.status.components {
		if urgency(component.Status) > urgency(winner.Status) {
			winner = component
		}
	}
	if winner.Status.Message != "" {
		winner.Status.Message = fmt.Sprintf("(%s) %s", winner.Label, winner.Status.Message)
	}
	return winner.Status
}

func urgency(status juju.Status) int {
	if status == juju.Active("") {
		return -1
	}
	return slices.Index([]juju.State{juju.StateActive, juju.StateMaintenance, juju.StateWaiting, juju.StateBlocked}, status.State)
}
