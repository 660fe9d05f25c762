package backup

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"opensearch-charm/internal/object"
)

// Outcome is what a restore has done, or with dry-run would do.
type Outcome struct {
	id     string
	dryRun bool
	// indices names the indices and data streams of the data.
	indices           []string
	created, replaced []object.ID
	skipped           map[object.ID]string
	unchanged         int
	// missing are the parts that the backup lacks, and unlisted those that a dry run cannot read.
	missing, unlisted []string
}

// Results returns those of the action. It leaves out a list that is empty.
func (o Outcome) Results() map[string]string {
	results := map[string]string{
		"created": joined(texts(o.created), maxListed), "replaced": joined(texts(o.replaced), maxListed),
		"skipped": withReasons(o.skipped), "missing": strings.Join(o.missing, ","),
	}
	if o.unchanged > 0 {
		results["unchanged"] = strconv.Itoa(o.unchanged)
	}
	var warnings []string
	if slices.Contains(o.missing, partSecurity) {
		warnings = append(warnings, "the backup has no users or roles, since an earlier release of the charm made it")
	}
	if len(o.unlisted) > 0 {
		warnings = append(warnings, "its "+strings.Join(o.unlisted, " and ")+" would be restored too, but are in its global state, which a dry run cannot read")
	}
	results["warnings"] = strings.Join(warnings, "; ")
	maps.DeleteFunc(results, func(_, value string) bool { return value == "" })
	if o.dryRun {
		results["backup-id"], results["status"] = o.id, "dry-run"
	} else {
		results["restored-backup-id"], results["status"] = o.id, "success"
	}
	const maxIndices = 100
	results["indices"] = joined(o.indices, maxIndices)
	return results
}

const maxListed = 2000

// joined keeps a list within a count, and within what a result can hold.
func joined(items []string, limit int) string {
	const maxBytes = 100 << 10
	size := 0
	for i, item := range items {
		if size += len(item) + 1; i == limit || size > maxBytes {
			return fmt.Sprintf("%s,and %d more", strings.Join(items[:i], ","), len(items)-i)
		}
	}
	return strings.Join(items, ",")
}

func texts(ids []object.ID) []string {
	all := make([]string, len(ids))
	for i, id := range ids {
		all[i] = id.String()
	}
	slices.Sort(all)
	return all
}

func withReasons(reasons map[object.ID]string) string {
	var all []string
	for _, id := range slices.SortedFunc(maps.Keys(reasons), object.CompareIDs) {
		all = append(all, fmt.Sprintf("%s (%.400s)", id, reasons[id]))
	}
	return joined(all, maxListed)
}
