package opensearch

import (
	"context"
	"maps"
	"slices"
	"strings"

	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/peer"
	"opensearch-charm/internal/stored"
	"opensearch-charm/juju"
)

// announceRevision fingerprints all that may make a unit ask for a turn.
func (o *operator) announceRevision(context.Context) error {
	o.shareRejection()
	if o.shared.Fleet.Member {
		mains, _, _ := strings.Cut(o.shared.Revision, "+")
		o.shared.Revision = mains + "+" + stored.Digest(o.shared.Heap, o.shared.Roles, o.shared.Restarts)
	}
	if !o.orchestrates {
		return nil
	}
	inputs, accepted := o.shared.Inputs(), o.shared.Accepted
	uncovered := o.bootedKeys()
	maps.DeleteFunc(uncovered, func(key string, _ bool) bool {
		_, wanted := inputs.Settings[key]
		return wanted || slices.Contains(accepted.Covered, key)
	})
	o.shared.Revision = stored.Digest(inputs.Static(accepted.Verdicts), uncovered, len(accepted.Pending) > 0,
		o.shared.Restarts, o.shared.Rejected != nil, o.staged.Secrets.Static())
	return nil
}

// revisionForMain translates what a member's unit has echoed. The member adds its
// own changes to the main's revision, so that the main waits for those too.
func (o *operator) revisionForMain(echoed string) string {
	if echoed != o.shared.Revision {
		return ""
	}
	mains, _, _ := strings.Cut(echoed, "+")
	return mains
}

// grantTurn is the leader's side of a rolling restart. See takeTurn.
func (o *operator) grantTurn(ctx context.Context) error {
	if o.upgrading() {
		return o.yieldToUpgrade(ctx)
	}
	if turn := o.shared.Turn; turn != nil && !slices.Contains(o.everyUnit(), turn.Unit) {
		o.shared.Turn = nil
	}
	if o.cluster(ctx) == nil {
		if o.shared.Turn != nil {
			return juju.Maintenance("waiting for %s to come back", o.shared.Turn.Unit.Pod())
		}
		return nil
	}
	turn := o.shared.Turn
	held := turn != nil && !o.report(turn.Unit).Finished(*turn)
	err := o.releaseHold(ctx, func(hold cluster.Hold) bool {
		return !o.upgradeHolds(hold) && (!held || hold.Turn != turn.String() || o.now().Sub(hold.Since) >= cluster.MaxHold)
	})
	if err != nil {
		return err
	}
	if held {
		return juju.Maintenance("%s has the turn to restart", turn.Unit.Pod())
	}

	asking := o.stayingWhere(func(u peer.Unit) bool { return u.Restarting != "" })
	if turn == nil && len(asking) == 0 {
		return nil
	}
	if blocker, err := o.restartBlocker(ctx, peer.Turn{}); err != nil {
		return err
	} else if blocker != "" {
		return juju.Maintenance("rolling restart: %s", blocker)
	}
	o.shared.Turn = nil
	if len(asking) == 0 {
		return nil
	}
	if slow := o.stayingWhere(func(u peer.Unit) bool { return u.Revision != o.shared.Revision }); len(slow) > 0 {
		return juju.Maintenance("rolling restart: waiting for %s to see the change", cluster.Some(nodeNames(slow)))
	}
	names := nodeNames(asking)
	next := asking[slices.Index(names, cluster.NextToRestart(names, o.view.members.Manager))]
	o.shared.Turn = &peer.Turn{Unit: next, Request: o.report(next).Requests}
	o.wakeNow = o.wakeNow || next == o.Juju.Unit
	return juju.Maintenance("%s has the turn to restart", next.Pod())
}
