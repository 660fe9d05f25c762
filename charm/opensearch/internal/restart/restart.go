package restart

import (
	"cmp"
	"context"

	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/peer"
	"opensearch-charm/juju"
)

// takeTurn is one unit's side of a rolling restart.
//
//  1. A unit whose process differs from its files asks for a turn, in its
//     databag. The request has a number, and names the run that is to end.
//  2. The leader grants one request at a time, when the restart rules allow.
//  3. The holder checks the rules again, turns allocation down, and restarts.
//     The run is another one from then on, so it cannot restart twice.
//  4. Once its node is back, or the need has gone, it turns allocation up and
//     withdraws the request.
//  5. The leader takes the turn back when the rules pass again.
//
// Each of these is in Juju or in the cluster before the next begins, so the roll
// survives a dead hook, a new leader and the holder's removal.
func (p *Part) takeTurn(ctx context.Context) error {
	if turn := p.Peers.Shared.Turn; turn != nil && turn.Unit == p.Juju.Unit {
		// The turn may be that of a unit which had this name before a scale-down.
		p.Peers.Own.Requests = max(p.Peers.Own.Requests, turn.Request)
	}
	if p.Unit.Draining || p.Peers.Own.Suspended || !p.Node.Process.Up() {
		return nil
	}
	p.Peers.Own.RestartDigest = p.Peers.Shared.RestartDigest
	reasons := p.restartReasons()
	if !p.Live.Joined {
		if p.Node.NeedsRepair() {
			p.ask()
		} else if p.Peers.Own.Restarting == p.Node.Process.Run.ID && len(reasons) == 0 {
			// The change was withdrawn before the turn came.
			p.Peers.Own.Restarting = ""
		}
		return p.restartBroken(ctx, reasons)
	}
	turn := peer.Turn{Unit: p.Juju.Unit, Request: p.Peers.Own.Requests}
	if p.Peers.Own.Restarting != "" && (p.Peers.Own.Restarting != p.Node.Process.Run.ID || len(reasons) == 0) {
		if err := p.Live.ReleaseHold(ctx, func(hold cluster.Hold) bool { return hold.Turn == turn.String() }); err != nil {
			return err
		}
		p.Peers.Own.Restarting = ""
	}
	if len(reasons) == 0 {
		return nil
	}
	why := cluster.Some(reasons)
	turn = p.ask()
	if p.Peers.Upgrading() {
		return juju.Waiting("to restart for %s: waiting for the upgrade to end", why)
	}
	holder := p.Peers.Shared.Turn
	if holder != nil && *holder != turn && !p.Peers.Of(holder.Unit).Finished(*holder) && p.Live.Roster().Absence() == "" {
		return juju.Waiting("to restart for %s: waiting for %s", why, holder.Unit.Pod())
	}
	blocker, err := p.Live.RestartBlocker(ctx, turn)
	switch {
	case err != nil:
		return err
	case holder != nil && *holder == turn && p.Peers.Shared.Forced == turn.String():
		p.Juju.Logf(juju.Warning, "restarting by force: %s", cmp.Or(blocker, "no rule refuses any more"))
	case blocker != "" && holder != nil && *holder != turn:
		return juju.Waiting("to restart for %s: %s", why, blocker)
	case blocker != "":
		return juju.Waiting("the roll is held: wait, or run restart force=true; to restart for %s: %s", why, blocker)
	case holder == nil || *holder != turn:
		return juju.Waiting("to restart for %s: waiting for the turn", why)
	}
	if err := p.Live.TakeHold(ctx, turn.String()); err != nil {
		return err
	}
	p.Live.Flush(ctx)
	// A refresh that has yet to replace a pod tells this unit nothing, but ends its hold.
	if kept, err := p.Live.StillHeld(ctx, turn.String()); err != nil {
		return err
	} else if !kept {
		return juju.Waiting("to restart for %s: waiting for the turn", why)
	}
	if err := p.Node.Restart(ctx, "restarting for "+why); err != nil {
		return err
	}
	return juju.Maintenance("restarting for %s", why)
}

// ask returns the turn that the unit waits for, and asks for one if there is none.
func (p *Part) ask() peer.Turn {
	if p.Peers.Own.Restarting == "" {
		p.Peers.Own.Requests++
		p.Peers.Own.Restarting = p.Node.Process.Run.ID
	}
	return peer.Turn{Unit: p.Juju.Unit, Request: p.Peers.Own.Requests}
}

// restartReasons lists what only a restart can put in force. Settings that the
// API has yet to judge are no reason: it may take them live.
func (p *Part) restartReasons() []string {
	if len(p.Peers.Shared.Accepted.Pending) > 0 {
		return nil
	}
	return append(p.Node.Outdated(), p.Node.ReloadRefused...)
}

// restartBroken restarts a node that the cluster runs without. It needs no turn:
// the node is the one that is missing, and the change may be its repair.
func (p *Part) restartBroken(ctx context.Context, reasons []string) error {
	// No node lets this one in, so there may be no cluster until it restarts.
	end := p.Node.Process.Live.Certificates.TransportEnd
	if len(p.Node.ReloadRefused) > 0 && end > 0 && p.Now().Unix() > end {
		reasons = p.Node.ReloadRefused
	} else if len(reasons) == 0 || p.Live.Cluster(ctx) == nil || p.Live.Members.Has(p.Juju.Unit.Pod()) {
		return nil
	}
	return p.Node.Restart(ctx, "restarting for "+cluster.Some(reasons))
}
