package opensearch

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"opensearch-charm/internal/api"
	"opensearch-charm/internal/cluster"
	"opensearch-charm/juju"
)

// tidyDepartures clears the exclusions that leaving units set, once they have gone.
func (o *operator) tidyDepartures(ctx context.Context) error {
	if len(o.plan.Leaving) > 0 {
		// No event tells when a unit has gone, so this status keeps us looking.
		return juju.Maintenance("waiting for %s to leave", cluster.Some(nodeNames(o.plan.Leaving)))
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
	update, err := cluster.AfterDepartures(settings, nodeNames(o.plan.Staying), health.Status == api.Red)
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
	if plan, err := o.Juju.Plan(); err != nil || len(plan.Leaving) > 0 {
		o.wakeNow = true
		return err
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
