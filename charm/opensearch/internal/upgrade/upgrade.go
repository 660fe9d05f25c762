// Package upgrade sets the pace at which Kubernetes replaces the pods in a refresh.
package upgrade

import (
	"context"

	"opensearch-charm/charm"
	"opensearch-charm/charm/opensearch/internal/unit"
	"opensearch-charm/charm/opensearch/internal/workload"
	"opensearch-charm/juju"
)

// Needs is what upgrade asks of the other parts.
type Needs struct {
	// Read begins an action.
	Read unit.Run
	// Stop is what the others do in a pod's last hook.
	Stop func(context.Context)
}

// Part moves the StatefulSet's partition.
type Part struct {
	workload.Base
	needs Needs
	set   statefulSet
}

// New takes over the stop hook, and the actions pre-upgrade-check and resume-upgrade.
func New(base workload.Base, needs Needs) *Part {
	p := &Part{Base: base, needs: needs, set: statefulSet{base.Unit.Base}}
	p.Charm.On(juju.Stop, p.stop)
	p.Charm.OnAction("pre-upgrade-check", p.preUpgradeCheck)
	p.Charm.OnAction("resume-upgrade", p.resumeUpgrade)
	return p
}

// Observe notes which revision this unit's pod has.
func (p *Part) Observe() []charm.Step {
	return []charm.Step{{Name: "upgrade", Run: p.observePod}, {Name: "upgrade", Run: p.unstick}}
}

// DefaultVersion shows a version before the container has answered.
func (p *Part) DefaultVersion() []charm.Step {
	return []charm.Step{{Name: "version", Run: p.OnLeader(p.announceDefaultVersion)}}
}

// Pace lets the next pod go when that is safe, and says how far the upgrade is.
func (p *Part) Pace() []charm.Step {
	return []charm.Step{
		{Name: "config", Run: p.checkPause},
		{Name: "upgrade", Run: p.paceUpgrade},
		{Name: "upgrade", Run: p.reportUpgrade},
		{Name: "version", Run: p.showVersion, Always: true},
	}
}
