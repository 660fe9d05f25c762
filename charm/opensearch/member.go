package opensearch

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"opensearch-charm/charm"
	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/peer"
	"opensearch-charm/juju"
	"opensearch-charm/plugins"
)

// followMain copies the main's orders into the application's own peer data. With
// no main to hear, the last orders stand and the nodes keep serving.
func (o *operator) followMain(ready bool) error {
	links, err := readLinks[peer.Orders](o, memberEndpoint)
	if err != nil {
		return err
	}
	var main *link[peer.Orders]
	for i, other := range links {
		switch {
		case other.data == nil || other.data.Standby:
		case other.data.Objection != "":
			o.Report(memberEndpoint, juju.Blocked("%s", other.data.Objection))
			if other.data.Secret == "" {
				continue
			}
			fallthrough
		case other.data.Term >= o.shared.Fleet.Term && (main == nil || other.data.Term > main.data.Term):
			main = &links[i]
		case main != nil && other.data.Term == main.data.Term:
			o.Report(memberEndpoint, juju.Blocked("%s is a second main beside %s: remove one of the relations", other.app, main.app))
		}
	}
	if main == nil {
		o.orphaned = !slices.ContainsFunc(links, func(l link[peer.Orders]) bool { return l.app == o.shared.Fleet.Main })
		return nil
	}
	if err := o.copySecrets(main.data.Secret, ready); err != nil {
		o.Report(memberEndpoint, err)
		return nil
	}

	orders, shared := *main.data, &o.shared
	if shared.Fleet.Main == main.app && shared.Fleet.MainRestarts != orders.Restarts {
		shared.Restarts++
	}
	apps := maps.Clone(orders.Apps)
	delete(apps, o.Juju.Unit.App())
	shared.Fleet = peer.Fleet{Member: true, Main: main.app, Term: orders.Term, Failover: orders.Failover, Apps: apps, MainRestarts: orders.Restarts}
	shared.Cluster, shared.Accepted, shared.Retries = orders.Cluster, orders.Accepted, orders.Retries
	shared.Judged = orders.Judged
	shared.Revision, shared.Turn, shared.AdminReady = orders.Revision, orders.Turn, orders.AdminReady
	if rejected := orders.Rejected.For(shared.Heap, shared.Roles); rejected != nil {
		shared.Rejected = rejected
	}
	return nil
}

// awaitMain ends the pass of a member that has never heard from a main.
func (o *operator) awaitMain(context.Context) error {
	if ready, err := o.Peers.LeaderReady(); ready || err != nil || !o.shared.Fleet.Member {
		return err
	}
	if related, err := o.Juju.Relations(memberEndpoint); err != nil {
		return err
	} else if len(related) > 0 {
		return juju.Waiting("waiting for the main application")
	}
	if o.options.InitHold {
		return juju.Blocked("init_hold is set: integrate %s with the main application's %s", memberEndpoint, orchestratorEndpoint)
	}
	return juju.Blocked("no node could be elected: add cluster_manager to roles, or integrate %s with the main application's %s", memberEndpoint, orchestratorEndpoint)
}

// takeOver makes the failover the main, once the main is no longer related and
// its nodes have left the cluster. A main that is only down keeps its place.
func (o *operator) takeOver(ctx context.Context) error {
	fleet, app := &o.shared.Fleet, o.Juju.Unit.App()
	switch {
	case !o.orphaned:
		return nil
	case fleet.Failover == "" || fleet.Failover == fleet.Main:
		return juju.Blocked("the main application %s is not related: integrate %s with it", fleet.Main, memberEndpoint)
	case fleet.Failover != app:
		if _, related := o.plan.Related[fleet.Failover]; related {
			return juju.Waiting("%s is not related: waiting for %s to take over", fleet.Main, fleet.Failover)
		}
		return juju.Blocked("the main application %s is not related: integrate %s with it, or with the failover %s", fleet.Main, memberEndpoint, fleet.Failover)
	case o.cluster(ctx) == nil:
		return juju.Waiting("%s is not related: waiting for an elected manager, to take over", fleet.Main)
	case o.inCluster(fleet.Apps[fleet.Main]):
		return juju.Waiting("%s is not related: waiting for its nodes to leave, to take over, or integrate it again", fleet.Main)
	}
	settings, err := o.view.Settings(ctx)
	if err != nil {
		return err
	}
	succession := cluster.Succession{Deployment: o.authority.deployment(), App: app, Term: fleet.Term + 1}
	if err := o.view.UpdateSettings(ctx, succession.Record(settings)); err != nil {
		return fmt.Errorf("cannot take over from %s: %w", fleet.Main, err)
	}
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
	delete(fleet.Apps, fleet.Main)
	*fleet = peer.Fleet{Term: succession.Term, Apps: fleet.Apps, Inherited: slices.Compact(inherited), Since: o.now().UTC()}
	o.wakeNow = true
	// The next pass hears the members, and is the first as the main.
	return charm.Halt(juju.Maintenance("taking over as the main"))
}

// refuseOnMember says where the plugins' options and relations belong.
func (o *operator) refuseOnMember() error {
	main := o.shared.Fleet.Main
	given := map[string]bool{
		"plugins": o.options.Plugins != "", "settings": o.options.Settings != "", "secure_settings": o.options.SecureSettings != "",
	}
	// A failover may have the policy that it will apply as the main.
	given[claimPolicyOption] = o.options.ClaimPolicy != string(deleteOnScaledown) && !o.shared.Roles.Manager()
	for _, plugin := range plugins.Builtin() {
		if info := plugin.Info(); info.Switch != "" {
			given[info.Switch] = o.options.switches[info.Switch] != info.OnByDefault
		}
	}
	for _, option := range slices.Sorted(maps.Keys(given)) {
		if given[option] {
			o.Report("config", juju.Blocked("%s is for the whole cluster: reset it here, and set it on the main application %s", option, main))
		}
	}
	for _, endpoint := range o.pluginEndpoints {
		related, err := o.Juju.Relations(endpoint)
		if err != nil {
			return err
		}
		if len(related) > 0 {
			o.Report(endpoint, juju.Blocked("this relation is for the whole cluster: remove it here, and integrate the main application %s instead", main))
		}
	}
	return nil
}

// requireMain fails an action that only the main application can serve.
func (o *operator) requireMain() error {
	if !o.shared.Fleet.Member {
		return nil
	}
	return fmt.Errorf("%s is a member of a larger cluster: use juju run %s/leader %s", o.Juju.Unit.App(), cmp.Or(o.shared.Fleet.Main, "MAIN"), o.Juju.Event.Name)
}
