package fleet

import (
	"context"
	"errors"
	"maps"
	"slices"

	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/node"
	"opensearch-charm/internal/peer"
	"opensearch-charm/internal/stored"
	"opensearch-charm/juju"
)

// hearMembers takes in the reports of the applications that the main admits.
func (p *Part) hearMembers(context.Context) error {
	mains, err := p.mains.read()
	if err != nil {
		return err
	}
	for _, other := range mains {
		// The cluster's record says so too, but not to one whose CA has been replaced since.
		if ours := p.Peers.Shared.Cluster.UUID; other.data != nil && ours != "" && other.data.Cluster.UUID == ours && other.data.Term > p.Peers.Shared.Fleet.Term {
			p.yieldTo(cluster.Succession{App: other.app, Term: other.data.Term})
			return nil
		}
	}
	if len(mains) > 0 {
		p.Report(memberEndpoint, juju.Blocked("%s is a main itself, so it joins no other: remove the relation, or deploy it anew with init_hold=true", p.Juju.Unit.App()))
	}
	links, err := p.members.read()
	if err != nil {
		return err
	}
	fleet := &p.Peers.Shared.Fleet
	apps := map[string]peer.App{}
	for name, app := range fleet.Apps {
		app.Detached = !slices.ContainsFunc(links, func(l link[peer.Application]) bool { return l.app == name })
		apps[name] = app
	}
	p.Peers.Members = map[string]peer.App{}
	var candidates []string
	for _, member := range links {
		if member.data == nil {
			continue
		}
		_, known := apps[member.app]
		if objection := member.data.Objection(member.app, p.Juju.ModelUUID, p.Peers.Shared.Cluster); objection != "" {
			p.Report(orchestratorEndpoint, juju.Blocked("%s", objection))
			if !known || !member.data.HasJoined(p.Peers.Shared.Cluster) {
				// None of its nodes has been in the cluster.
				delete(apps, member.app)
				continue
			}
		}
		app := member.data.App
		// An application with no unit left has no leader to say so, and the
		// members that are not related to it have only our word.
		if live, related := p.Peers.Goal.Related[member.app]; related {
			app.Staying, app.Leaving = live.Staying, live.Leaving
		}
		p.Peers.Members[member.app], apps[member.app] = app, app.Brief()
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
func (p *Part) orchestrate(ctx context.Context) error {
	fleet := &p.Peers.Shared.Fleet
	if fleet.Member {
		return nil
	}
	if len(fleet.Apps) == 0 || p.Live.Cluster(ctx) == nil {
		p.Unit.LeadsMain = true
		return nil
	}
	last, departures, err := p.fleetRecords(ctx)
	if err != nil {
		return err
	}
	if last.App != "" && last.App != p.Juju.Unit.App() && last.Term >= fleet.Term {
		p.yieldTo(last)
		return nil
	}
	p.Unit.LeadsMain = true

	// Juju ends the relation of an application that is being removed while its
	// nodes are still handing over, so only the cluster can say when it has gone.
	for _, name := range slices.Sorted(maps.Keys(fleet.Apps)) {
		switch app := fleet.Apps[name]; {
		case !app.Detached:
		case !p.hasLeft(name, departures):
			p.Report(orchestratorEndpoint, juju.Waiting("%s is no longer related: waiting for its nodes to leave, or integrate it again", name))
		default:
			delete(fleet.Apps, name)
		}
	}
	p.Peers.AssembleFleet()
	return nil
}

// checkFleet reports a cluster that cannot hold data.
func (p *Part) checkFleet(context.Context) error {
	for _, app := range p.Peers.Shared.Fleet.Apps {
		if app.Detached && app.Roles.Data() {
			return nil
		}
	}
	if p.Peers.Shared.Roles != nil && p.Peers.Shared.Cluster.Name != "" && p.Peers.CountStaying(p.Peers.Shared.Roles, node.Roles.Data) == 0 {
		return juju.Blocked("the cluster has no data node: add data to roles, or integrate an application that has it over %s", memberEndpoint).UntilEvent()
	}
	return nil
}

// publishDecisions tells each member what the main has decided.
func (p *Part) publishDecisions(ctx context.Context) error {
	links, err := p.members.read()
	// With no relation left, its own copy of the secret still counts if it has to yield.
	if err != nil || len(links) == 0 && len(p.Peers.Shared.Fleet.Apps) == 0 {
		return err
	}
	decided := peer.Decisions{Standby: true}
	if !p.Peers.Shared.Fleet.Member {
		if !p.Unit.LeadsMain || p.needs.Plugins() == nil {
			// The pass ended early, and the last decisions stand.
			return nil
		}
		if decided, err = p.decisions(); err != nil {
			return err
		}
		p.Report(orchestratorEndpoint, p.noteDecisions(ctx))
	}
	for _, member := range links {
		answer := decided
		if !decided.Standby {
			if member.data == nil {
				continue
			}
			if _, admitted := p.Peers.Members[member.app]; !admitted {
				answer = peer.Decisions{}
			}
			if member.data.Founded && member.data.UUID == decided.Cluster.UUID {
				// It is a former main, which gives way to a later term.
				answer.Term, answer.Cluster = decided.Term, decided.Cluster
			}
			answer.Objection = member.data.Objection(member.app, p.Juju.ModelUUID, p.Peers.Shared.Cluster)
		}
		if err := p.grantOnce(member.relation, answer); err != nil {
			return err
		}
		if err := p.members.write(member.relation, answer); err != nil {
			return err
		}
	}
	return nil
}

func (p *Part) decisions() (peer.Decisions, error) {
	secret, err := p.forwardSecrets()
	shared := p.Peers.Shared
	apps := map[string]peer.App{p.Juju.Unit.App(): p.ownApp().Brief()}
	maps.Copy(apps, shared.Fleet.Apps)
	decided := peer.Decisions{
		Term: shared.Fleet.Term, Failover: shared.Fleet.Failover, Apps: apps, Secret: secret, Secrets: shared.Secrets, Files: shared.Files, ZoneAware: shared.ZoneAware,
		Accepted: shared.Accepted, Judged: shared.Judged, Rejected: shared.Rejected.ForOthers(), Restarts: shared.Restarts, Retries: shared.Retries,
		RestartDigest: shared.RestartDigest, Turn: shared.Turn, Forced: shared.Forced, AdminReady: shared.AdminReady, Cluster: shared.Cluster,
		RemoteCAs: shared.RemoteCAs,
	}
	return decided, err
}

// grantOnce grants the secrets of an answer that the relation's databag does not name yet.
func (p *Part) grantOnce(relation juju.Relation, answer peer.Decisions) error {
	if answer.Secret == "" {
		return nil
	}
	bag, err := p.Juju.AppBag(relation, p.Juju.Unit.App())
	if errors.Is(err, juju.ErrNotFound) || errors.Is(err, juju.ErrPermissionDenied) {
		return nil
	}
	last, _ := stored.Decode[peer.Decisions]([]byte(bag[peer.Key]))
	if err == nil && !last.Secret.Is(answer.Secret) {
		err = p.Juju.GrantSecret(answer.Secret, relation)
	}
	for _, label := range slices.Sorted(maps.Keys(answer.Secrets)) {
		if secret := answer.Secrets[label]; err == nil && !last.Secrets[label].Is(secret) {
			err = p.Juju.GrantSecret(secret, relation)
		}
	}
	return err
}
