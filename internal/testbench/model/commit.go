package model

import (
	"errors"
	"fmt"
	"maps"
)

const (
	maxStateKey   = 256
	maxStateValue = 64 << 10
	maxState      = 2 << 20
	maxBag        = 16 << 20
)

type bagKey struct {
	relation int
	owner    string
}

// pending holds what a hook has written and Juju has not yet applied.
type pending struct {
	bagChanges    map[bagKey]map[string]string
	state         map[string]string // nil until written
	ports         map[port]bool     // nil until written
	secretChanges map[string]*secretChange
	addsStorage   bool
}

func newPending() pending {
	return pending{bagChanges: map[bagKey]map[string]string{}, secretChanges: map[string]*secretChange{}}
}

// commit applies all of a hook's writes, or none.
func (h *Hook) commit() error {
	m, u := h.m, h.u
	if u.failCommit {
		u.failCommit = false
		return errors.New("cannot apply changes: connection is shut down")
	}
	bags, bagErr := h.draftBags()
	secrets, secretErr := h.draftSecrets()
	err := errors.Join(bagErr, secretErr)
	switch {
	case size(h.state) > maxState:
		err = fmt.Errorf("unit state exceeds the max allowed size (%d)", maxState)
	case h.addsStorage:
		err = errors.New("adding storage to a Kubernetes unit is not supported")
	}
	if err != nil {
		return fmt.Errorf("cannot apply changes: %w", err)
	}

	for key, data := range bags {
		r := m.relations[key.relation]
		r.bags[key.owner] = bag{data: data, version: r.bags[key.owner].version + 1}
		m.writes++
	}
	// Keeps the first version of a later bag above those of its predecessor.
	m.serial += len(bags)
	for id, s := range secrets {
		m.storeSecret(id, s)
	}
	if h.state != nil && !maps.Equal(h.state, u.state) {
		u.state = h.state
		m.writes++
	}
	if h.ports != nil && !maps.Equal(h.ports, u.ports) {
		u.ports = h.ports
		m.writes++
	}
	return nil
}

// draftBags returns the new content of the bags that the hook really changes.
func (h *Hook) draftBags() (map[bagKey]map[string]string, error) {
	drafts := map[bagKey]map[string]string{}
	for key, changes := range h.bagChanges {
		r := h.m.relations[key.relation]
		data := merged(r.bags[key.owner].data, changes)
		switch {
		case key.owner == h.u.app.name && !h.u.isLeader():
			return nil, errNotLeader
		case size(data) > maxBag:
			return nil, fmt.Errorf("relation settings exceed the max allowed size (%d)", maxBag)
		case !maps.Equal(data, r.bags[key.owner].data):
			drafts[key] = data
		}
	}
	return drafts, nil
}

func size(data map[string]string) int {
	total := 0
	for key, value := range data {
		total += len(key) + len(value)
	}
	return total
}
