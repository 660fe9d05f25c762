package restart

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/node"
	"opensearch-charm/internal/peer"
	"opensearch-charm/juju"
)

// restartAction is the restart action.
func (p *Part) restartAction(ctx context.Context) (map[string]string, error) {
	var params struct {
		Force bool `json:"force"`
	}
	if err := errors.Join(p.Juju.ActionParams(&params), p.Unit.RequireLeader(), p.Unit.Read(ctx)); err != nil {
		return nil, err
	}
	results := map[string]string{"status": "the nodes will restart one at a time: follow them in juju status"}
	if params.Force {
		var err error
		if results, err = p.force(ctx); err != nil {
			return nil, err
		}
	} else if p.Peers.Shared.Restarts++; !p.Peers.Shared.Fleet.Member {
		p.Peers.Shared.Retries++
	}
	p.Alarm.Wake()
	return results, p.Unit.SavePeers(ctx)
}

// force gives the next turn of a roll that is held. The turn after it is under the rules again.
func (p *Part) force(ctx context.Context) (map[string]string, error) {
	if err := cmp.Or(p.Unit.RequireMain(), p.Node.Read(ctx), p.needs.HearMembers(ctx)); err != nil {
		return nil, err
	}
	if p.Peers.Upgrading() {
		return nil, errors.New("restarts wait for the upgrade to end: use resume-upgrade force=true")
	}
	if p.Live.Cluster(ctx) == nil {
		return nil, errors.New("the cluster has no elected manager, so no node can take a turn: run diagnose")
	}
	turn, ok := p.nextTurn()
	if !ok {
		return nil, errors.New("no running node is waiting to restart: run restart without force first")
	}
	blocker, err := p.Live.RestartBlocker(ctx, turn)
	if err != nil {
		return nil, err
	}
	copies, err := p.Live.Copies(ctx)
	if err != nil {
		return nil, err
	}
	p.Peers.Shared.Turn, p.Peers.Shared.Forced = &turn, turn.String()
	managers := p.Peers.CountStaying(p.Peers.Shared.Roles, node.Roles.Manager)
	return map[string]string{
		"status":    turn.Unit.Pod() + " restarts now, and the next one is under the restart rules again",
		"overrules": cmp.Or(blocker, "nothing"),
		"risks":     strings.Join(cluster.RestartRisks(turn.Unit.Pod(), p.Live.Roster(), managers, copies), "\n"),
	}, nil
}

// nextTurn keeps to the holder while that has yet to restart.
func (p *Part) nextTurn() (peer.Turn, bool) {
	asking := slices.DeleteFunc(p.Peers.StayingWhere(func(u peer.Unit) bool { return u.Restarting != "" && !u.Suspended }),
		func(name juju.Unit) bool { return !p.Live.Members.Has(name.Pod()) })
	if len(asking) == 0 {
		return peer.Turn{}, false
	}
	if turn := p.Peers.Shared.Turn; turn != nil && slices.Contains(asking, turn.Unit) && !p.Peers.Of(turn.Unit).Finished(*turn) {
		return *turn, true
	}
	return p.turnAmong(asking), true
}
