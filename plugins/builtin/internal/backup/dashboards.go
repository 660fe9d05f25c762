package backup

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"

	"opensearch-charm/internal/object"
)

// OpenSearch Dashboards keeps a tenant's saved objects behind an alias, .kibana or
// .kibana_<hash>_<tenant>. The index has that name and a number, which each migration raises.
var savedObjectsIndex = regexp.MustCompile(`^(\.(?:kibana|opensearch_dashboards)(?:_-?\d+_[a-z0-9]*|.*?))(?:_(\d+))?$`)

// savedObjects returns, by the name of its alias, the index that each tenant used last.
func savedObjects(indices []string) map[string]string {
	latest, numbers := map[string]string{}, map[string]int{}
	for _, index := range indices {
		match := savedObjectsIndex.FindStringSubmatch(index)
		if match == nil {
			continue
		}
		if number, _ := strconv.Atoi(match[2]); number >= numbers[match[1]] {
			latest[match[1]], numbers[match[1]] = index, number
		}
	}
	return latest
}

// planDashboards restores the index of a tenant that has none here. The others get the
// backup's saved objects beside their own: merged says, by index of the backup, where.
func planDashboards(backup snapshot, have names) (plan restorePlan, merged map[string]string) {
	merged = map[string]string{}
	latest := savedObjects(backup.Indices)
	for _, alias := range slices.Sorted(maps.Keys(latest)) {
		switch index := latest[alias]; {
		case lookUp(have.Aliases, alias) != nil || lookUp(have.Indices, alias) != nil:
			merged[index] = alias
		case lookUp(have.Indices, index) != nil:
			merged[index] = index
		default:
			plan.sources, plan.targets = append(plan.sources, index), append(plan.targets, index)
		}
	}
	return plan, merged
}

func (r *restore) mergeDashboards(ctx context.Context) error {
	if len(r.merged) == 0 {
		return nil
	}
	indices := slices.Sorted(maps.Keys(r.merged))
	return r.withCopies(ctx, indices, func(ctx context.Context, prefix string) error {
		for _, index := range indices {
			body := map[string]map[string]string{"source": {"index": prefix + index}, "dest": {"index": r.merged[index], "pipeline": "_none"}}
			var answer struct {
				Failures []json.RawMessage `json:"failures"`
			}
			err := r.Cluster.Do(ctx, http.MethodPost, "/_reindex?refresh=true&filter_path=failures.id,failures.cause.reason,error", body, &answer)
			if err == nil && len(answer.Failures) > 0 {
				err = fmt.Errorf("%.300s", answer.Failures[0])
			}
			if reason, refused := object.Refusal(err); refused {
				r.refused[object.ID{Kind: partDashboards, Name: r.merged[index]}] = reason
			} else if err != nil {
				return fmt.Errorf("cannot add the saved objects to %s: %w", r.merged[index], err)
			}
		}
		return nil
	})
}
