package fleet

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"opensearch-charm/charm"
	"opensearch-charm/charm/opensearch/internal/unit"
	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/peer"
	"opensearch-charm/internal/stored"
	"opensearch-charm/juju"
)

// takeOver makes the failover the main, once the main is no longer related and
// its nodes have left the cluster. A main that is only down keeps its place.
//
// The cluster's record of the last takeover decides who the main is. Each main
// checks it in every pass, so of two that take over together only one stays.
func (p *Part) takeOver(ctx context.Context) error {
	fleet, app := &p.Peers.Shared.Fleet, p.Juju.Unit.App()
	if !p.orphaned {
		return nil
	}
	if !p.Peers.Shared.Roles.Manager() || p.Live.Cluster(ctx) == nil {
		return p.explainOrphan()
	}
	last, departures, err := p.fleetRecords(ctx)
	switch {
	case err != nil:
		return err
	case last.Term > fleet.Term && last.App == app:
		// The hook that wrote the record died, and the old main may have yielded to it.
		return p.becomeMain(last.Term)
	case last.Term > fleet.Term:
		p.yieldTo(last)
		return juju.Waiting("%s has taken over as the main", last.App)
	case fleet.Failover == "":
		return p.explainOrphan()
	}
	gone := true
	for _, other := range p.aheadInLine() {
		gone = p.hasLeft(other, departures) && gone
	}
	if !gone && fleet.Failover == app {
		return juju.Waiting("%s is not related: waiting for its nodes to leave, to take over, or integrate it again", fleet.Main)
	} else if !gone {
		return p.explainOrphan()
	}
	settings, err := p.Live.Settings(ctx)
	if err != nil {
		return err
	}
	digest, err := p.decisionsDigest()
	if err != nil {
		return err
	}
	if p.Unit.Options.InitHold && cluster.MissedDecisions(settings, digest) {
		return juju.Blocked("taking over would undo changes made by %s: set the options here and then init_hold=false; "+
			"it changed settings, keys or the admin password while it was not related", fleet.Main)
	}
	succession := cluster.Succession{Deployment: p.Unit.Authority.Deployment(), App: app, Term: fleet.Term + 1}
	if err := p.Live.UpdateSettings(ctx, succession.Record(settings)); err != nil {
		return fmt.Errorf("cannot take over from %s: %w", fleet.Main, err)
	}
	return p.becomeMain(succession.Term)
}

// decisionsDigest covers what an application would put in force if it were the main.
func (p *Part) decisionsDigest() (string, error) {
	secret, err := p.Secrets.App(unit.FleetLabel)
	digests := []string{stored.Digest(p.Peers.Shared.Accepted.Inputs(), secret)}
	passwords, passwordsErr := unit.Load[peer.Passwords](p.Unit, unit.UsersLabel)
	if files := p.Peers.Shared.Files; len(files)+len(passwords) > 0 {
		digests = append(digests, stored.Digest(files.Digests(), passwords))
	}
	return p.Unit.Authority.Digest(digests...), cmp.Or(err, passwordsErr)
}

// noteDecisions lets an application that could take over, but is no longer related
// to the main, find out whether it has missed a change.
func (p *Part) noteDecisions(ctx context.Context) error {
	if p.Live.Cluster(ctx) == nil {
		return nil
	}
	settings, err := p.Live.Settings(ctx)
	if err != nil {
		return err
	}
	digest := ""
	apps := slices.Collect(maps.Values(p.Peers.Shared.Fleet.Apps))
	if slices.ContainsFunc(apps, func(app peer.App) bool { return app.Detached && app.Roles.Manager() }) {
		if digest, err = p.decisionsDigest(); err != nil {
			return err
		}
	}
	return p.Live.UpdateSettings(ctx, cluster.NoteDecisions(settings, digest))
}

// aheadInLine lists the applications that must have left for this one to take
// over: the main, the failover, and then those with managers by name.
func (p *Part) aheadInLine() []string {
	fleet, app := p.Peers.Shared.Fleet, p.Juju.Unit.App()
	ahead := []string{fleet.Main}
	for name, other := range fleet.Apps {
		if fleet.Failover != app && (name == fleet.Failover || name < app && other.Roles.Manager()) {
			ahead = append(ahead, name)
		}
	}
	return ahead
}

func (p *Part) explainOrphan() error {
	fleet := p.Peers.Shared.Fleet
	switch _, related := p.Peers.Goal.Related[fleet.Failover]; {
	case fleet.Failover == "":
		return juju.Blocked("the main application %s is not related: integrate %s with it", fleet.Main, memberEndpoint).Urgent()
	case fleet.Failover == p.Juju.Unit.App():
		return juju.Waiting("%s is not related: waiting for an elected manager, to take over", fleet.Main)
	case related:
		return juju.Waiting("%s is not related: waiting for %s to take over", fleet.Main, fleet.Failover)
	}
	return juju.Blocked("the main application %s is not related: integrate %s with it, or with the failover %s", fleet.Main, memberEndpoint, fleet.Failover).Urgent()
}

func (p *Part) becomeMain(term int) error {
	fleet := &p.Peers.Shared.Fleet
	forwarded, err := p.Secrets.Forwarded()
	if err != nil {
		return err
	}
	p.Juju.Logf(juju.Info, "taking over as the main from %s", fleet.Main)
	inherited := slices.Concat(p.Peers.Shared.Accepted.Names(), forwarded.Secrets.Sources())
	slices.Sort(inherited)
	*fleet = peer.Fleet{Term: term, Apps: fleet.Apps, Inherited: slices.Compact(inherited), Since: p.Now().UTC()}
	p.Unit.WakeNow = true
	// The next pass hears the members, and is the first as the main.
	return charm.Halt(juju.Maintenance("taking over as the main"))
}

func (p *Part) yieldTo(last cluster.Succession) {
	p.Juju.Logf(juju.Info, "%s has taken over as the main", last.App)
	p.Peers.YieldTo(last.App, last.Term)
	p.Unit.WakeNow = true
}

// fleetRecords reads this deployment's last takeover, and who has left or is leaving.
func (p *Part) fleetRecords(ctx context.Context) (cluster.Succession, map[string]cluster.Departure, error) {
	settings, err := p.Live.Settings(ctx)
	if err != nil {
		return cluster.Succession{}, nil, err
	}
	last, lastErr := cluster.ReadSuccession(settings)
	if last.Deployment != p.Unit.Authority.Deployment() {
		last = cluster.Succession{}
	}
	departures, err := cluster.Departures(settings)
	return last, departures, cmp.Or(lastErr, err)
}

// hasLeft reports whether the nodes of an application are out of the cluster for
// good. One that went without a word may only be restarting, so it is given time.
func (p *Part) hasLeft(name string, departures map[string]cluster.Departure) bool {
	app, known := p.Peers.Shared.Fleet.Apps[name]
	if !known {
		return true
	}
	// Our list of its units is as old as the end of the relation.
	present := slices.ContainsFunc(slices.Collect(maps.Values(p.Live.Members.Nodes)), func(node string) bool { return unit.IsPodOf(name, node) })
	silent := slices.ContainsFunc(app.Staying, func(unit juju.Unit) bool {
		_, departed := departures[unit.Pod()]
		volume := app.Units[unit].Volume
		return !departed && volume != nil && volume.Deployment != ""
	})
	switch {
	case present:
		app.Absent = time.Time{}
	case !silent:
		return true
	case app.Absent.IsZero():
		app.Absent = p.Now().UTC()
	}
	p.Peers.Shared.Fleet.Apps[name] = app
	return !present && p.Now().Sub(app.Absent) >= unit.MaxAbsence
}
