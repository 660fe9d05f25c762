package workload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"opensearch-charm/internal/catalog"
	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/node"
	"opensearch-charm/internal/setting"
	"opensearch-charm/juju"
)

// How long a node that has opened its port may take to serve. One that hangs or
// has yet to join gets longer, since a busy machine looks the same.
const (
	refusalPatience = time.Minute
	slowPatience    = 5 * time.Minute
)

// alonePatience keeps one failed call from passing for the loss of the cluster.
const alonePatience = 10 * time.Second

// judgeServing tells the ledger whether the inputs of a running node are good, and
// runNode whether it has been of no use for long.
func (v *Volume) judgeServing(ctx context.Context) error {
	run, verdicts := v.Node.Process.Run, v.Peers.Shared.Accepted.Verdicts
	if v.Live.Local != nil {
		v.Ledger.Reached(node.Answering, run.Boot, verdicts)
	} else if run.Up {
		v.Ledger.Reached(node.Listening, run.Boot, verdicts)
	}
	if !v.Node.Process.Up() {
		return nil
	}
	last, err := readRecord[node.Serving](v.container, node.ServingFile)
	if err != nil || last.Run != run.ID {
		// One that cannot be read only starts the wait anew.
		last = node.Serving{}
	}
	serving := node.Serving{Run: run.ID, Served: last.Served || v.Live.Joined}
	if serving.Served {
		v.Ledger.Served(run.Boot, verdicts)
	}
	if !v.Live.Joined {
		serving.Out = cmp.Or(last.Out, v.Now().UTC())
		v.Node.useless, v.Node.neverServed = v.overdue(serving.Out, serving.Served), !serving.Served
		if v.Live.Cluster(ctx) == nil {
			serving.Alone = cmp.Or(last.Alone, v.Now().UTC())
		}
		v.Node.alone = serving.Alone
		if !serving.Served && !v.excused(ctx) {
			if serving.Unexcused = cmp.Or(last.Unexcused, v.Now().UTC()); v.overdue(serving.Unexcused, false) {
				v.Ledger.Blame(v.failureToServe(), v.Files.baseline(), verdicts)
			}
		}
	}
	return writeRecord(v.container, node.ServingFile, serving)
}

// overdue reports whether the wait for a node has run out, and else asks for a pass when it does.
func (v *Volume) overdue(since time.Time, served bool) bool {
	due := since.Add(refusalPatience)
	if silence, ok := errors.AsType[net.Error](v.Live.Silence); served || v.Live.Local != nil || ok && silence.Timeout() {
		due = since.Add(slowPatience)
	}
	return v.Node.reached(due)
}

// reached reports whether a time has come, and else asks for a pass when it does.
func (n *Node) reached(due time.Time) bool {
	if n.Now().Before(due) {
		n.Unit.WakeBy(due)
	}
	return !n.Now().Before(due)
}

// excused reports whether a node that does not serve says nothing of its inputs: it
// may only lack a quorum, or it is new, and has those that a cluster serves with.
func (v *Volume) excused(ctx context.Context) bool {
	if v.Live.Local != nil && !v.Live.OthersAreThere(ctx) {
		return true
	}
	// A node that has yet to restart serves with other inputs.
	return v.Ledger.Good == nil && v.Live.Cluster(ctx) != nil && slices.ContainsFunc(v.Peers.EveryUnit(), func(other juju.Unit) bool {
		return other != v.Juju.Unit && v.Live.Members.Has(other.Pod()) && v.Peers.Of(other).Restarting == ""
	})
}

// NeedsRepair reports whether a node that has been of no use for long has other files to try.
func (n *Node) NeedsRepair() bool {
	// With no cluster to ask, a live key has no verdict yet. But inputs that have
	// changed in any way need a new start to be judged by.
	return n.useless && slices.ContainsFunc(n.Outdated(), func(key string) bool {
		return n.neverServed || catalog.Lookup(n.Image.Version, key).Verdict != setting.Dynamic
	})
}

// mayRepair reports whether such a node may restart now. One that refuses every
// request may still vote and hold shards, and then it needs a turn like any other.
func (n *Node) mayRepair(ctx context.Context) bool {
	if n.Live.AnyCluster(ctx) == nil {
		return n.reached(n.alone.Add(alonePatience))
	}
	if !n.Live.Members.Has(n.Juju.Unit.Pod()) {
		return true
	}
	turn := n.Peers.Shared.Turn
	holds := turn != nil && turn.Unit == n.Juju.Unit && !n.Peers.Own.Finished(*turn)
	if holds && n.Peers.Shared.Forced == turn.String() {
		return true
	}
	// An upgrade grants no turns.
	return n.Live.Roster().Absence() == "" && (holds || n.Peers.Upgrading())
}

// failureToServe names the suspects, which such a node does not do itself.
func (v *Volume) failureToServe() node.Failure {
	run, verdicts := v.Node.Process.Run, v.Peers.Shared.Accepted.Verdicts
	good := cmp.Or(v.Ledger.Good, new(v.Files.baseline()))
	with := cmp.Or(cluster.Some(run.Boot.Inputs.Static(verdicts).ChangedSince(good.Static(verdicts))), "its heap, roles, JVM options or plugins")
	if v.Live.Local != nil {
		return node.Failure{Run: run.ID, Boot: run.Boot, Reached: node.Answering, Reason: fmt.Sprintf("with %s it joins no cluster", with)}
	}
	return node.Failure{Run: run.ID, Boot: run.Boot, Reached: node.Listening, Reason: fmt.Sprintf("with %s it does not answer: %v", with, v.Live.Silence)}
}
