package opensearch

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"opensearch-charm/charm"
	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/peer"
	"opensearch-charm/internal/stored"
	"opensearch-charm/juju"
)

// absencePatience is how long nodes that Juju cannot speak for may be out of the
// cluster before they count as gone. It outlasts the replacement of a pod.
const absencePatience = 5 * time.Minute

// takeOver makes the failover the main, once the main is no longer related and
// its nodes have left the cluster. A main that is only down keeps its place.
//
// The cluster's record of the last takeover decides who the main is. Each main
// checks it in every pass, so of two that take over together only one stays.
func (o *operator) takeOver(ctx context.Context) error {
	fleet, app := &o.shared.Fleet, o.Juju.Unit.App()
	if !o.orphaned {
		return nil
	}
	if !o.shared.Roles.Manager() || o.cluster(ctx) == nil {
		return o.explainOrphan()
	}
	last, departures, err := o.fleetRecords(ctx)
	switch {
	case err != nil:
		return err
	case last.Term > fleet.Term && last.App == app:
		// The hook that wrote the record died, and the old main may have yielded to it.
		return o.becomeMain(last.Term)
	case last.Term > fleet.Term:
		o.yieldTo(last)
		return juju.Waiting("%s has taken over as the main", last.App)
	case fleet.Failover == "":
		return o.explainOrphan()
	}
	gone := true
	for _, other := range o.aheadInLine() {
		gone = o.hasLeft(other, departures) && gone
	}
	if !gone && fleet.Failover == app {
		return juju.Waiting("%s is not related: waiting for its nodes to leave, to take over, or integrate it again", fleet.Main)
	} else if !gone {
		return o.explainOrphan()
	}
	settings, err := o.view.Settings(ctx)
	if err != nil {
		return err
	}
	digest, err := o.ordersDigest()
	if err != nil {
		return err
	}
	if o.options.InitHold && cluster.MissedOrders(settings, digest) {
		return juju.Blocked("taking over would undo settings, keys or an admin password that %s changed while it was not related: "+
			"set the options here as they should be, and then init_hold=false", fleet.Main)
	}
	succession := cluster.Succession{Deployment: o.authority.deployment(), App: app, Term: fleet.Term + 1}
	if err := o.view.UpdateSettings(ctx, succession.Record(settings)); err != nil {
		return fmt.Errorf("cannot take over from %s: %w", fleet.Main, err)
	}
	return o.becomeMain(succession.Term)
}

// ordersDigest covers what an application would put in force if it were the main.
func (o *operator) ordersDigest() (string, error) {
	secret, err := o.appSecret(fleetLabel)
	return o.authority.digest(stored.Digest(o.shared.Accepted.Inputs(), secret)), err
}

// noteOrders lets an application that could take over, but is no longer related
// to the main, find out whether it has missed a change.
func (o *operator) noteOrders(ctx context.Context) error {
	if o.cluster(ctx) == nil {
		return nil
	}
	settings, err := o.view.Settings(ctx)
	if err != nil {
		return err
	}
	digest := ""
	apps := slices.Collect(maps.Values(o.shared.Fleet.Apps))
	if slices.ContainsFunc(apps, func(app peer.App) bool { return app.Detached && app.Roles.Manager() }) {
		if digest, err = o.ordersDigest(); err != nil {
			return err
		}
	}
	return o.view.UpdateSettings(ctx, cluster.NoteOrders(settings, digest))
}

// aheadInLine lists the applications that must have left for this one to take
// over: the main, the failover, and then those with managers by name.
func (o *operator) aheadInLine() []string {
	fleet, app := o.shared.Fleet, o.Juju.Unit.App()
	ahead := []string{fleet.Main}
	for name, other := range fleet.Apps {
		if fleet.Failover != app && (name == fleet.Failover || name < app && other.Roles.Manager()) {
			ahead = append(ahead, name)
		}
	}
	return ahead
}

func (o *operator) explainOrphan() error {
	fleet := o.shared.Fleet
	switch _, related := o.plan.Related[fleet.Failover]; {
	case fleet.Failover == "":
		return juju.Blocked("the main application %s is not related: integrate %s with it", fleet.Main, memberEndpoint)
	case fleet.Failover == o.Juju.Unit.App():
		return juju.Waiting("%s is not related: waiting for an elected manager, to take over", fleet.Main)
	case related:
		return juju.Waiting("%s is not related: waiting for %s to take over", fleet.Main, fleet.Failover)
	}
	return juju.Blocked("the main application %s is not related: integrate %s with it, or with the failover %s", fleet.Main, memberEndpoint, fleet.Failover)
}

func (o *operator) becomeMain(term int) error {
	fleet := &o.shared.Fleet
	forwarded, err := o.forwarded()
	if err != nil {
		return err
	}
	o.Juju.Logf(juju.Info, "taking over as the main from %s", fleet.Main)
	inherited := slices.AppendSeq(o.shared.Accepted.Names(), maps.Keys(forwarded.Secrets.TrustedCAs))
	for _, entry := range forwarded.Secrets.Entries {
		inherited = append(inherited, entry.Source)
	}
	slices.Sort(inherited)
	*fleet = peer.Fleet{Term: term, Apps: fleet.Apps, Inherited: slices.Compact(inherited), Since: o.now().UTC()}
	o.wakeNow = true
	// The next pass hears the members, and is the first as the main.
	return charm.Halt(juju.Maintenance("taking over as the main"))
}

// yieldTo makes this application a member of the one that has taken over. It is
// nobody's failover until that one says so.
func (o *operator) yieldTo(last cluster.Succession) {
	o.Juju.Logf(juju.Info, "%s has taken over as the main", last.App)
	o.shared.Fleet = peer.Fleet{Member: true, Main: last.App, Term: last.Term, Apps: o.shared.Fleet.Apps}
	o.shared.Turn, o.wakeNow = nil, true
}

// fleetRecords reads this deployment's last takeover, and who has left or is leaving.
func (o *operator) fleetRecords(ctx context.Context) (cluster.Succession, map[string]cluster.Departure, error) {
	settings, err := o.view.Settings(ctx)
	if err != nil {
		return cluster.Succession{}, nil, err
	}
	last, err := cluster.ReadSuccession(settings)
	if err != nil {
		return cluster.Succession{}, nil, err
	}
	if last.Deployment != o.authority.deployment() {
		last = cluster.Succession{}
	}
	departures, err := cluster.Departures(settings)
	return last, departures, err
}

// hasLeft reports whether the nodes of an application are out of the cluster for
// good. One that went without a word may only be restarting, so it is given time.
func (o *operator) hasLeft(name string, departures map[string]cluster.Departure) bool {
	app, known := o.shared.Fleet.Apps[name]
	if !known {
		return true
	}
	// Our list of its units is as old as the end of the relation.
	present := slices.ContainsFunc(slices.Collect(maps.Values(o.view.members.Nodes)), func(node string) bool { return isPodOf(name, node) })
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
		app.Absent = o.now().UTC()
	}
	o.shared.Fleet.Apps[name] = app
	return !present && o.now().Sub(app.Absent) >= absencePatience
}
