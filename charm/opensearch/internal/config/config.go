// Package config turns the options and the plugins' diffs into what the nodes run with.
package config

import (
	"context"

	"opensearch-charm/charm"
	"opensearch-charm/charm/opensearch/internal/unit"
	"opensearch-charm/charm/opensearch/internal/workload"
	"opensearch-charm/internal/node"
	"opensearch-charm/internal/peer"
	"opensearch-charm/plugins"
)

// Needs is what config asks of the other parts.
type Needs struct {
	// RequestRoll asks for a rolling restart.
	RequestRoll func()
	// PlanDeclared says what would become of the objects and files.
	PlanDeclared func(context.Context) (unit.Plan, error)
}

// Part judges the options, and publishes those that are good.
type Part struct {
	workload.Base
	sources *sources
	// invalid says that some option cannot be used as it is.
	invalid bool
}

// New takes over the actions plan and list-plugins, and gives the built-in
// plugins their endpoints and actions.
func New(base workload.Base, needs Needs) *Part {
	p := &Part{Base: base, sources: &sources{Base: base, needs: needs}}
	unit.EachPass(p.Unit, &p.invalid)
	unit.EachPass(p.Unit, &p.sources.resolved)
	p.sources.addPlugins()
	p.Charm.OnAction("list-plugins", p.listPlugins)
	p.Charm.OnAction("plan", p.planChange)
	return p
}

// Accept works out what is wanted, and has the main put the settings in force.
func (p *Part) Accept() []charm.Step {
	return []charm.Step{
		{Name: "upgrade", Run: p.OnMain(p.rejudgeSettings)},
		{Name: "config", Run: p.acceptOptions},
		{Name: "plugins", Run: unit.Halting(p.sources.resolvePlugins)},
		{Name: "settings", Run: p.OnMain(p.applySettings)},
		{Name: "zone", Run: p.OnMain(p.acceptZoneAwareness)},
	}
}

// Verdicts shows what the leader has made of the settings.
func (p *Part) Verdicts() []charm.Step {
	return []charm.Step{{Name: "settings", Run: p.reportSettings}}
}

// ShareRejection spares the other nodes what one has failed to boot with.
func (p *Part) ShareRejection() []charm.Step {
	return []charm.Step{{Name: "restart", Run: p.OnLeader(p.shareRejection)}}
}

// Call lets each plugin make its own API calls.
func (p *Part) Call() []charm.Step {
	return []charm.Step{{Name: "plugins", Run: p.OnMain(p.sources.callPlugins)}}
}

// Read reads all that an action may need, and changes nothing of the workload.
func (p *Part) Read(ctx context.Context) error { return p.sources.read(ctx) }

// Valid reports whether every option can be used as it is.
func (p *Part) Valid() bool { return !p.invalid }

// Plugins returns the plugins, or nil if the pass has not got as far as loading them.
func (p *Part) Plugins() *plugins.Manager { return p.sources.manager }

// WantedSecrets returns what this unit's keystore should hold.
func (p *Part) WantedSecrets(written node.Secrets) peer.Forwarded {
	return p.sources.sourceSecrets(peer.Forwarded{Secrets: written}, p.sources.fromMain)
}

// SecretsForMembers returns what a main should forward, given what it last did.
func (p *Part) SecretsForMembers(last peer.Forwarded) peer.Forwarded {
	return p.sources.sourceSecrets(last, last)
}
