package fleet

import (
	"context"
	"strings"

	"opensearch-charm/internal/node"
	"opensearch-charm/internal/peer"
	"opensearch-charm/juju"
)

// ownApp describes this application to the others.
func (p *Part) ownApp() peer.App {
	app := peer.App{Upgrade: p.Peers.Shared.Upgrade, Roles: p.Peers.Shared.Roles, Staying: p.Peers.Goal.Staying, Leaving: p.Peers.Goal.Leaving, Units: map[juju.Unit]peer.Unit{}}
	for _, unit := range p.Peers.OwnUnits() {
		report := p.Peers.Of(unit)
		report.Rejected = report.Rejected.ForOthers()
		if p.Peers.Shared.Fleet.Member {
			report.RestartDigest = p.digestForMain(report.RestartDigest)
		}
		app.Units[unit] = report
	}
	return app
}

// Hear is where the leader learns whether its application is a main or a
// member, and hears from the others.
func (p *Part) Hear(ctx context.Context) error {
	ready, err := p.Charm.Peers.LeaderReady()
	if err != nil {
		return err
	}
	if !ready {
		// The choice holds from the moment that the application has a CA.
		roles, err := node.ParseRoles(p.Unit.Options.Roles, p.Node.Image)
		if err != nil {
			return juju.Blocked("roles: %v", err).UntilEvent()
		}
		if !p.Unit.Leader {
			return nil
		}
		p.Peers.ChoosePlace(roles, p.Unit.Options.InitHold || !roles.Manager())
	}
	if !p.Unit.Leader {
		return nil
	}
	if p.Peers.Shared.Fleet.Member {
		err = p.followMain(ready)
	} else {
		err = p.hearMembers(ctx)
	}
	p.Peers.AssembleFleet()
	return err
}

// publishFleet ends the leader's pass by telling the other applications.
func (p *Part) publishFleet(ctx context.Context) error {
	if !p.Peers.Joined || p.Peers.Shared.Roles == nil {
		return nil
	}
	related, err := p.Juju.Relations(memberEndpoint)
	if err != nil {
		return err
	}
	for _, relation := range related {
		err := p.mains.write(relation, peer.Application{
			Model: p.Juju.ModelUUID, Founded: !p.Peers.Shared.Fleet.Member,
			ClusterName: p.Unit.Options.ClusterName, UUID: p.Peers.Shared.Cluster.UUID, App: p.ownApp(),
		})
		if err != nil {
			return err
		}
	}
	return p.publishDecisions(ctx)
}

// digestForMain translates what a member's unit has echoed. The member adds its
// own changes to the main's digest, so that the main waits for those too.
func (p *Part) digestForMain(echoed string) string {
	if echoed != p.Peers.Shared.RestartDigest {
		return ""
	}
	mains, _, _ := strings.Cut(echoed, "+")
	return mains
}
