package telemetry

import (
	"context"
	"maps"
	"slices"

	"opensearch-charm/charm/opensearch/internal/unit"
	"opensearch-charm/internal/api"
	"opensearch-charm/internal/cluster"
	"opensearch-charm/juju"
)

// reportHealth says what is wrong with the cluster, as this node sees it.
func (p *Part) reportHealth(ctx context.Context) error {
	if !p.Live.Joined {
		return nil
	}
	if !p.Peers.Shared.AdminReady {
		return juju.Waiting("waiting for the leader to create the admin user").UntilEvent()
	}
	health, err := p.Live.Health(ctx)
	if err != nil {
		return err
	}
	p.Alarm.Health = health
	if health.Status == api.Red {
		return p.explainRed(ctx)
	}
	if len(p.Peers.Goal.Leaving) > 0 {
		// No event tells when a unit has gone, and the files name it until then.
		return juju.Maintenance("waiting for %s to leave", cluster.Some(unit.NodeNames(p.Peers.Goal.Leaving)))
	}
	if absence := p.Live.Roster().Absence(); absence != "" {
		return juju.Active("%s", absence)
	}
	if health.Status == api.Yellow {
		return juju.Active("health is yellow: some replicas are unassigned")
	}
	return nil
}

func (p *Part) explainRed(ctx context.Context) error {
	copies, err := p.Live.Copies(ctx)
	if err != nil {
		return err
	}
	red := cluster.Some(cluster.RedIndices(copies))
	if red == "" {
		return juju.Maintenance("primary shards are recovering")
	}
	if absence := p.Live.Roster().Absence(); absence != "" {
		return juju.Waiting("a primary shard is unassigned in %s: %s", red, absence)
	}
	departures, err := p.Live.Departures(ctx)
	if err != nil {
		return err
	}
	maps.DeleteFunc(departures, func(name string, departure cluster.Departure) bool {
		return departure.Drained || p.Live.Members.Has(name)
	})
	if len(departures) > 0 {
		fix := "scale back up"
		if p.Unit.JujuDeletesClaims() {
			fix = "attach its volume"
		}
		return juju.Blocked("shards left with a node that was not drained: %s, or restore or delete the indices; "+
			"%s left undrained, and its volume has the only copy of %s",
			fix, cluster.Some(slices.Sorted(maps.Keys(departures))), red)
	}
	return juju.Waiting("a primary shard is unassigned in %s", red)
}

// statusDetail runs a pass, and shows what every part of it found.
func (p *Part) statusDetail(ctx context.Context) (map[string]string, error) {
	if err := p.Charm.Configure(ctx); err != nil {
		return nil, err
	}
	rows := [][]string{{"COMPONENT", "STATUS", "MESSAGE"}}
	for _, component := range p.Charm.Components() {
		rows = append(rows, []string{component.Label, string(component.Status.State), component.Status.Message})
	}
	return map[string]string{"status": string(p.Charm.Status().State), "components": unit.Table(rows)}, nil
}
