package backup

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/opensearch-project/opensearch-go/v4/opensearchapi"
	"github.com/opensearch-project/opensearch-go/v4/opensearchutil"

	"opensearch-charm/internal/object"
	"opensearch-charm/juju"
)

func (s Service) names(ctx context.Context) (names, error) {
	var have names
	request := opensearchapi.IndicesResolveReq{Indices: []string{"*"}, Params: opensearchapi.IndicesResolveParams{ExpandWildcards: "all"}}
	if err := s.api().Send(ctx, http.MethodGet, request, &have); err != nil {
		return names{}, fmt.Errorf("cannot list the indices: %w", err)
	}
	return have, nil
}

// planIndices plans the data and the saved objects of Dashboards.
func (r *restore) planIndices(ctx context.Context) (err error) {
	if r.have, err = r.names(ctx); err != nil {
		return err
	}
	if err := r.recallUnfinished(ctx); err != nil {
		return err
	}
	rename, err := renamer(r.request.RenamePattern, r.request.RenameReplacement)
	if err != nil {
		return err
	}
	before := r.have.without(func(name string) bool {
		made, noted := r.made[name]
		if savedObjectsIndex.MatchString(name) {
			// One that was restored whole is merged with, like any other.
			return noted && r.Cluster.Now().Before(made.RepairUntil)
		}
		return noted && rename(made.Source) == name
	})
	if r.includes(partData) {
		if r.data, err = planRestore(r.request, r.backup, before); err != nil {
			return err
		}
		r.outcome.indices = r.data.targets
	}
	if r.includes(partDashboards) {
		r.dashboards, r.merged = planDashboards(r.backup, before)
	}
	for _, plan := range []*restorePlan{&r.data, &r.dashboards} {
		if *plan, err = r.resume(ctx, *plan); err != nil {
			return err
		}
		for i, target := range plan.targets {
			list := &r.outcome.created
			if slices.Contains(plan.replaced, target) || slices.Contains(plan.toDelete, target) {
				list = &r.outcome.replaced
			}
			*list = append(*list, r.idOf(plan.sources[i], target))
		}
	}
	for _, t := range r.merged {
		r.outcome.replaced = append(r.outcome.replaced, object.ID{Kind: partDashboards, Name: t.target})
	}
	return nil
}

// checkShards refuses to replace an index that has another number of shards.
func (r *restore) checkShards(ctx context.Context) (err error) {
	if len(r.data.sources)+len(r.dashboards.sources) == 0 {
		return nil
	}
	// With nothing to replace, the sizes serve only to show progress.
	if r.sizes, err = r.repo.measure(ctx, r.backup.Name); len(r.data.replaced) == 0 {
		return nil
	} else if err != nil {
		return err
	}
	have, err := r.api().Cat.Indices(ctx, &opensearchapi.CatIndicesReq{Params: opensearchapi.CatIndicesParams{H: []string{"index", "pri"}, ExpandWildcards: "all"}})
	if err != nil {
		return fmt.Errorf("cannot count the shards of the indices: %w", err)
	}
	var mistakes []error
	for _, row := range have.Indices {
		if then := r.sizes.Indices[row.Index].Shards.Total; slices.Contains(r.data.replaced, row.Index) && row.Primary != nil && then != *row.Primary {
			mistakes = append(mistakes, fmt.Errorf("index %q has %d shards and its backup has %d: delete the index, or restore with a rename", row.Index, *row.Primary, then))
		}
	}
	return errors.Join(mistakes...)
}

// restoreBody is what the restore API takes.
type restoreBody struct {
	Indices           []string          `json:"indices"`
	GlobalState       bool              `json:"include_global_state"`
	Aliases           bool              `json:"include_aliases"`
	RenamePattern     string            `json:"rename_pattern,omitempty"`
	RenameReplacement string            `json:"rename_replacement,omitempty"`
	AliasPattern      string            `json:"rename_alias_pattern,omitempty"`
	AliasReplacement  string            `json:"rename_alias_replacement,omitempty"`
	Settings          map[string]string `json:"index_settings,omitempty"`
}

func (r *restore) send(ctx context.Context, body restoreBody) error {
	return r.repo.send(ctx, http.MethodPost, opensearchapi.SnapshotRestoreReq{Repo: r.repo.main, Snapshot: r.backup.Name, Body: opensearchutil.NewJSONReader(body)}, nil)
}

func (r *restore) restoreIndices(ctx context.Context) error {
	if len(r.data.targets) > 0 {
		r.In.Juju.Progressf("restoring %d indices and data streams from backup %s, of which %d replace an index", len(r.data.targets), r.outcome.id, len(r.data.replaced))
		// With a rename, an alias would point to both the index and its copy.
		body := restoreBody{Aliases: r.request.Aliases && r.request.RenamePattern == "", RenamePattern: r.request.RenamePattern, RenameReplacement: r.request.RenameReplacement}
		if err := r.carryOut(ctx, r.data, body); err != nil {
			return err
		}
	}
	if r.includes(partDashboards) {
		r.In.Juju.Progressf("restoring the saved objects of Dashboards")
	}
	if len(r.dashboards.targets) > 0 {
		if err := r.carryOut(ctx, r.dashboards, restoreBody{Aliases: true}); err != nil {
			return err
		}
	}
	return r.mergeDashboards(ctx)
}

func (r *restore) carryOut(ctx context.Context, plan restorePlan, body restoreBody) error {
	for _, name := range plan.toDelete {
		if err := r.deleteBroken(ctx, name); err != nil {
			return err
		}
	}
	renamed := body.RenamePattern != ""
	if err := r.noteMade(ctx, plan, renamed, r.Cluster.Now().Add(repairTime).UTC()); err != nil {
		return err
	}
	body.Indices = plan.sources
	if err := r.begin(ctx, plan.toClose, body); err != nil {
		return err
	}
	m := &meter{total: r.sizes.of(plan.sources)}
	if err := r.awaitShards(ctx, plan.targets, m); err != nil {
		return err
	}
	if m.done = m.total; m.total > 0 {
		r.In.Juju.Progressf("%s", m)
	}
	return r.noteMade(ctx, plan, renamed, time.Time{})
}

func (r *restore) deleteBroken(ctx context.Context, name string) error {
	if lookUp(r.have.DataStreams, name) == nil {
		return r.deleteIndex(ctx, name)
	}
	if _, err := r.api().DataStream.Delete(ctx, opensearchapi.DataStreamDeleteReq{DataStream: name}); err != nil {
		return fmt.Errorf("cannot delete data stream %s, which the last run left red: %w", name, err)
	}
	return nil
}

// begin closes the indices to replace and hands over to OpenSearch, which opens
// them as it accepts the restore.
func (r *restore) begin(ctx context.Context, toClose []string, body restoreBody) error {
	if len(toClose) == 0 {
		return r.send(ctx, body)
	}
	err := r.closeIndices(ctx, toClose)
	if err == nil {
		err = r.send(ctx, body)
	}
	if err != nil {
		if left := r.reopen(context.WithoutCancel(ctx), toClose); left != nil {
			return fmt.Errorf("%w; the leader will reopen the indices (%w)", err, left)
		}
		return err
	}
	if err := r.setNote(ctx, closedNote, ""); err != nil {
		r.In.Juju.Logf(juju.Warning, "leaving it to the leader: %v", err)
	}
	return nil
}

// awaitCopying returns once OpenSearch restores nothing from the backup. With no meter it counts no bytes.
func (r *restore) awaitCopying(ctx context.Context, m *meter) error {
	return r.await(ctx, func() (string, error) {
		w, err := r.work(ctx)
		for _, entry := range w.Restores.Entries {
			if entry.Snapshot != r.backup.Name {
				continue
			}
			if m == nil {
				return "reading the backup", nil
			}
			// A count that fails is no reason to stop waiting.
			_ = r.count(ctx, m, entry.Indices)
			return m.String(), nil
		}
		return "", err
	})
}

func (r *restore) awaitShards(ctx context.Context, targets []string, m *meter) error {
	if err := r.awaitCopying(ctx, m); err != nil {
		return err
	}
	// OpenSearch forgets a restore as it ends. One that failed leaves its
	// primary shards unassigned.
	red, err := r.red(ctx, targets)
	if len(red) > 0 {
		return fmt.Errorf("shards of %.500s did not start: _cluster/allocation/explain says why; put that right and restore again", strings.Join(slices.Sorted(maps.Keys(red)), ", "))
	}
	return err
}

// red finds those of the indices, and of the data streams' indices, that lack a primary
// shard. It says how many each has.
func (s Service) red(ctx context.Context, targets []string) (map[string]int, error) {
	red := map[string]int{}
	for _, names := range batches(targets) {
		var health struct {
			Indices map[string]struct {
				Status    string `json:"status"`
				Primaries int    `json:"active_primary_shards"`
			} `json:"indices"`
		}
		request := opensearchapi.ClusterHealthReq{Indices: names, Params: opensearchapi.ClusterHealthParams{Level: "indices", Timeout: 5 * time.Second}}
		if err := s.api().Send(ctx, http.MethodGet, request, &health); err != nil {
			return nil, fmt.Errorf("cannot read the health of the restored indices: %w", err)
		}
		for index, found := range health.Indices {
			if found.Status == "red" {
				red[index] = found.Primaries
			}
		}
	}
	return red, nil
}
