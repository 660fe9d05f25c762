package opensearch

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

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
	main := o.chooseMain(links)
	if main == nil {
		o.orphaned = !slices.ContainsFunc(links, func(l link[peer.Orders]) bool {
			return l.app == o.shared.Fleet.Main && (l.data == nil || !l.data.Standby)
		})
		return nil
	}
	if err := o.copySecrets(main.data.Secret, ready); err != nil {
		o.Report(memberEndpoint, err)
		return nil
	}

	orders, shared := *main.data, &o.shared
	if seen := shared.Fleet.MainRestarts; shared.Fleet.Main == main.app && seen != nil && *seen != orders.Restarts {
		shared.Restarts++
	}
	apps := maps.Clone(orders.Apps)
	delete(apps, o.Juju.Unit.App())
	shared.Fleet = peer.Fleet{Member: true, Main: main.app, Term: orders.Term, Failover: orders.Failover, Apps: apps, MainRestarts: &orders.Restarts}
	shared.Cluster, shared.Accepted, shared.Retries = orders.Cluster, orders.Accepted, orders.Retries
	shared.Judged = orders.Judged
	shared.Revision, shared.Turn, shared.AdminReady = orders.Revision, orders.Turn, orders.AdminReady
	shared.Fleet.Rejected = orders.Rejected
	return nil
}

// chooseMain returns the link whose orders count, or nil: that with the latest
// term, and of two with the same the one that the application already follows.
func (o *operator) chooseMain(links []link[peer.Orders]) *link[peer.Orders] {
	var main *link[peer.Orders]
	for i := range links {
		other := &links[i]
		if other.data == nil || other.data.Standby {
			continue
		}
		if other.data.Objection != "" {
			o.Report(memberEndpoint, juju.Blocked("%s", other.data.Objection))
		}
		switch {
		case other.data.Secret == "", other.data.Term < o.shared.Fleet.Term:
		case main == nil, other.data.Term > main.data.Term:
			main = other
		case other.data.Term == main.data.Term:
			if other.app == o.shared.Fleet.Main {
				main, other = other, main
			}
			o.Report(memberEndpoint, juju.Blocked("%s is a second main beside %s: remove one of the relations", other.app, main.app))
		}
	}
	return main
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

// refuseOnMember says where the plugins' options and relations belong.
func (o *operator) refuseOnMember() error {
	main := o.shared.Fleet.Main
	given := map[string]bool{
		"plugins": o.options.Plugins != "", "settings": o.options.Settings != "", "secure_settings": o.options.SecureSettings != "",
	}
	// A failover may have the policies that it will apply as the main.
	if !o.shared.Roles.Manager() {
		given[claimPolicyOption] = o.options.ClaimPolicy != string(deleteOnScaledown)
		given["backup_schedule"], given["backup_retention"] = o.options.BackupSchedule != "", o.options.BackupRetention != ""
	}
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
