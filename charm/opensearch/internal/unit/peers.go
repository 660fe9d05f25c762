package unit

import (
	"maps"
	"net"
	"slices"
	"time"

	"opensearch-charm/internal/node"
	"opensearch-charm/internal/peer"
	"opensearch-charm/juju"
)

// MaxAbsence is how long nodes that Juju cannot speak for may be out of the
// cluster before they count as gone. It outlasts the replacement of a pod.
const MaxAbsence = 5 * time.Minute

// Peers is the peer data, and which units Juju wants. Every package reads it. Each
// field of Own and Shared has one package that writes it: see TestPeerDataHasOwners.
type Peers struct {
	self juju.Unit
	// Goal has the units of this application, and FleetGoal those of the whole cluster.
	Goal, FleetGoal juju.Plan
	// NoGoal is why Goal is only a guess.
	NoGoal error

	// Joined says that the peer relation exists, and the rest has been read.
	Joined bool
	// Address is that of the application's Service, which Juju keeps in each unit's
	// databag. It is nil until Juju knows it.
	Address net.IP
	// Own and Shared are saved when the pass ends.
	Own    peer.Unit
	Shared peer.Shared
	Others map[juju.Unit]peer.Unit
	// Members holds, on the main's leader, the whole reports of the other applications.
	Members map[string]peer.App
}

// AssembleFleet adds the other applications' units to this one's.
func (p *Peers) AssembleFleet() {
	p.FleetGoal = juju.Plan{Staying: slices.Clone(p.Goal.Staying), Leaving: slices.Clone(p.Goal.Leaving)}
	maps.DeleteFunc(p.Others, func(unit juju.Unit, _ peer.Unit) bool { return unit.App() != p.self.App() })
	apps := p.Shared.Fleet.Apps
	for _, name := range slices.Sorted(maps.Keys(apps)) {
		app := apps[name]
		if full, ok := p.Members[name]; ok {
			app = full
		}
		// A leader that is leaving publishes nothing, so Juju's word is better.
		if live, related := p.Goal.Related[name]; related && !app.Detached {
			app.Staying, app.Leaving = live.Staying, live.Leaving
		}
		if app.Detached {
			app.Staying, app.Leaving = nil, slices.Concat(app.Staying, app.Leaving)
		}
		p.FleetGoal.Staying = append(p.FleetGoal.Staying, app.Staying...)
		p.FleetGoal.Leaving = append(p.FleetGoal.Leaving, app.Leaving...)
		maps.Copy(p.Others, app.Units)
	}
}

// CountStaying counts the staying nodes of the cluster whose roles pass a test,
// given those of this application.
func (p *Peers) CountStaying(own node.Roles, test func(node.Roles) bool) int {
	count := 0
	for _, unit := range p.FleetGoal.Staying {
		roles := own
		if app, other := p.Shared.Fleet.Apps[unit.App()]; other {
			roles = app.Roles
		}
		if test(roles) {
			count++
		}
	}
	return count
}

// Leaving reports whether Juju is removing this unit.
func (p *Peers) Leaving() bool {
	return !slices.Contains(p.Goal.Staying, p.self)
}

// Of returns what a unit has told its peers.
func (p *Peers) Of(unit juju.Unit) peer.Unit {
	if unit == p.self {
		return p.Own
	}
	return p.Others[unit]
}

// EveryUnit lists the cluster's staying units, then its leaving ones.
func (p *Peers) EveryUnit() []juju.Unit {
	return slices.Concat(p.FleetGoal.Staying, p.FleetGoal.Leaving)
}

// OwnUnits is EveryUnit for this application alone.
func (p *Peers) OwnUnits() []juju.Unit {
	return slices.Concat(p.Goal.Staying, p.Goal.Leaving)
}

// StayingWhere lists the cluster's staying units whose report passes a test.
func (p *Peers) StayingWhere(test func(peer.Unit) bool) []juju.Unit {
	return slices.DeleteFunc(slices.Clone(p.FleetGoal.Staying), func(unit juju.Unit) bool { return !test(p.Of(unit)) })
}

// OwnWhere is StayingWhere for this application alone.
func (p *Peers) OwnWhere(test func(peer.Unit) bool) []juju.Unit {
	return slices.DeleteFunc(slices.Clone(p.Goal.Staying), func(unit juju.Unit) bool { return !test(p.Of(unit)) })
}

// BootedKeys returns the operator's keys that some running node has read from its file.
func (p *Peers) BootedKeys() map[string]bool {
	booted := map[string]bool{}
	for _, unit := range p.EveryUnit() {
		for _, key := range p.Of(unit).Booted {
			booted[key] = true
		}
	}
	return booted
}
