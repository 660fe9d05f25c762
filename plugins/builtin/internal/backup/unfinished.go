package backup

import (
	"context"
	"maps"
	"slices"

	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/object"
	"opensearch-charm/internal/stored"
	"opensearch-charm/juju"
)

const unfinishedNote = cluster.RecordPrefix + "backup.unfinished"

// unfinished lists what a restore that has not ended well was to make, and the next
// run could not replace: data streams, renamed indices and those of Dashboards.
type unfinished struct {
	Backup string `json:"backup"`
	// Sources has, by each one's name, that in the backup.
	Sources map[string]string `json:"sources"`
}

// FormatVersion implements stored.Format.
func (unfinished) FormatVersion() int { return 1 }

// recallUnfinished reads what an earlier run on this backup has made, and is still there.
func (r *restore) recallUnfinished(ctx context.Context) error {
	text, err := r.Cluster.Persistent(ctx, unfinishedNote)
	if err != nil {
		return err
	}
	note, err := stored.Decode[unfinished]([]byte(text))
	if err != nil {
		return juju.Blocked("cannot read the setting %s: %v", unfinishedNote, err)
	}
	r.made = map[string]string{}
	if note.Backup == r.backup.Name {
		maps.Copy(r.made, note.Sources)
	}
	maps.DeleteFunc(r.made, func(name, _ string) bool {
		return lookUp(r.have.Indices, name) == nil && lookUp(r.have.DataStreams, name) == nil
	})
	return nil
}

func (r *restore) noteUnfinished(ctx context.Context) error {
	var text string
	if len(r.made) > 0 {
		text = string(stored.Encode(unfinished{Backup: r.backup.Name, Sources: r.made}))
	}
	if noted, err := r.Cluster.Persistent(ctx, unfinishedNote); err != nil || noted == text {
		return err
	}
	return r.setNote(ctx, unfinishedNote, text)
}

// without returns the names as they were before some indices and data streams were made.
func (n names) without(made func(name string) bool) names {
	var aliases []string
	for _, index := range n.Indices {
		if made(index.Name) {
			aliases = append(aliases, index.Aliases...)
		}
	}
	drop := func(list []named) []named {
		return slices.DeleteFunc(slices.Clone(list), func(n named) bool { return made(n.Name) || slices.Contains(aliases, n.Name) })
	}
	return names{Indices: drop(n.Indices), Aliases: drop(n.Aliases), DataStreams: drop(n.DataStreams)}
}

// resume takes out of a plan what an earlier run has restored whole, which may have been written to since.
func (r *restore) resume(ctx context.Context, plan restorePlan) (restorePlan, error) {
	sources, targets := plan.sources, plan.targets
	plan.sources, plan.targets = nil, nil
	for i, target := range targets {
		if r.made[target] == sources[i] {
			red, err := r.red(ctx, []string{target})
			if err != nil {
				return plan, err
			}
			if r.covered = append(r.covered, target); len(red) == 0 {
				r.outcome.skipped[r.idOf(sources[i], target)] = "restored by the last run"
				continue
			}
			plan.toDelete = append(plan.toDelete, target)
		}
		plan.sources, plan.targets = append(plan.sources, sources[i]), append(plan.targets, target)
	}
	return plan, nil
}

const kindDataStreams = "data_streams"

func (r *restore) idOf(source, target string) object.ID {
	switch {
	case slices.Contains(r.backup.DataStreams, source):
		return object.ID{Kind: kindDataStreams, Name: target}
	case savedObjectsIndex.MatchString(source):
		return object.ID{Kind: partDashboards, Name: target}
	}
	return object.ID{Kind: object.Indices, Name: target}
}
