package scale

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"opensearch-charm/charm/opensearch/internal/unit"
	"opensearch-charm/internal/api"
	"opensearch-charm/internal/cluster"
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
	// markPatience is how long Juju may take to mark the units of a removed application.
	markPatience = 2 * time.Minute
)

var errUnstarted = errors.New("cannot look at the volume")

// leave hands the node's shards and vote to the nodes that stay, and stops it.
//
// It runs in the first hook of a removal, which a restarting pod never gets. This is
// the one hook that waits, because the node keeps running for as long as it lasts,
// and a dying unit gets no later event to go on in.
func (p *Part) leave(ctx context.Context) error {
	state, err := p.Juju.State()
	if err != nil || state[unit.LeftKey] != "" {
		return err
	}
	if err := p.awaitMark(ctx); err != nil {
		return err
	}
	if !p.Peers.Leaving() {
		return p.Charm.Configure(ctx)
	}
	p.Unit.Draining = true
	stranded, err := p.drain(ctx)
	if err != nil {
		return err
	}
	if len(p.Peers.Goal.Staying) == 0 {
		p.needs.SettleClaimOwners(ctx, stranded)
	}
	return p.Juju.SetState(unit.LeftKey, "true")
}

// awaitMark reads the goal state once it has this unit as leaving: Juju ends the
// relations of a removed application before it marks the units. Storage may go by itself.
func (p *Part) awaitMark(ctx context.Context) error {
	for deadline := p.Now().Add(markPatience); ; p.Juju.ForgetPlan() {
		err := p.Unit.ReadGoal()
		if err != nil || p.Peers.Leaving() || p.Juju.Event.Kind == juju.StorageDetaching || !p.Now().Before(deadline) {
			return err
		}
		if err := p.Sleep(ctx, drainPoll); err != nil {
			return err
		}
	}
}

// drain returns when the unit may go. Stranded says that it takes shards with it
// from a cluster that goes on.
func (p *Part) drain(ctx context.Context) (stranded bool, _ error) {
	if err := p.Sleep(ctx, drainSettle); err != nil {
		return false, err
	}
	var (
		shown       juju.Status
		progress    string
		began       = p.Now()
		managerSeen = began
		deadline    = began.Add(drainPatience)
	)
	for {
		// If this fails, as it may on Juju 4.0 while another unit goes, drainOnce asks
		// once more before it goes by a guess.
		_, _ = p.Unit.FreshGoal()
		p.Juju.ForgetFailures()
		p.Node.Forget()
		now, err := p.drainOnce(ctx)
		if err == nil {
			return false, nil
		}
		if errors.Is(err, errUnstarted) && p.Now().Sub(began) >= unstartedPatience {
			return false, nil
		}
		if !errors.Is(err, errNoManagerStays) {
			managerSeen = p.Now()
		} else if p.Now().Sub(managerSeen) >= unit.MaxAbsence {
			p.Juju.Logf(juju.Warning, "leaving undrained, since the whole cluster seems to stop; the volume keeps its data")
			p.abandon(ctx)
			return false, nil
		}
		if now != "" && now != progress {
			progress, deadline = now, p.Now().Add(drainPatience)
		}
		if !p.Now().Before(deadline) {
			p.Juju.Logf(juju.Warning, "leaving undrained after %v without progress; the volume keeps its data: %v", drainPatience, err)
			p.abandon(ctx)
			return true, nil
		}
		if status := juju.Maintenance("(scaling) leaving: %v", err); status != shown {
			shown = status
			if err := p.Juju.SetStatus(status); err != nil {
				return false, err
			}
		}
		if err := p.Sleep(ctx, drainPoll); err != nil {
			return false, err
		}
	}
}

// drainOnce returns nil when the unit may go, and otherwise says what holds it
// up, with a text that changes whenever the drain makes progress.
func (p *Part) drainOnce(ctx context.Context) (progress string, err error) {
	if err := p.Unit.Read(ctx); err != nil {
		if related, unknown := p.Charm.Peers.Ready(); !related && unknown == nil {
			// Nothing brings the relation back, and the volume keeps what it has.
			p.Juju.Logf(juju.Info, "leaving with no drain, since Juju has taken the peer relation")
			return "", nil
		}
		return "", err
	}
	goesOn, unconfirmed := p.clusterGoesOn()
	if !goesOn && len(unconfirmed) == 0 {
		// The whole cluster stops, and each volume keeps what it has.
		return "", nil
	}
	if p.Peers.Shared.Cluster.Name == "" {
		// No node has ever been started.
		return "", nil
	}
	hasData, err := p.wakeNode(ctx)
	if err == nil && !hasData || errors.Is(err, errUnstarted) {
		return "", err
	}
	if !goesOn {
		// With nobody to hand over to, this node's troubles are no reason to wait.
		err = cmp.Or(p.findStayingManager(ctx, unconfirmed), err)
	}
	if err != nil {
		return "", err
	}
	if p.Live.Cluster(ctx) == nil {
		return "", errors.New("no cluster with an elected manager answers")
	}
	return p.handOver(ctx)
}

// wakeNode reports whether the node has anything to hand over, and starts it if need be.
func (p *Part) wakeNode(ctx context.Context) (hasData bool, _ error) {
	// The databag is no proof that the node has nothing: the volume may be from
	// before a scale to zero, and the hook that started it may not have committed.
	unstarted := p.Peers.Own.Volume == nil || p.Peers.Own.Volume.Deployment == ""
	if err := p.Node.Read(ctx); err != nil && unstarted {
		return false, fmt.Errorf("%w: %w", errUnstarted, err)
	} else if err != nil {
		return false, err
	}
	if p.Peers.Own.Suspended {
		// A leaving unit gets no config-changed. The error only says that it still is.
		_ = p.needs.ApplySuspend(ctx)
	}
	used, err := p.Volume.HasData()
	if err != nil {
		return false, err
	}
	if !p.Node.Process.Active && (!used || p.needs.JudgeVolume(used) != nil) {
		// The volume holds nothing of this cluster.
		return false, nil
	}
	if !p.Node.Process.Active && !p.Peers.Own.Suspended {
		// The container was restarted. Only a running node can hand over.
		if err := p.Charm.Configure(ctx); err != nil {
			return false, err
		}
		return false, errors.New("starting the node, to move its shards")
	}
	return true, nil
}

func (p *Part) handOver(ctx context.Context) (progress string, err error) {
	name, client := p.Juju.Unit.Pod(), p.Live.Client
	if err := p.recordDeparture(ctx, cluster.Departure{}); err != nil {
		return "", err
	}
	if err := client.Reroute(ctx); err != nil {
		return "", err
	}
	copies, err := p.Live.Copies(ctx)
	if err != nil {
		return "", err
	}
	roster, err := p.drainRoster(ctx)
	if err != nil {
		return "", err
	}
	drain := cluster.JudgeDrain(name, roster, copies)
	if !drain.Done() {
		recovered, err := client.Recovered(ctx)
		if err != nil {
			return "", err
		}
		return fmt.Sprint(drain.Copies, len(drain.Sole), recovered), p.explainDrain(ctx, drain, copies)
	}
	if err := p.giveUpVote(ctx); err != nil {
		return "", err
	}
	// If this node was the manager, an election has followed. Look again, so that
	// what is recorded was true just before the node stopped.
	p.Node.Probe(ctx)
	if p.Live.Cluster(ctx) == nil || p.Live.Members.Manager == name {
		return "", errors.New("waiting for another node to be elected")
	}
	if copies, err = p.Live.Copies(ctx); err != nil {
		return "", err
	}
	if roster, err = p.drainRoster(ctx); err != nil {
		return "", err
	}
	if drain = cluster.JudgeDrain(name, roster, copies); !drain.Done() {
		return "", p.explainDrain(ctx, drain, copies)
	}
	if err := p.recordDeparture(ctx, cluster.Departure{Drained: !drain.Doubt, At: p.Now().UTC()}); err != nil {
		return "", err
	}
	p.Juju.Logf(juju.Info, "the node has handed over its shards and its vote")
	return "", p.stopForGood()
}

func (p *Part) giveUpVote(ctx context.Context) error {
	if !p.Peers.Shared.Roles.Manager() {
		return nil
	}
	if err := p.Live.Client.ExcludeVotes(ctx, p.Juju.Unit.Pod()); err != nil {
		return fmt.Errorf("cannot give up the node's vote: %w", err)
	}
	return nil
}

func (p *Part) recordDeparture(ctx context.Context, record cluster.Departure) error {
	settings, err := p.Live.Settings(ctx)
	if err != nil {
		return err
	}
	roster, err := p.drainRoster(ctx)
	if err != nil {
		return err
	}
	return p.Live.UpdateSettings(ctx, cluster.Depart(settings, p.Juju.Unit.Pod(), record, roster.Leaving))
}

// drainRoster says who stays, for a unit that leaves. It does not take its own
// application's word for the others: that is as old as this hook.
func (p *Part) drainRoster(ctx context.Context) (cluster.Roster, error) {
	departures, err := p.Live.Departures(ctx)
	roster := p.Live.RosterAfter(departures)
	// The options do not change during a hook, so only its presence tells that a
	// node was resumed.
	roster.Suspended = slices.DeleteFunc(roster.Suspended, roster.Members.Has)
	// An application that is only unrelated has nodes that stay where they are.
	roster.Staying = append(roster.Staying, p.unrelatedNodes(departures)...)
	roster.Leaving = slices.DeleteFunc(roster.Leaving, func(name string) bool {
		_, departing := departures[name]
		return !departing && !slices.Contains(unit.NodeNames(p.Peers.Goal.Leaving), name)
	})
	return roster, err
}

// explainDrain says what holds the node up: best, an index that cannot move, and why.
func (p *Part) explainDrain(ctx context.Context, drain cluster.Drain, copies []api.Copy) error {
	if drain.Wait != "" {
		return errors.New(drain.Wait)
	}
	if !slices.ContainsFunc(copies, func(shard api.Copy) bool { return shard.State == api.Relocating || shard.State == api.Initializing }) {
		shard := drain.Sole[0]
		explanation, err := p.Live.Client.Explain(ctx, shard)
		if err != nil {
			return err
		}
		return fmt.Errorf("index %s cannot move: %s", shard.Index, explanation.Refusal(unit.NodeNames(p.Peers.FleetGoal.Staying)))
	}
	return fmt.Errorf("moving %d shards of %s", len(drain.Sole), cluster.Some(drain.Indices()))
}

// abandon leaves without a drain. The node still tries to give up its vote, so
// that those who stay keep a quorum, and to tell them that it left with its data.
func (p *Part) abandon(ctx context.Context) {
	if p.Unit.ReadAuthority(ctx) == nil && p.Live.Cluster(ctx) != nil {
		if err := errors.Join(p.recordDeparture(ctx, cluster.Departure{}), p.giveUpVote(ctx)); err != nil {
			p.Juju.Logf(juju.Warning, "%v", err)
		}
	}
	if err := p.stopForGood(); err != nil {
		p.Juju.Logf(juju.Warning, "cannot stop the node, which ends with its pod: %v", err)
	}
}

func (p *Part) stopForGood() error {
	if p.Volume.Ledger.Cluster.Deployment != "" {
		p.Volume.Ledger.Left = true
		if err := p.Volume.SaveLedger(); err != nil {
			p.Juju.Logf(juju.Warning, "cannot note the departure on the volume: %v", err)
		}
	}
	return p.Node.Stop()
}
