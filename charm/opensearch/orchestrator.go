package opensearch

import (
	"context"
	"errors"
	"maps"
	"slices"

	"opensearch-charm/internal/node"
	"opensearch-charm/internal/peer"
	"opensearch-charm/internal/stored"
	"opensearch-charm/juju"
)

// hearMembers takes in the reports of the applications that the main admits.
func (o *operator) hearMembers(context.Context) error {
	if mains, err := o.Juju.Relations(memberEndpoint); err != nil {
		return err
	} else if len(mains) > 0 {
		o.Report(memberEndpoint, juju.Blocked("%s is a main itself, so it joins no other: remove the relation, or deploy it anew with init_hold=true", o.Juju.Unit.App()))
	}
	links, err := readLinks[peer.Application](o, orchestratorEndpoint)
	if err != nil {
		return err
	}
	fleet := &o.shared.Fleet
	apps := map[string]peer.App{}
	for name, app := range fleet.Apps {
		app.Detached = !slices.ContainsFunc(links, func(l link[peer.Application]) bool { return l.app == name })
		apps[name] = app
	}
	o.members = map[string]peer.App{}
	var candidates []string
	for _, member := range links {
		if member.data == nil {
			continue
		}
		_, known := apps[member.app]
		if objection := member.data.Objection(member.app, o.Juju.ModelUUID, o.shared.Cluster); objection != "" {
			o.Report(orchestratorEndpoint, juju.Blocked("%s", objection))
			if !known || !member.data.HasJoined(o.shared.Cluster) {
				// None of its nodes has been in the cluster.
				delete(apps, member.app)
				continue
			}
		}
		app := member.data.App
		// An application with no unit left has no leader to say so, and the
		// members that are not related to it have only our word.
		if live, related := o.plan.Related[member.app]; related {
			app.Staying, app.Leaving = live.Staying, live.Leaving
		}
		o.members[member.app], apps[member.app] = app, app.Brief()
		if app.Roles.Manager() && len(app.Staying) > 0 {
			candidates = append(candidates, member.app)
		}
	}
	if fleet.Apps = apps; !slices.Contains(candidates, fleet.Failover) {
		fleet.Failover = ""
		if len(candidates) > 0 {
			fleet.Failover = candidates[0]
		}
	}
	return nil
}

// orchestrate lets the leader work on the cluster if its application is the main.
func (o *operator) orchestrate(ctx context.Context) error {
	fleet := &o.shared.Fleet
	if fleet.Member {
		return nil
	}
	if len(fleet.Apps) == 0 || o.cluster(ctx) == nil {
		o.orchestrates = true
		return nil
	}
	last, departures, err := o.fleetRecords(ctx)
	if err != nil {
		return err
	}
	if last.App != "" && last.App != o.Juju.Unit.App() && last.Term >= fleet.Term {
		o.yieldTo(last)
		return nil
	}
	o.orchestrates = true

	// Juju ends the relation of an application that is being removed while its
	// nodes are still handing over, so only the cluster can say when it has gone.
	for _, name := range slices.Sorted(maps.Keys(fleet.Apps)) {
		switch app := fleet.Apps[name]; {
		case !app.Detached:
		case !o.hasLeft(name, departures):
			o.Report(orchestratorEndpoint, juju.Waiting("%s is no longer related: waiting for its nodes to leave, or integrate it again", name))
		default:
			delete(fleet.Apps, name)
		}
	}
	o.assembleFleet()
	return nil
}

// checkFleet reports a cluster that cannot hold data.
func (o *operator) checkFleet(context.Context) error {
	for _, app := range o.shared.Fleet.Apps {
		if app.Detached && app.Roles.Data() {
			return nil
		}
	}
	if o.shared.Roles != nil && o.shared.Cluster.Name != "" && o.countStaying(o.shared.Roles, node.Roles.Data) == 0 {
		return juju.Blocked("the cluster has no data node: add data to roles, or integrate an application that has it over %s", memberEndpoint)
	}
	return nil
}

// publishOrders tells each member what the main has decided.
func (o *operator) publishOrders(ctx context.Context) error {
	links, err := readLinks[peer.Application](o, orchestratorEndpoint)
	// With no relation left, its own copy of the secret still counts if it has to yield.
	if err != nil || len(links) == 0 && len(o.shared.Fleet.Apps) == 0 {
		return err
	}
	orders := peer.Orders{Standby: true}
	if !o.shared.Fleet.Member {
		if !o.orchestrates || o.manager == nil {
			// The pass ended early, and the last orders stand.
			return nil
		}
		if orders, err = o.orders(); err != nil {
			return err
		}
		o.Report(orchestratorEndpoint, o.noteOrders(ctx))
	}
	for _, member := range links {
		answer := orders
		if !orders.Standby {
			if member.data == nil {
				continue
			}
			if _, admitted := o.members[member.app]; !admitted {
				answer = peer.Orders{}
			}
			answer.Objection = member.data.Objection(member.app, o.Juju.ModelUUID, o.shared.Cluster)
		}
		if err := o.grantOnce(member.relation, answer.Secret); err != nil {
			return err
		}
		if err := speak(o, member.relation, answer); err != nil {
			return err
		}
	}
	return nil
}

func (o *operator) orders() (peer.Orders, error) {
	secret, err := o.forwardSecrets()
	shared := o.shared
	apps := map[string]peer.App{o.Juju.Unit.App(): o.ownApp().Brief()}
	maps.Copy(apps, shared.Fleet.Apps)
	orders := peer.Orders{
		Term: shared.Fleet.Term, Failover: shared.Fleet.Failover, Apps: apps, Secret: secret,
		Accepted: shared.Accepted, Judged: shared.Judged, Rejected: shared.Rejected, Restarts: shared.Restarts, Retries: shared.Retries,
		Revision: shared.Revision, Turn: shared.Turn, AdminReady: shared.AdminReady, Cluster: shared.Cluster,
	}
	return orders, err
}

// grantOnce grants a secret unless the relation's databag already names it.
func (o *operator) grantOnce(relation juju.Relation, secret juju.SecretID) error {
	if secret == "" {
		return nil
	}
	bag, err := o.Juju.AppBag(relation, o.Juju.Unit.App())
	if errors.Is(err, juju.ErrNotFound) || errors.Is(err, juju.ErrPermissionDenied) {
		return nil
	}
	if last, _ := stored.Decode[peer.Orders]([]byte(bag[peer.Key])); err != nil || last.Secret.Is(secret) {
		return err
	}
	return o.Juju.GrantSecret(secret, relation)
}
