package scale

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"opensearch-charm/charm/opensearch/internal/unit"
	"opensearch-charm/internal/api"
	"opensearch-charm/internal/cluster"
	"opensearch-charm/juju"
)

// tidyDepartures clears the exclusions that leaving units set, once they have gone.
func (p *Part) tidyDepartures(ctx context.Context) error {
	if len(p.Peers.FleetGoal.Leaving) > 0 {
		// No event tells when a unit has gone, so this status keeps us looking.
		return juju.Maintenance("waiting for %s to leave", cluster.Some(unit.NodeNames(p.Peers.FleetGoal.Leaving)))
	}
	client := p.Live.Cluster(ctx)
	if client == nil {
		return nil
	}
	settings, err := p.Live.Settings(ctx)
	if err != nil {
		return err
	}
	health, err := p.Live.Health(ctx)
	if err != nil {
		return err
	}
	update, err := cluster.AfterDepartures(settings, unit.NodeNames(p.Peers.FleetGoal.Staying), health.Status == api.Red)
	if err != nil || update.Empty() {
		return err
	}
	departures, err := cluster.Departures(settings)
	if err != nil {
		return err
	}
	excluded, err := client.VotingExclusions(ctx)
	if err != nil {
		return err
	}
	// What we have just read may be the work of a scale-down that began after
	// this hook did. Giving that node its vote back could cost the quorum.
	goal, err := p.Unit.FreshGoal()
	if err != nil {
		return err
	}
	p.Peers.Goal = goal
	p.Peers.AssembleFleet()
	if leaving := p.Live.RosterAfter(departures).Leaving; len(leaving) > 0 {
		return juju.Maintenance("waiting for %s to leave", cluster.Some(leaving))
	}
	theirs := slices.DeleteFunc(slices.Clone(excluded), func(name string) bool {
		_, ours := departures[name]
		return ours
	})
	if len(theirs) < len(excluded) {
		// The API can only clear them all.
		if err := client.ClearVotingExclusions(ctx); err != nil {
			return fmt.Errorf("cannot clear the voting exclusions: %w", err)
		}
		if len(theirs) > 0 {
			if err := client.ExcludeVotes(ctx, theirs...); err != nil {
				p.Juju.Logf(juju.Warning, "cannot put back the voting exclusion of %s: %v", strings.Join(theirs, ", "), err)
			}
		}
	}
	return p.Live.UpdateSettings(ctx, update)
}
