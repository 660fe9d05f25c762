package opensearch

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/node"
	"opensearch-charm/plugins"
)

// listPlugins is the list-plugins action.
func (o *operator) listPlugins(ctx context.Context) (map[string]string, error) {
	if err := o.observe(ctx); err != nil {
		return nil, fmt.Errorf("the unit is not ready: %w", err)
	}
	if err := o.requireMain(); err != nil {
		return nil, err
	}
	_, faults := o.wantedSources(ctx)
	rows := [][]string{{"PLUGIN", "STATE", "ORIGIN", "PENDING"}}
	for _, source := range o.resolution.Sources {
		if source.Plugin != nil {
			rows = append(rows, []string{source.Name, string(source.State), source.Origin, cmp.Or(o.pending(source, faults[source.Name]), "-")})
		}
	}
	results := map[string]string{"plugins": table(rows)}
	notes := slices.Clone(o.resolution.Warnings)
	for _, problem := range o.resolution.Problems {
		notes = append(notes, problem.Message)
	}
	for _, name := range slices.Sorted(maps.Keys(faults)) {
		if _, listed := o.source(name); !listed {
			notes = append(notes, name+": "+faults[name].Error())
		}
	}
	if len(notes) > 0 {
		results["warnings"] = strings.Join(notes, "\n")
	}
	return results, nil
}

// pending says what stands between a plugin and being in force on this unit.
func (o *operator) pending(source plugins.Source, fault error) string {
	wish, accepted := sourceOf(source.Diff), o.shared.Accepted
	_, unjudged := accepted.Pending[source.Name]
	switch {
	case fault != nil:
		return fault.Error()
	case source.Err != nil:
		return source.Err.Error()
	case source.State == plugins.Unavailable:
		return source.Reason
	case accepted.Refused[source.Name].Digest == wish.Digest():
		return "refused: " + accepted.Refused[source.Name].Reason
	case !o.process.up():
		return "the node's start"
	case unjudged || accepted.Source(source.Name).Digest() != wish.Digest():
		return "the leader's verdict"
	case o.awaitsRestart(source):
		return "a restart"
	}
	if behind := o.behind(source.Name); len(behind) > 0 {
		return "a reload on " + cluster.Some(nodeNames(behind))
	}
	return ""
}

func (o *operator) awaitsRestart(source plugins.Source) bool {
	running, accepted := o.process.run.Boot, o.shared.Accepted
	wanted := o.staged
	wanted.Inputs = o.shared.Inputs()
	for _, reason := range node.RestartReasons(running, wanted, accepted.Verdicts, accepted.Covered) {
		// The diff names the keys that it deletes too.
		if _, its := source.Diff.Settings[reason]; its {
			return true
		}
	}
	needed := source.Plugin.Info().Needs
	return running.Inputs.Install[needed] != wanted.Inputs.Install[needed] ||
		slices.Contains(running.Inputs.Unload, needed) != slices.Contains(wanted.Inputs.Unload, needed) ||
		!maps.Equal(running.Secrets.Of(source.Name).Static(), wanted.Secrets.Of(source.Name).Static())
}
