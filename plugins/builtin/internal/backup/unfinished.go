package backup

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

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
	// Made has them by name.
	Made map[string]madeIndex `json:"made"`
}

type madeIndex struct {
	// Source is its name in the backup.
	Source string `json:"source"`
	// RepairUntil is zero once its shards have started. If it turns red after that, or
	// after this time, the cause is not the restore, and it may hold newer documents.
	RepairUntil time.Time `json:"repair-until,omitzero"`
}

const repairTime = 24 * time.Hour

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
	r.made = map[string]madeIndex{}
	if note.Backup != r.backup.Name {
		return nil
	}
	var indices map[string]struct {
		Settings struct {
			Created int64 `json:"index.creation_date,string"`
		} `json:"settings"`
	}
	if err := r.Cluster.Do(ctx, http.MethodGet, "/_all/_settings/index.creation_date?expand_wildcards=all&flat_settings=true", nil, &indices); err != nil {
		return fmt.Errorf("cannot read when the indices were made: %w", err)
	}
	for name, made := range note.Made {
		first := name
		if stream := lookUp(r.have.DataStreams, name); stream != nil && len(stream.Backing) > 0 {
			first = stream.Backing[0]
		}
		// A restored index keeps its date. If the run died before it began, somebody else may have taken the name.
		if index, exists := indices[first]; exists && index.Settings.Created <= r.backup.Ended {
			r.made[name] = made
		}
	}
	return nil
}

// noteMade is for before the restore of a plan, and with a zero time for after it.
func (r *restore) noteMade(ctx context.Context, plan restorePlan, renamed bool, repairUntil time.Time) error {
	noted := false
	for i, target := range plan.targets {
		if source := plan.sources[i]; renamed || r.idOf(source, target).Kind != object.Indices {
			r.made[target], r.covered, noted = madeIndex{source, repairUntil}, append(r.covered, target), true
		}
	}
	if !noted {
		return nil
	}
	return r.noteUnfinished(ctx)
}

func (r *restore) noteUnfinished(ctx context.Context) error {
	var text string
	if len(r.made) > 0 {
		text = string(stored.Encode(unfinished{Backup: r.backup.Name, Made: r.made}))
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
		if made := r.made[target]; made.Source == sources[i] {
			r.covered = append(r.covered, target)
			red, err := r.red(ctx, []string{target})
			if err != nil {
				return plan, err
			}
			stream := lookUp(r.have.DataStreams, target)
			writable, partly := false, red[target] > 0
			if stream != nil && len(stream.Backing) > 0 {
				started, isRed := red[stream.Backing[len(stream.Backing)-1]]
				writable, partly = !isRed || started > 0, started > 0
			}
			broken := slices.Sorted(maps.Keys(red))
			switch {
			case len(red) == 0:
				r.outcome.skipped[r.idOf(made.Source, target)] = "restored by the last run"
				continue
			case r.Cluster.Now().After(made.RepairUntil), partly, writable && made.Source != target:
				return plan, fmt.Errorf("%q is red, and may hold newer documents than the backup: delete it, or leave it out", target)
			case writable:
				// Its older indices take no writes, and can be replaced like any other.
				plan.sources, plan.targets = append(plan.sources, broken...), append(plan.targets, broken...)
				plan.replaced, plan.toClose = append(plan.replaced, broken...), append(plan.toClose, broken...)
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
