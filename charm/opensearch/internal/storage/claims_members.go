package storage

import (
	"context"
	"errors"
	"maps"
	"slices"

	"opensearch-charm/charm/opensearch/internal/unit"
	"opensearch-charm/internal/kube"
)

// sweepMembers applies the main's policy to the drained units of the other
// applications. A removed one has no StatefulSet to tell which claims were its,
// so the names of its claim templates are noted while it is there.
func (p *Part) sweepMembers(ctx context.Context, client unit.Kubernetes, policy unit.ClaimPolicy) error {
	noted := &p.Peers.Shared.Fleet.ClaimTemplates
	for app := range p.Peers.Members {
		set, err := client.StatefulSet(ctx, app)
		if err = ignoreGone(err); err != nil {
			return err
		}
		if templates := templatesOf(set); len(templates) > 0 {
			if *noted == nil {
				*noted = map[string][]string{}
			}
			(*noted)[app] = templates
		}
	}
	if len(*noted) == 0 || !p.Unit.LeadsMain || p.Live.Cluster(ctx) == nil {
		return nil
	}
	var (
		all   []kube.Claim
		notes error
	)
	for _, app := range slices.Sorted(maps.Keys(*noted)) {
		departed, err := p.hasDepartures(ctx, app)
		if departed && all == nil {
			all, err = client.Claims(ctx)
		}
		if departed && err == nil {
			notes = errors.Join(notes, p.sweepClaims(ctx, client, policy, app, claimsOf(app, (*noted)[app], all)))
			// The sweep may have ended the last record.
			departed, err = p.hasDepartures(ctx, app)
		}
		if err != nil {
			return err
		}
		if _, present := p.Peers.Shared.Fleet.Apps[app]; !present && !departed {
			delete(*noted, app)
		}
	}
	return notes
}

func (p *Part) hasDepartures(ctx context.Context, app string) (bool, error) {
	departures, err := p.Live.Departures(ctx)
	return slices.ContainsFunc(slices.Collect(maps.Keys(departures)), func(node string) bool { return unit.IsPodOf(app, node) }), err
}
