package opensearch

import (
	"context"
	"maps"
	"slices"

	"opensearch-charm/internal/node"
	"opensearch-charm/internal/peer"
	"opensearch-charm/internal/stored"
	"opensearch-charm/juju"
	"opensearch-charm/relations"
)

// Several applications make one cluster like this. One is the main, and its
// leader does all the work on the cluster, for the units of every application.
// The leader of each member passes its units' reports up to the main, and copies
// the main's decisions into its own peer data and secrets. So a unit acts on
// what its own leader has published, whichever application it is in, and a
// failover already holds everything when it has to take over.
const (
	memberEndpoint       = "peer-cluster"
	orchestratorEndpoint = "peer-cluster-orchestrator"
)

// assembleFleet adds the other applications' units to this one's.
func (o *operator) assembleFleet() {
	o.fleet = juju.Plan{Staying: slices.Clone(o.plan.Staying), Leaving: slices.Clone(o.plan.Leaving)}
	maps.DeleteFunc(o.units, func(unit juju.Unit, _ peer.Unit) bool { return unit.App() != o.Juju.Unit.App() })
	apps := o.shared.Fleet.Apps
	for _, name := range slices.Sorted(maps.Keys(apps)) {
		app := apps[name]
		if full, ok := o.members[name]; ok {
			app = full
		}
		// A leader that is leaving publishes nothing, so Juju's word is better.
		if live, related := o.plan.Related[name]; related && !app.Detached {
			app.Staying, app.Leaving = live.Staying, live.Leaving
		}
		if app.Detached {
			app.Staying, app.Leaving = nil, slices.Concat(app.Staying, app.Leaving)
		}
		o.fleet.Staying = append(o.fleet.Staying, app.Staying...)
		o.fleet.Leaving = append(o.fleet.Leaving, app.Leaving...)
		maps.Copy(o.units, app.Units)
	}
}

// countStaying counts the staying nodes of the cluster whose roles pass a test,
// given those of this application.
func (o *operator) countStaying(own node.Roles, test func(node.Roles) bool) int {
	count := 0
	for _, unit := range o.fleet.Staying {
		roles := own
		if app, other := o.shared.Fleet.Apps[unit.App()]; other {
			roles = app.Roles
		}
		if test(roles) {
			count++
		}
	}
	return count
}

// ownApp describes this application to the others.
func (o *operator) ownApp() peer.App {
	app := peer.App{Upgrade: o.shared.Upgrade, Roles: o.shared.Roles, Staying: o.plan.Staying, Leaving: o.plan.Leaving, Units: map[juju.Unit]peer.Unit{}}
	for _, unit := range o.ownUnits() {
		report := o.report(unit)
		if o.shared.Fleet.Member {
			report.Revision = o.revisionForMain(report.Revision)
		}
		app.Units[unit] = report
	}
	return app
}

// link is one peer-cluster relation, with what the other side says on it.
type link[T stored.Format] struct {
	relation juju.Relation
	app      string
	// data is nil until the other side has spoken.
	data *T
}

// readLinks reports a relation that cannot be read, and counts it as silent.
func readLinks[T stored.Format](o *operator, endpoint string) ([]link[T], error) {
	related, err := o.Juju.Relations(endpoint)
	if err != nil {
		return nil, err
	}
	var links []link[T]
	for _, relation := range related {
		bag, err := relations.RemoteBag(o.Juju, relation)
		if err != nil {
			return nil, err
		}
		found := link[T]{relation: relation}
		// RemoteBag has dealt with the errors of this call.
		found.app, _ = o.Juju.RemoteApp(relation)
		if data, err := stored.Decode[T]([]byte(bag[peer.Key])); err != nil {
			o.Report(endpoint, juju.Blocked("cannot read the data of %s: %v", found.app, err))
		} else if bag[peer.Key] != "" {
			found.data = &data
		}
		links = append(links, found)
	}
	return links, nil
}

func speak[T stored.Format](o *operator, relation juju.Relation, data T) error {
	return relations.Publish(o.Juju, relation, juju.Bag{peer.Key: string(stored.Encode(data))})
}

// observeFleet is where the leader learns whether its application is a main or a
// member, and hears from the others.
func (o *operator) observeFleet(ctx context.Context) error {
	ready, err := o.Peers.LeaderReady()
	if err != nil {
		return err
	}
	if !ready {
		// The choice holds from the moment that the application has a CA.
		roles, err := node.ParseRoles(o.options.Roles, o.image)
		if err != nil {
			return juju.Blocked("roles: %v", err)
		}
		if !o.leader {
			return nil
		}
		o.shared.Roles, o.shared.Fleet.Member = roles, o.options.InitHold || !roles.Manager()
	}
	if !o.leader {
		return nil
	}
	if o.shared.Fleet.Member {
		err = o.followMain(ready)
	} else {
		err = o.hearMembers(ctx)
	}
	o.assembleFleet()
	return err
}

// publishFleet ends the leader's pass by telling the other applications.
func (o *operator) publishFleet(ctx context.Context) error {
	if !o.joinedPeers || o.shared.Roles == nil {
		return nil
	}
	related, err := o.Juju.Relations(memberEndpoint)
	if err != nil {
		return err
	}
	for _, relation := range related {
		err := speak(o, relation, peer.Application{
			Model: o.Juju.ModelUUID, Founded: !o.shared.Fleet.Member,
			ClusterName: o.options.ClusterName, UUID: o.shared.Cluster.UUID, App: o.ownApp(),
		})
		if err != nil {
			return err
		}
	}
	return o.publishOrders(ctx)
}
