package live

import (
	"context"
	"errors"
	"maps"
	"slices"

	"opensearch-charm/charm/opensearch/internal/unit"
	"opensearch-charm/internal/api"
	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/peer"
)

// RestartBlocker reads the cluster and asks the rules. A hold of the given turn
// is its own doing, and does not count against it.
func (v *View) RestartBlocker(ctx context.Context, turn peer.Turn) (string, error) {
	return v.blocker(ctx, turn, false)
}

// NewRestartBlocker is RestartBlocker for a cluster that passed the rules when it was last
// asked. While no shard moves or waits for its node, it takes the unassigned replicas
// to have nowhere to go still, which spares a call for each.
func (v *View) NewRestartBlocker(ctx context.Context) (string, error) {
	return v.blocker(ctx, peer.Turn{}, true)
}

func (v *View) blocker(ctx context.Context, turn peer.Turn, passed bool) (string, error) {
	health, healthErr := v.Health(ctx)
	hold, settings, holdErr := v.Hold(ctx)
	if err := errors.Join(healthErr, holdErr); err != nil {
		return "", err
	}
	state := cluster.State{Roster: v.Roster(), Health: health}
	if allocation, _ := settings.Effective(cluster.AllocationKey); hold.Turn != turn.String() {
		state.Allocation = allocation.String()
	}
	var err error
	if state.Snapshots, err = v.Client.RunningSnapshots(ctx); err != nil {
		return "", err
	}
	if blocker := cluster.RestartBlocker(state); blocker != "" || health.Unassigned == 0 || passed && health.Status != api.Red && health.Delayed == 0 {
		return blocker, nil
	}
	copies, err := v.Copies(ctx)
	if err != nil {
		return "", err
	}
	state.Red = cluster.RedIndices(copies)
	if state.Placeable, err = v.countPlaceable(ctx, copies); err != nil {
		return "", err
	}
	return cluster.RestartBlocker(state), nil
}

// countPlaceable counts the copies that are on their way, and stops at the first
// unassigned one that has somewhere to go.
func (v *View) countPlaceable(ctx context.Context, copies []api.Copy) (int, error) {
	// Shards may have started to move since health was read.
	if moving := slices.DeleteFunc(slices.Clone(copies), func(shard api.Copy) bool {
		return shard.State == api.Started || shard.State == api.Unassigned
	}); len(moving) > 0 {
		return len(moving), nil
	}
	// On one data node no replica can be placed, and there may be thousands.
	if health, err := v.Health(ctx); err != nil || health.DataNodes == 1 {
		return 0, err
	}
	for _, shard := range slices.Compact(slices.Clone(copies)) {
		if shard.State != api.Unassigned {
			continue
		}
		explanation, err := v.Client.Explain(ctx, shard)
		if err != nil {
			return 0, err
		}
		if !explanation.Stuck() {
			return 1, nil
		}
	}
	return 0, nil
}

// RosterAfter also counts as leaving the nodes that have told the cluster so,
// where Juju cannot tell this unit of them: it has no relation to their
// application, or no longer. Of two nodes that leave together, each records that
// before it looks, so at least one does not count on the other.
func (v *View) RosterAfter(departures map[string]cluster.Departure) cluster.Roster {
	roster := v.Roster()
	var vouched []string
	if v.Peers.NoGoal == nil {
		vouched = unit.NodeNames(v.Peers.Goal.Staying)
	}
	for app, related := range v.Peers.Goal.Related {
		if other, ok := v.Peers.Shared.Fleet.Apps[app]; ok && !other.Detached {
			vouched = append(vouched, unit.NodeNames(related.Staying)...)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(departures)) {
		if slices.Contains(vouched, name) {
			continue
		}
		roster.Staying = slices.DeleteFunc(roster.Staying, func(other string) bool { return other == name })
		if roster.Members.Has(name) && !slices.Contains(roster.Leaving, name) {
			roster.Leaving = append(roster.Leaving, name)
		}
	}
	slices.Sort(roster.Leaving)
	return roster
}

// Roster says which nodes are in the cluster, and which should be.
func (v *View) Roster() cluster.Roster {
	return cluster.Roster{
		Members:   v.Members,
		Staying:   unit.NodeNames(v.Peers.FleetGoal.Staying),
		Leaving:   unit.NodeNames(v.Peers.FleetGoal.Leaving),
		Suspended: unit.NodeNames(v.Unit.Suspended()),
	}
}
