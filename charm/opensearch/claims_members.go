package opensearch

import (
	"context"
	"errors"
	"maps"
	"slices"

	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/kube"
)

// sweepMembers applies the main's policy to the drained units of the other
// applications. A removed one has no StatefulSet to tell which claims were its,
// so the names of its claim templates are noted while it is there.
func (o *operator) sweepMembers(ctx context.Context, client kubernetes, policy claimPolicy) error {
	fleet := &o.shared.Fleet
	for app := range o.members {
		set, err := client.StatefulSet(ctx, app)
		if err = ignoreGone(err); err != nil {
			return err
		}
		if templates := templatesOf(set); len(templates) > 0 {
			if fleet.ClaimTemplates == nil {
				fleet.ClaimTemplates = map[string][]string{}
			}
			fleet.ClaimTemplates[app] = templates
		}
	}
	if len(fleet.ClaimTemplates) == 0 || !o.orchestrates || o.cluster(ctx) == nil {
		return nil
	}
	settings, err := o.view.Settings(ctx)
	if err != nil {
		return err
	}
	departures, err := cluster.Departures(settings)
	if err != nil {
		return err
	}
	var (
		all   []kube.Claim
		notes error
	)
	for _, app := range slices.Sorted(maps.Keys(fleet.ClaimTemplates)) {
		if !slices.ContainsFunc(slices.Collect(maps.Keys(departures)), func(node string) bool { return isPodOf(app, node) }) {
			if _, present := fleet.Apps[app]; !present {
				delete(fleet.ClaimTemplates, app)
			}
			continue
		}
		if all == nil {
			if all, err = client.Claims(ctx); err != nil {
				return err
			}
		}
		notes = errors.Join(notes, o.sweepClaims(ctx, client, policy, app, claimsOf(app, fleet.ClaimTemplates[app], all)))
	}
	return notes
}
