package opensearch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"opensearch-charm/internal/api"
	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/node"
	"opensearch-charm/juju"
)

const (
	// drainPatience is how long a drain may make no progress. Juju lets no charm
	// refuse a removal, and holds back every other change of scale meanwhile.
	drainPatience = 30 * time.Minute
	drainPoll     = time.Second
	// unstartedPatience is how long a unit that has never started a node waits
	// for a look at its volume.
	unstartedPatience = 2 * time.Minute
	// drainSettle gives Juju time to mark the other units of the same command.
	drainSettle = 2 * time.Second
	// leftKey marks, in the unit's state, that the first of its two storages
	// has seen the drain through.
	leftKey = "left-v1"
)

var errUnstarted = errors.New("cannot look at the volume")

// leave hands the node's shards and vote to the nodes that stay, and stops it.
//
// It runs in storage-detaching, which a restarting pod never gets. This is the
// one hook that waits, because the node keeps running for as long as it lasts,
// and a dying unit gets no later event to go on in.
func (o *operator) leave(ctx context.Context) error {
	state, err := o.Juju.State()
	if err != nil || state[leftKey] != "" {
		return err
	}
	if err := o.readPlan(); err != nil {
		return err
	}
	if !o.leaving() {
		return o.Configure(ctx)
	}
	o.draining = true
	stranded, err := o.drain(ctx)
	if err != nil {
		return err
	}
	if len(o.plan.Staying) == 0 {
		o.settleClaimOwners(ctx, stranded)
	}
	return o.Juju.SetState(leftKey, "true")
}

// drain returns when the unit may go. Stranded says that it takes shards with it
// from a cluster that goes on.
func (o *operator) drain(ctx context.Context) (stranded bool, _ error) {
	if err := o.sleep(ctx, drainSettle); err != nil {
		return false, err
	}
	var (
		shown    juju.Status
		progress string
		began    = o.now()
		heirSeen = began
		deadline = began.Add(drainPatience)
		tool     *juju.ToolError
	)
	for {
		o.Juju.ForgetPlan()
		o.container.Forget()
		now, err := o.drainOnce(ctx)
		if err == nil || errors.As(err, &tool) {
			return false, err
		}
		if errors.Is(err, errUnstarted) && o.now().Sub(began) >= unstartedPatience {
			return false, nil
		}
		if !errors.Is(err, errNoHeir) {
			heirSeen = o.now()
		} else if o.now().Sub(heirSeen) >= absencePatience {
			o.Juju.Logf(juju.Warning, "leaving undrained, since the whole cluster seems to stop; the volume keeps its data")
			o.abandon(ctx)
			return false, nil
		}
		if now != "" && now != progress {
			progress, deadline = now, o.now().Add(drainPatience)
		}
		if !o.now().Before(deadline) {
			o.Juju.Logf(juju.Warning, "leaving undrained after %v without progress; the volume keeps its data: %v", drainPatience, err)
			o.abandon(ctx)
			return true, nil
		}
		if status := juju.Maintenance("(scaling) leaving: %v", err); status != shown {
			shown = status
			if err := o.Juju.SetStatus(status); err != nil {
				return false, err
			}
		}
		if err := o.sleep(ctx, drainPoll); err != nil {
			return false, err
		}
	}
}

// drainOnce returns nil when the unit may go, and otherwise says what holds it
// up, with a text that changes whenever the drain makes progress.
func (o *operator) drainOnce(ctx context.Context) (progress string, err error) {
	if err := o.observeUnit(ctx); err != nil {
		return "", err
	}
	goesOn, hearsay := o.clusterGoesOn()
	if !goesOn && len(hearsay) == 0 {
		// The whole cluster stops, and each volume keeps what it has.
		return "", nil
	}
	if o.shared.Cluster.Name == "" {
		// No node has ever been started.
		return "", nil
	}
	// The databag is no proof that the node has nothing: the volume may be from
	// before a scale to zero, and the hook that started it may not have committed.
	unstarted := o.own.Volume == nil || o.own.Volume.Deployment == ""
	for _, step := range []stepFunc{o.observeImage, o.readAuthority, o.observeVolume, o.observeNode} {
		if err := step(ctx); err != nil && unstarted {
			return "", fmt.Errorf("%w: %w", errUnstarted, err)
		} else if err != nil {
			return "", err
		}
	}
	if o.own.Suspended {
		// A leaving unit gets no config-changed. The error only says that it still is.
		_ = o.suspend(ctx)
	}
	used, err := o.volumeHasData()
	if err != nil {
		return "", err
	}
	if !o.process.active && (!used || o.judgeVolume(used, o.authority.deployment()) != nil) {
		// The volume holds nothing of this cluster.
		return "", nil
	}
	if !o.process.active && !o.own.Suspended {
		// The container was restarted. Only a running node can hand over.
		if err := o.Configure(ctx); err != nil {
			return "", err
		}
		return "", errors.New("starting the node, to move its shards")
	}
	if !goesOn {
		if err := o.findHeir(ctx, hearsay); err != nil {
			return "", err
		}
	}
	if o.cluster(ctx) == nil {
		return "", errors.New("no cluster with an elected manager answers")
	}
	return o.handOver(ctx)
}

func (o *operator) handOver(ctx context.Context) (progress string, err error) {
	name, client := o.Juju.Unit.Pod(), o.view.client
	if err := o.recordDeparture(ctx, cluster.Departure{}); err != nil {
		return "", err
	}
	if err := client.Reroute(ctx); err != nil {
		return "", err
	}
	copies, err := o.copies(ctx)
	if err != nil {
		return "", err
	}
	roster, err := o.drainRoster(ctx)
	if err != nil {
		return "", err
	}
	drain := cluster.JudgeDrain(name, roster, copies)
	if !drain.Done() {
		recovered, err := client.Recovered(ctx)
		if err != nil {
			return "", err
		}
		return fmt.Sprint(drain.Copies, len(drain.Sole), recovered), o.explainDrain(ctx, drain)
	}
	if err := o.giveUpVote(ctx); err != nil {
		return "", err
	}
	// If this node was the manager, an election has followed. Look again, so that
	// what is recorded was true just before the node stopped.
	o.probeNode(ctx)
	if o.cluster(ctx) == nil || o.view.members.Manager == name {
		return "", errors.New("waiting for another node to be elected")
	}
	if copies, err = o.copies(ctx); err != nil {
		return "", err
	}
	if roster, err = o.drainRoster(ctx); err != nil {
		return "", err
	}
	if drain = cluster.JudgeDrain(name, roster, copies); !drain.Done() {
		return "", o.explainDrain(ctx, drain)
	}
	if err := o.recordDeparture(ctx, cluster.Departure{Drained: !drain.Doubt, At: o.now().UTC()}); err != nil {
		return "", err
	}
	o.Juju.Logf(juju.Info, "the node has handed over its shards and its vote")
	return "", o.stopForGood()
}

func (o *operator) giveUpVote(ctx context.Context) error {
	if !o.shared.Roles.Manager() {
		return nil
	}
	if err := o.view.client.ExcludeVotes(ctx, o.Juju.Unit.Pod()); err != nil {
		return fmt.Errorf("cannot give up the node's vote: %w", err)
	}
	return nil
}

func (o *operator) recordDeparture(ctx context.Context, record cluster.Departure) error {
	settings, err := o.view.Settings(ctx)
	if err != nil {
		return err
	}
	roster, err := o.drainRoster(ctx)
	if err != nil {
		return err
	}
	return o.view.UpdateSettings(ctx, cluster.Depart(settings, o.Juju.Unit.Pod(), record, roster.Leaving))
}

// drainRoster says who stays, for a unit that leaves. It does not take its own
// application's word for the others: that is as old as this hook.
func (o *operator) drainRoster(ctx context.Context) (cluster.Roster, error) {
	settings, err := o.view.Settings(ctx)
	if err != nil {
		return cluster.Roster{}, err
	}
	departures, err := cluster.Departures(settings)
	roster := o.rosterAfter(departures)
	// The options do not change during a hook, so only its presence tells that a
	// node was resumed.
	roster.Suspended = slices.DeleteFunc(roster.Suspended, roster.Members.Has)
	// An application that is only unrelated has nodes that stay where they are.
	roster.Staying = append(roster.Staying, o.unrelatedNodes(departures)...)
	roster.Leaving = slices.DeleteFunc(roster.Leaving, func(name string) bool {
		_, departing := departures[name]
		return !departing && !slices.Contains(nodeNames(o.plan.Leaving), name)
	})
	return roster, err
}

// explainDrain says what holds the node up: best, an index that cannot move, and why.
func (o *operator) explainDrain(ctx context.Context, drain cluster.Drain) error {
	if drain.Wait != "" {
		return errors.New(drain.Wait)
	}
	if !slices.ContainsFunc(o.view.copies, func(shard api.Copy) bool { return shard.State == api.Relocating || shard.State == api.Initializing }) {
		shard := drain.Sole[0]
		explanation, err := o.view.client.Explain(ctx, shard)
		if err != nil {
			return err
		}
		return fmt.Errorf("index %s cannot move: %s", shard.Index, explanation.Refusal(nodeNames(o.fleet.Staying)))
	}
	return fmt.Errorf("moving %d shards of %s", len(drain.Sole), cluster.Some(drain.Indices()))
}

// abandon leaves without a drain. The node still tries to give up its vote, so
// that those who stay keep a quorum, and to tell them that it left with its data.
func (o *operator) abandon(ctx context.Context) {
	// The container may never have answered.
	o.image.Host = cmp.Or(o.image.Host, o.usualHost())
	if o.readAuthority(ctx) == nil && o.cluster(ctx) != nil {
		if err := errors.Join(o.recordDeparture(ctx, cluster.Departure{}), o.giveUpVote(ctx)); err != nil {
			o.Juju.Logf(juju.Warning, "%v", err)
		}
	}
	if err := o.stopForGood(); err != nil {
		o.Juju.Logf(juju.Warning, "cannot stop the node, which ends with its pod: %v", err)
	}
}

func (o *operator) stopForGood() error {
	if o.ledger.Cluster.Deployment != "" {
		o.ledger.Left = true
		if err := o.saveLedger(); err != nil {
			o.Juju.Logf(juju.Warning, "cannot note the departure on the volume: %v", err)
		}
	}
	return o.container.Stop(node.Service)
}
