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
// then maintenance; among equals the first one reported wins. But an urgent message
// goes before any other, and the rest that are urgent or blocked are counted after it.
// An active unit shows all its notes, since no later status would bring out a hidden one.
func (c *Charm) Status() juju.Status {
	winner, blocked, serious := juju.Active(""), false, 0
	for _, component := range c.status.components {
		status := component.Status
		if status.Message != "" {
			status.Message = fmt.Sprintf("(%s) %s", component.Label, status.Message)
		}
		if urgency(status) > urgency(winner) {
			winner = status
		} else if winner.State == juju.StateActive && status.Message != "" {
			winner.Message += "; " + status.Message
		}
		if status.IsUrgent() || status.State == juju.StateBlocked {
			serious++
		}
		blocked = blocked || status.State == juju.StateBlocked
	}
	if blocked {
		winner.State = juju.StateBlocked
	}
	if serious > 1 {
		winner.Message += fmt.Sprintf("; +%d more", serious-1)
	}
	return winner
}

func urgency(status juju.Status) int {
	if status == juju.Active("") {
		return -1
	}
	states := []juju.State{juju.StateActive, juju.StateMaintenance, juju.StateWaiting, juju.StateBlocked}
	if status.IsUrgent() {
		return len(states) + slices.Index(states, status.State)
	}
	return slices.Index(states, status.State)
}
