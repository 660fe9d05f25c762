package fleet

import (
	"context"
	"slices"

	"opensearch-charm/internal/peer"
	"opensearch-charm/juju"
)

// followMain copies the main's decisions into the application's own peer data. With
// no main to hear, the last decisions stand and the nodes keep serving.
func (p *Part) followMain(ready bool) error {
	links, err := p.mains.read()
	if err != nil {
		return err
	}
	main := p.chooseMain(links)
	if main == nil {
		p.orphaned = !slices.ContainsFunc(links, func(l link[peer.Decisions]) bool {
			return l.app == p.Peers.Shared.Fleet.Main && (l.data == nil || !l.data.Standby)
		})
		return nil
	}
	if err := p.copySecrets(*main.data, ready); err != nil {
		p.Report(memberEndpoint, err)
		return nil
	}
	p.Peers.Follow(main.app, *main.data)
	return nil
}

// chooseMain returns the link whose decisions count, or nil: that with the latest
// term, and of two with the same the one that the application already follows.
func (p *Part) chooseMain(links []link[peer.Decisions]) *link[peer.Decisions] {
	var main *link[peer.Decisions]
	for i := range links {
		other := &links[i]
		if other.data == nil || other.data.Standby {
			continue
		}
		if other.data.Objection != "" {
			p.Report(memberEndpoint, juju.Blocked("%s", other.data.Objection))
		}
		switch {
		case other.data.Secret == "", other.data.Term < p.Peers.Shared.Fleet.Term:
		case main == nil, other.data.Term > main.data.Term:
			main = other
		case other.data.Term == main.data.Term:
			if other.app == p.Peers.Shared.Fleet.Main {
				main, other = other, main
			}
			p.Report(memberEndpoint, juju.Blocked("%s is a second main beside %s: remove one of the relations", other.app, main.app))
		}
	}
	return main
}

// awaitMain ends the pass of a member that has never heard from a main.
func (p *Part) awaitMain(context.Context) error {
	if ready, err := p.Charm.Peers.LeaderReady(); ready || err != nil || !p.Peers.Shared.Fleet.Member {
		return err
	}
	if related, err := p.Juju.Relations(memberEndpoint); err != nil {
		return err
	} else if len(related) > 0 {
		return juju.Waiting("waiting for the main application")
	}
	if p.Unit.Options.InitHold {
		return juju.Blocked("init_hold is set: integrate %s with the main application's %s", memberEndpoint, orchestratorEndpoint).UntilEvent()
	}
	return juju.Blocked("no node could be elected: add cluster_manager to roles, or integrate %s with the main application's %s", memberEndpoint, orchestratorEndpoint).UntilEvent()
}
