package opensearch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"opensearch-charm/internal/api"
	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/node"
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
func (o *operator) takeTurn(ctx context.Context) error {
	if turn := o.shared.Turn; turn != nil && turn.Unit == o.Juju.Unit {
		// The turn may be that of a unit which had this name before a scale-down.
		o.own.Requests = max(o.own.Requests, turn.Request)
	}
	if o.draining || o.own.Suspended || !o.process.up() {
		return nil
	}
	o.own.Revision = o.shared.Revision
	reasons := o.restartReasons()
	if !o.view.joined {
		return o.restartBroken(ctx, reasons)
	}
	turn := peer.Turn{Unit: o.Juju.Unit, Request: o.own.Requests}
	if o.own.Restarting != "" && (o.own.Restarting != o.process.run.ID || len(reasons) == 0) {
		if err := o.releaseHold(ctx, func(hold cluster.Hold) bool { return hold.Turn == turn.String() }); err != nil {
			return err
		}
		o.own.Restarting = ""
	}
	if len(reasons) == 0 {
		return nil
	}
	why := cluster.Some(reasons)
	if o.own.Restarting == "" {
		o.own.Requests++
		o.own.Restarting, turn.Request = o.process.run.ID, o.own.Requests
	}
	if o.upgrading() {
		return juju.Waiting("to restart for %s: waiting for the upgrade to end", why)
	}
	holder := o.shared.Turn
	if holder != nil && *holder != turn && !o.report(holder.Unit).Finished(*holder) && o.roster().Absence() == "" {
		return juju.Waiting("to restart for %s: waiting for %s", why, holder.Unit.Pod())
	}
	blocker, err := o.restartBlocker(ctx, turn)
	switch {
	case err != nil:
		return err
	case blocker != "":
		return juju.Waiting("to restart for %s: %s", why, blocker)
	case holder == nil || *holder != turn:
		return juju.Waiting("to restart for %s: waiting for the turn", why)
	}
	if err := o.takeHold(ctx, turn.String()); err != nil {
		return err
	}
	o.flush(ctx)
	if err := o.restartNode(ctx, "restarting for "+why); err != nil {
		return err
	}
	return juju.Maintenance("restarting for %s", why)
}

// restartReasons lists what only a restart can put in force. Settings that the
// API has yet to judge are no reason: it may take them live.
func (o *operator) restartReasons() []string {
	accepted := o.shared.Accepted
	if len(accepted.Pending) > 0 {
		return nil
	}
	return append(node.RestartReasons(o.process.run.Boot, o.staged, accepted.Verdicts, accepted.Covered), o.reloadRefused...)
}

// restartBroken restarts a node that the cluster runs without. It needs no turn:
// the node is the one that is missing, and the change may be its repair.
func (o *operator) restartBroken(ctx context.Context, reasons []string) error {
	// No node lets this one in, so there may be no cluster until it restarts.
	end := o.process.live.Certificates.TransportEnd
	if len(o.reloadRefused) > 0 && end > 0 && o.now().Unix() > end {
		reasons = o.reloadRefused
	} else if len(reasons) == 0 || o.cluster(ctx) == nil || o.view.members.Has(o.Juju.Unit.Pod()) {
		return nil
	}
	return o.restartNode(ctx, "restarting for "+cluster.Some(reasons))
}

// takeHold turns allocation down for a turn.
func (o *operator) takeHold(ctx context.Context, turn string) error {
	if len(o.view.members.Nodes) > 1 {
		settings, err := o.view.Settings(ctx)
		if err != nil {
			return err
		}
		hold, err := cluster.TakeHold(settings, turn, o.now())
		if err == nil {
			err = o.view.UpdateSettings(ctx, hold)
		}
		if err != nil {
			return fmt.Errorf("cannot turn allocation down: %w", err)
		}
	}
	return nil
}

// flush only shortens the recovery, so no restart depends on it.
func (o *operator) flush(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	if err := o.view.client.Flush(ctx); err != nil {
		o.Juju.Logf(juju.Info, "restarting without a flush: %v", err)
	}
}

// releaseHold puts allocation back to what it was, if there is a hold and it is over.
func (o *operator) releaseHold(ctx context.Context, over func(cluster.Hold) bool) error {
	settings, err := o.view.Settings(ctx)
	if err != nil {
		return err
	}
	hold, err := cluster.ReadHold(settings)
	if err != nil || hold.Turn == "" || !over(hold) {
		return err
	}
	if err := o.view.UpdateSettings(ctx, hold.Release(settings)); err != nil {
		return fmt.Errorf("cannot turn allocation up: %w", err)
	}
	return nil
}

// restartBlocker reads the cluster and asks the rules. A hold of the given turn
// is its own doing, and does not count against it.
func (o *operator) restartBlocker(ctx context.Context, turn peer.Turn) (string, error) {
	health, healthErr := o.health(ctx)
	settings, settingsErr := o.view.Settings(ctx)
	hold, holdErr := cluster.ReadHold(settings)
	if err := errors.Join(healthErr, settingsErr, holdErr); err != nil {
		return "", err
	}
	state := cluster.State{Roster: o.roster(), Health: health}
	if allocation, _ := settings.Effective(cluster.AllocationKey); hold.Turn != turn.String() {
		state.Allocation = allocation.String()
	}
	if blocker := cluster.RestartBlocker(state); blocker != "" || health.Unassigned == 0 {
		return blocker, nil
	}
	copies, err := o.copies(ctx)
	if err != nil {
		return "", err
	}
	state.Red = cluster.RedIndices(copies)
	if state.Placeable, err = o.countPlaceable(ctx, copies); err != nil {
		return "", err
	}
	return cluster.RestartBlocker(state), nil
}

// countPlaceable counts the copies that are on their way, and stops at the first
// unassigned one that has somewhere to go.
func (o *operator) countPlaceable(ctx context.Context, copies []api.Copy) (int, error) {
	// Shards may have started to move since health was read.
	if moving := slices.DeleteFunc(slices.Clone(copies), func(shard api.Copy) bool {
		return shard.State == api.Started || shard.State == api.Unassigned
	}); len(moving) > 0 {
		return len(moving), nil
	}
	// On one data node no replica can be placed, and there may be thousands.
	if health, err := o.health(ctx); err != nil || health.DataNodes == 1 {
		return 0, err
	}
	for _, shard := range slices.Compact(slices.Clone(copies)) {
		if shard.State != api.Unassigned {
			continue
		}
		explanation, err := o.view.client.Explain(ctx, shard)
		if err != nil {
			return 0, err
		}
		if !explanation.Stuck() {
			return 1, nil
		}
	}
	return 0, nil
}

// requestRoll is the restart action.
func (o *operator) requestRoll(ctx context.Context) (map[string]string, error) {
	if err := errors.Join(o.requireLeader(), o.observeUnit(ctx)); err != nil {
		return nil, err
	}
	o.shared.Restarts++
	if !o.shared.Fleet.Member {
		o.shared.Retries++
	}
	o.wake()
	return map[string]string{"status": "the nodes will restart one at a time: follow them in juju status"}, o.savePeers(ctx)
}
