package configfile

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"

	"opensearch-charm/internal/api"
	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/object"
	"opensearch-charm/internal/setting"
	"opensearch-charm/internal/stored"
	"opensearch-charm/juju"
)

// Readers holds the analysis of each index and template that has any.
type Readers map[object.ID]Analysis

// ListReaders asks the cluster.
func ListReaders(ctx context.Context, client *api.Client) (Readers, error) {
	shown, err := object.FileReaders(ctx, object.Cluster{Client: client})
	if err != nil {
		return nil, fmt.Errorf("cannot learn what uses the files: %w", err)
	}
	readers := Readers{}
	for id, document := range shown {
		if analysis := AnalysisOf(document); len(analysis) > 0 {
			readers[id] = analysis
		}
	}
	return readers, nil
}

// Of lists those that read a file, indices first.
func (r Readers) Of(file string) []object.ID {
	var indices, templates []object.ID
	for _, id := range slices.SortedFunc(maps.Keys(r), object.CompareIDs) {
		if reads := r[id].Reads(file); reads && id.Kind == object.Indices {
			indices = append(indices, id)
		} else if reads {
			templates = append(templates, id)
		}
	}
	return append(indices, templates...)
}

const recordKey = cluster.RecordPrefix + "files"

// Record says what the indices have made of the files. It is a persistent setting.
type Record struct {
	// Deployment is the one whose digests these are. Each has its own key.
	Deployment string `json:"deployment,omitempty"`
	// Seen holds, by path, the digest that the indices have read or are named in Stale for.
	Seen  map[string]string `json:"seen,omitempty"`
	Stale map[string]Stale  `json:"stale,omitempty"`
}

// FormatVersion implements stored.Format.
func (Record) FormatVersion() int { return 1 }

// Stale is an index that still has a file's former content.
type Stale struct {
	// Started is when the last of its shards' copies had started by then, in the nodes'
	// milliseconds. One that starts later has read the file anew.
	Started int64 `json:"started"`
	// Restart says that reopening it does not do.
	Restart bool `json:"restart,omitempty"`
}

// Refresher puts changed files in force.
type Refresher struct {
	Client   *api.Client
	Settings cluster.SettingsAPI
	// Deployment tells this one from an earlier one on the same volumes.
	Deployment string
	// CanRefresh says that the nodes have the plugin that refreshes search analyzers.
	CanRefresh bool
	// Everywhere reports whether every running node has a file as it is now.
	Everywhere func(path string) bool
}

// Refresh takes the digests of the files by path. It returns the indices that are left stale.
func (r Refresher) Refresh(ctx context.Context, digests map[string]string) (map[string]Stale, error) {
	settings, err := r.Settings.Settings(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot read the cluster's settings: %w", err)
	}
	before := settings.Persistent[recordKey].String()
	last, err := stored.Decode[Record]([]byte(before))
	if err != nil {
		return nil, juju.Blocked("cannot read cluster setting %s: %v", recordKey, err)
	}
	if last.Deployment != r.Deployment {
		// Every node has started since, and read the files anew.
		last = Record{}
	}
	next := Record{Deployment: r.Deployment, Seen: maps.Clone(digests), Stale: map[string]Stale{}}
	maps.Copy(next.Stale, last.Stale)
	var changed []string
	for path, seen := range last.Seen {
		if digest, stays := digests[path]; stays && digest != seen && r.Everywhere(path) {
			changed = append(changed, path)
		} else if stays {
			next.Seen[path] = seen
		}
	}
	if len(changed)+len(next.Stale) > 0 {
		if err := r.update(ctx, changed, next.Stale); err != nil {
			return last.Stale, err
		}
	}
	change := api.Change{}
	if after := string(stored.Encode(next)); len(next.Seen) > 0 && after != before {
		change.Set(recordKey, setting.Text(after))
	} else if len(next.Seen) == 0 && before != "" {
		change[recordKey] = nil
	}
	return next.Stale, r.Settings.UpdateSettings(ctx, api.Update{Persistent: change})
}

func (r Refresher) update(ctx context.Context, changed []string, stale map[string]Stale) error {
	starts, err := r.starts(ctx)
	if err != nil {
		return err
	}
	maps.DeleteFunc(stale, func(index string, s Stale) bool {
		return len(starts[index]) == 0 || slices.Min(starts[index]) > s.Started
	})
	if len(changed) == 0 {
		return nil
	}
	readers, err := ListReaders(ctx, r.Client)
	if err != nil {
		return err
	}
	for _, id := range slices.SortedFunc(maps.Keys(readers), object.CompareIDs) {
		if id.Kind != object.Indices || len(starts[id.Name]) == 0 {
			continue
		}
		updateable, fixed, restart := 0, 0, stale[id.Name].Restart
		for _, path := range changed {
			are, areNot := readers[id].Updateable(path)
			updateable, fixed, restart = updateable+are, fixed+areNot, restart || areNot > 0 && IsDictionary(path)
		}
		refreshed := updateable == 0
		if updateable > 0 && r.CanRefresh {
			if refreshed, err = r.refresh(ctx, id.Name); err != nil {
				return err
			}
		}
		if !refreshed || fixed > 0 {
			stale[id.Name] = Stale{Started: slices.Max(starts[id.Name]), Restart: restart}
		}
	}
	return nil
}

// starts returns when each copy of a shard began to load, by open index.
func (r Refresher) starts(ctx context.Context) (map[string][]int64, error) {
	var indices map[string]struct {
		Shards []struct {
			Start int64 `json:"start_time_in_millis"`
		} `json:"shards"`
	}
	if err := r.Client.Do(ctx, http.MethodGet, "/_recovery?expand_wildcards=open,hidden&filter_path=*.shards.start_time_in_millis", nil, &indices); err != nil {
		return nil, fmt.Errorf("cannot learn when the shards started: %w", err)
	}
	starts := map[string][]int64{}
	for name, index := range indices {
		for _, shard := range index.Shards {
			starts[name] = append(starts[name], shard.Start)
		}
	}
	return starts, nil
}

// refresh reports whether every copy of an index has reloaded its search analyzers.
func (r Refresher) refresh(ctx context.Context, index string) (bool, error) {
	var answer struct {
		Shards struct{ Failed int } `json:"_shards"`
	}
	err := r.Client.Do(ctx, http.MethodPost, "/_plugins/_refresh_search_analyzers/"+url.PathEscape(index), nil, &answer)
	if refused, ok := errors.AsType[*api.Error](err); err != nil && (!ok || refused.Status > http.StatusInternalServerError || refused.Status == http.StatusTooManyRequests) {
		return false, fmt.Errorf("cannot refresh the analyzers of %s: %w", index, err)
	}
	return err == nil && answer.Shards.Failed == 0, nil
}
