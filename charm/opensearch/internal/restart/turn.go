package restart

import (
	"context"
	"maps"
	"slices"
	"strings"

	"opensearch-charm/charm/opensearch/internal/unit"
	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/peer"
	"opensearch-charm/internal/stored"
	"opensearch-charm/juju"
)

// announceDigest fingerprints all that may make a unit ask for a turn.
func (p *Part) announceDigest(context.Context) error {
	if p.Peers.Shared.Fleet.Member {
		mains, _, _ := strings.Cut(p.Peers.Shared.RestartDigest, "+")
		p.Peers.Shared.RestartDigest = mains + "+" + stored.Digest(p.Peers.Shared.Heap, p.Peers.Shared.Roles, p.Peers.Shared.Restarts)
		if options := p.Peers.Shared.JVMOptions; len(options) > 0 {
			p.Peers.Shared.RestartDigest += stored.Digest(options)
		}
	}
	if !p.Unit.LeadsMain {
		return nil
	}
	inputs, accepted := p.Peers.Shared.Inputs(), p.Peers.Shared.Accepted
	uncovered := p.Peers.BootedKeys()
	maps.DeleteFunc(uncovered, func(key string, _ bool) bool {
		_, wanted := inputs.Settings[key]
		return wanted || slices.Contains(accepted.Covered, key)
	})
	p.Peers.Shared.RestartDigest = stored.Digest(inputs.Static(accepted.Verdicts), uncovered, len(accepted.Pending) > 0,
		p.Peers.Shared.Restarts, p.Peers.Shared.Rejected != nil, p.Files.Staged.Secrets.Static())
	return nil
}

// grantTurn is the leader's side of a rolling restart. See takeTurn.
func (p *Part) grantTurn(ctx context.Context) error {
	if p.Peers.Upgrading() {
		return p.yieldToUpgrade(ctx)
	}
	if turn := p.Peers.Shared.Turn; turn != nil && !slices.Contains(p.Peers.EveryUnit(), turn.Unit) {
		p.Peers.Shared.Turn = nil
	}
	if p.Live.Cluster(ctx) == nil {
		if p.Peers.Shared.Turn != nil {
			return juju.Maintenance("waiting for %s to come back", p.Peers.Shared.Turn.Unit.Pod())
		}
		return nil
	}
	turn := p.Peers.Shared.Turn
	held := turn != nil && !p.Peers.Of(turn.Unit).Finished(*turn)
	err := p.Live.ReleaseHold(ctx, func(hold cluster.Hold) bool {
		return !p.upgradeHolds(hold) && (!held || hold.Turn != turn.String() || p.Now().Sub(hold.Since) >= cluster.MaxHold)
	})
	if err != nil {
		return err
	}
	if held {
		return juju.Maintenance("%s has the turn to restart", turn.Unit.Pod())
	}

	asking := p.Peers.StayingWhere(func(u peer.Unit) bool { return u.Restarting != "" })
	if turn == nil && len(asking) == 0 {
		return nil
	}
	if blocker, err := p.Live.RestartBlocker(ctx, peer.Turn{}); err != nil {
		return err
	} else if blocker != "" {
		return juju.Maintenance("rolling restart: %s", blocker)
	}
	p.Peers.Shared.Turn = nil
	if len(asking) == 0 {
		return nil
	}
	if slow := p.Peers.StayingWhere(func(u peer.Unit) bool { return u.RestartDigest != p.Peers.Shared.RestartDigest }); len(slow) > 0 {
		return juju.Maintenance("rolling restart: waiting for %s to see the change", cluster.Some(unit.NodeNames(slow)))
	}
	next := p.turnAmong(asking)
	p.Peers.Shared.Turn, p.Peers.Shared.Forced = &next, ""
	p.Unit.WakeNow = p.Unit.WakeNow || next.Unit == p.Juju.Unit
	return juju.Maintenance("%s has the turn to restart", next.Unit.Pod())
}

func (p *Part) turnAmong(asking []juju.Unit) peer.Turn {
	names := unit.NodeNames(asking)
	next := asking[slices.Index(names, cluster.NextToRestart(names, p.Live.Members.Manager))]
	return peer.Turn{Unit: next, Request: p.Peers.Of(next).Requests}
}

// yieldToUpgrade takes back the turn of a rolling restart. The units that asked
// for one keep asking, unless their new pod has done what they wanted.
func (p *Part) yieldToUpgrade(ctx context.Context) error {
	if turn := p.Peers.Shared.Turn; turn != nil {
		p.Juju.Logf(juju.Info, "the rolling restart gives way to an upgrade")
		p.Peers.Shared.Turn = nil
	}
	if p.Live.Cluster(ctx) == nil {
		return nil
	}
	return p.Live.AmidArchived(ctx, func() error {
		return p.Live.ReleaseHold(ctx, func(hold cluster.Hold) bool { return !p.upgradeHolds(hold) })
	})
}

func (p *Part) upgradeHolds(hold cluster.Hold) bool {
	return hold.LeftToUpgrade(p.Juju.Unit.App(), p.Peers.Shared.Upgrade.Running(), p.Now())
}
