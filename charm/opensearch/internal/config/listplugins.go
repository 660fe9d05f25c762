package config

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"opensearch-charm/charm/opensearch/internal/unit"
	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/node"
	"opensearch-charm/plugins"
)

// listPlugins is the list-plugins action.
func (p *Part) listPlugins(ctx context.Context) (map[string]string, error) {
	if err := p.sources.readMain(ctx); err != nil {
		return nil, err
	}
	_, faults := p.sources.wantedSources(ctx)
	rows := [][]string{{"PLUGIN", "STATE", "ORIGIN", "PENDING"}}
	for _, source := range p.sources.resolution.Sources {
		if source.Plugin != nil {
			rows = append(rows, []string{source.Name, string(source.State), source.Origin, cmp.Or(p.pending(source, faults[source.Name]), "-")})
		}
	}
	results := map[string]string{"plugins": unit.Table(rows)}
	notes := slices.Clone(p.sources.resolution.Warnings)
	for _, problem := range p.sources.resolution.Problems {
		notes = append(notes, problem.Message)
	}
	for _, name := range slices.Sorted(maps.Keys(faults)) {
		if _, listed := p.sources.source(name); !listed {
			notes = append(notes, name+": "+faults[name].Error())
		}
	}
	if len(notes) > 0 {
		results["warnings"] = strings.Join(notes, "\n")
	}
	return results, nil
}

// pending says what stands between a plugin and being in force on this unit.
func (p *Part) pending(source plugins.Source, fault error) string {
	asked, accepted := sourceOf(source.Diff), p.Peers.Shared.Accepted
	_, unjudged := accepted.Pending[source.Name]
	switch {
	case fault != nil:
		return fault.Error()
	case source.Err != nil:
		return source.Err.Error()
	case source.State == plugins.Unavailable:
		return source.Reason
	case accepted.Refused[source.Name].Digest == asked.Digest():
		return "refused: " + accepted.Refused[source.Name].Reason
	case !p.Node.Process.Up():
		return "the node's start"
	case unjudged || accepted.Source(source.Name).Digest() != asked.Digest():
		return "the leader's verdict"
	case p.awaitsRestart(source):
		return "a restart"
	}
	if behind := p.sources.behind(source.Name); len(behind) > 0 {
		return "a reload on " + cluster.Some(unit.NodeNames(behind))
	}
	return ""
}

func (p *Part) awaitsRestart(source plugins.Source) bool {
	running, accepted := p.Node.Process.Run.Boot, p.Peers.Shared.Accepted
	wanted := p.Files.Staged
	wanted.Inputs = p.Peers.Shared.Inputs()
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
