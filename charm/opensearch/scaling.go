package opensearch

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"opensearch-charm/internal/api"
	"opensearch-charm/internal/cluster"
	"opensearch-charm/juju"
)

// rosterAfter also counts as leaving the nodes that have told the cluster so,
// where Juju cannot tell this unit of them: it has no relation to their
// application, or no longer. Of two nodes that leave together, each records that
// before it looks, so at least one does not count on the other.
func (o *operator) rosterAfter(departures map[string]cluster.Departure) cluster.Roster {
	roster := o.roster()
	var vouched []string
	if o.noPlan == nil {
		vouched = nodeNames(o.plan.Staying)
	}
	for app, related := range o.plan.Related {
		if other, ok := o.shared.Fleet.Apps[app]; ok && !other.Detached {
			vouched = append(vouched, nodeNames(related.Staying)...)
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

// tidyDepartures clears the exclusions that leaving units set, once they have gone.
func (o *operator) tidyDepartures(ctx context.Context) error {
	if len(o.fleet.Leaving) > 0 {
		// No event tells when a unit has gone, so this status keeps us looking.
		return juju.Maintenance("waiting for %s to leave", cluster.Some(nodeNames(o.fleet.Leaving)))
	}
	client := o.cluster(ctx)
	if client == nil {
		return nil
	}
	settings, err := o.view.Settings(ctx)
	if err != nil {
		return err
	}
	health, err := o.health(ctx)
	if err != nil {
		return err
	}
	update, err := cluster.AfterDepartures(settings, nodeNames(o.fleet.Staying), health.Status == api.Red)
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
	o.Juju.ForgetPlan()
	if o.plan, err = o.Juju.Plan(); err != nil {
		return err
	}
	o.assembleFleet()
	if leaving := o.rosterAfter(departures).Leaving; len(leaving) > 0 {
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
				o.Juju.Logf(juju.Warning, "cannot put back the voting exclusion of %s: %v", strings.Join(theirs, ", "), err)
			}
		}
	}
	return o.view.UpdateSettings(ctx, update)
}
