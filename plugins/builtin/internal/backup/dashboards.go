package backup

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"

	"opensearch-charm/internal/object"
)

// OpenSearch Dashboards keeps a tenant's saved objects behind an alias, .kibana or
// .kibana_<hash>_<tenant>. The index has that name and a number, which each migration raises.
var savedObjectsIndex = regexp.MustCompile(`^(\.(?:kibana|opensearch_dashboards)(?:_-?\d+_[a-z0-9]*|.*?))(?:_(\d+))?$`)

// tenant is the saved objects under one alias.
type tenant struct {
	alias string
	// indices are the backup's, by their numbers, and target is where their objects go.
	indices []string
	target  string
}

func tenantsOf(indices []string) []tenant {
	byAlias := map[string][]string{}
	for _, index := range indices {
		if match := savedObjectsIndex.FindStringSubmatch(index); match != nil {
			byAlias[match[1]] = append(byAlias[match[1]], index)
		}
	}
	var tenants []tenant
	for _, alias := range slices.Sorted(maps.Keys(byAlias)) {
		slices.SortFunc(byAlias[alias], func(a, b string) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) })
		tenants = append(tenants, tenant{alias: alias, indices: byAlias[alias]})
	}
	return tenants
}

// planDashboards restores the indices of a tenant that has none here. The others are
// merged: they get the backup's saved objects beside their own.
func planDashboards(backup snapshot, have names) (plan restorePlan, merged []tenant) {
	for _, t := range tenantsOf(backup.Indices) {
		for _, name := range append(slices.Clone(t.indices), t.alias) {
			if lookUp(have.Aliases, name) != nil || lookUp(have.Indices, name) != nil {
				t.target = name
			}
		}
		if t.target == "" {
			plan.sources, plan.targets = append(plan.sources, t.indices...), append(plan.targets, t.indices...)
		} else {
			merged = append(merged, t)
		}
	}
	return plan, merged
}

func (r *restore) mergeDashboards(ctx context.Context) error {
	var indices []string
	for _, t := range r.merged {
		indices = append(indices, t.indices...)
	}
	if len(indices) == 0 {
		return nil
	}
	return r.withCopies(ctx, indices, func(ctx context.Context, prefix string) error {
		copies, err := r.names(ctx)
		if err != nil {
			return err
		}
		for _, t := range r.merged {
			// After a migration that failed, the alias is not on the last index.
			source := prefix + t.alias
			if lookUp(copies.Aliases, source) == nil {
				source = prefix + t.indices[len(t.indices)-1]
			}
			body := map[string]map[string]string{"source": {"index": source}, "dest": {"index": t.target, "pipeline": "_none"}}
			var answer struct {
				Failures []json.RawMessage `json:"failures"`
			}
			err := r.Cluster.Do(ctx, http.MethodPost, "/_reindex?refresh=true&filter_path=failures.id,failures.cause.reason,error", body, &answer)
			if err == nil && len(answer.Failures) > 0 {
				err = fmt.Errorf("%.300s", answer.Failures[0])
			}
			if reason, refused := object.Refusal(err); refused {
				r.refused[object.ID{Kind: partDashboards, Name: t.target}] = reason
			} else if err != nil {
				return fmt.Errorf("cannot add the saved objects to %s: %w", t.target, err)
			}
		}
		return nil
	})
}
