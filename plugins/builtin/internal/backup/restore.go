package backup

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/opensearch-project/opensearch-go/v4/opensearchapi"
	"github.com/opensearch-project/opensearch-go/v4/opensearchutil"

	"opensearch-charm/juju"
)

// Restore brings back indices and data streams, and waits until their primary
// shards have started. It returns the backup's ID and the restored names.
func (s Service) Restore(ctx context.Context, request RestoreRequest) (id string, restored []string, err error) {
	repo, err := s.open(ctx)
	if err != nil {
		return "", nil, err
	}
	// This also drops what the cluster cached before another claimed the path.
	snapshots, err := repo.align(ctx)
	if err != nil {
		return "", nil, err
	}
	name, err := findBackup(snapshots, request.BackupID)
	if err != nil {
		return "", nil, err
	}
	id = backupID(name)
	plan, err := s.prepareRestore(ctx, repo, name, request)
	if err != nil {
		return "", nil, fmt.Errorf("cannot restore backup %s, and changed nothing: %w", id, err)
	}
	s.In.Juju.Progressf("restoring %d indices and data streams from backup %s, of which %d replace an index", len(plan.targets), id, len(plan.replaced))
	if err := s.beginRestore(ctx, repo, name, request, plan); err != nil {
		return "", nil, fmt.Errorf("cannot restore backup %s: %w", id, err)
	}
	if err := s.awaitRestore(ctx, name, plan.targets); err != nil {
		return "", nil, fmt.Errorf("cannot finish restoring backup %s: %w", id, err)
	}
	return id, plan.targets, nil
}

func (s Service) prepareRestore(ctx context.Context, repo *repository, name string, request RestoreRequest) (restorePlan, error) {
	backup, err := repo.describe(ctx, name)
	if err != nil {
		return restorePlan{}, err
	}
	if !backup.good() {
		return restorePlan{}, errors.New(repo.redact(backup.flaw()))
	}
	if err := s.reopenAbandoned(ctx); err != nil {
		return restorePlan{}, err
	}
	have, err := s.names(ctx)
	if err != nil {
		return restorePlan{}, err
	}
	plan, err := planRestore(request, backup, have)
	if err != nil {
		return plan, err
	}
	w, err := s.work(ctx)
	if err != nil {
		return plan, err
	}
	if len(w.Restores.Entries)+len(w.Deletions.Entries) > 0 || len(w.Backups.Entries) > 0 && len(plan.replaced) > 0 {
		return plan, fmt.Errorf("%w: try again when it has ended", errBusy)
	}
	return plan, s.checkShards(ctx, repo, name, plan.replaced)
}

func (s Service) names(ctx context.Context) (names, error) {
	var have names
	request := opensearchapi.IndicesResolveReq{Indices: []string{"*"}, Params: opensearchapi.IndicesResolveParams{ExpandWildcards: "all"}}
	if err := s.api().Send(ctx, http.MethodGet, request, &have); err != nil {
		return names{}, fmt.Errorf("cannot list the indices: %w", err)
	}
	return have, nil
}

// checkShards refuses to replace an index that has another number of shards.
// Counting them also reads each shard's record in the store.
func (s Service) checkShards(ctx context.Context, repo *repository, name string, replaced []string) error {
	if len(replaced) == 0 {
		return nil
	}
	var status struct {
		Snapshots []struct {
			Indices map[string]progress `json:"indices"`
		} `json:"snapshots"`
	}
	params := opensearchapi.SnapshotStatusParams{FilterPath: []string{"snapshots.indices.*.shards_stats.total"}}
	if err := repo.send(ctx, http.MethodGet, opensearchapi.SnapshotStatusReq{Repo: repo.main, Snapshots: []string{name}, Params: params}, &status); err != nil {
		return err
	}
	have, err := s.api().Cat.Indices(ctx, &opensearchapi.CatIndicesReq{Params: opensearchapi.CatIndicesParams{H: []string{"index", "pri"}, ExpandWildcards: "all"}})
	if err != nil {
		return fmt.Errorf("cannot count the shards of the indices: %w", err)
	}
	for _, backup := range status.Snapshots {
		for _, row := range have.Indices {
			if then := backup.Indices[row.Index].Shards.Total; slices.Contains(replaced, row.Index) && row.Primary != nil && then != *row.Primary {
				return fmt.Errorf("index %q has %d shards and its backup has %d: delete the index, or restore with a rename", row.Index, *row.Primary, then)
			}
		}
	}
	return nil
}

// beginRestore closes the indices to replace and hands over to OpenSearch,
// which opens them as it accepts the restore.
func (s Service) beginRestore(ctx context.Context, repo *repository, name string, request RestoreRequest, plan restorePlan) error {
	body := map[string]any{"indices": plan.sources, "include_global_state": false, "include_aliases": request.Aliases, "partial": false}
	if request.RenamePattern != "" {
		// An alias would otherwise point to both the index and its copy.
		body["include_aliases"] = false
		body["rename_pattern"], body["rename_replacement"] = request.RenamePattern, request.RenameReplacement
	}
	begin := func() error {
		return repo.send(ctx, http.MethodPost, opensearchapi.SnapshotRestoreReq{Repo: repo.main, Snapshot: name, Body: opensearchutil.NewJSONReader(body)}, nil)
	}
	if len(plan.toClose) == 0 {
		return begin()
	}
	err := s.closeIndices(ctx, plan.toClose)
	if err == nil {
		err = begin()
	}
	if err != nil {
		if left := s.reopen(context.WithoutCancel(ctx), plan.toClose); left != nil {
			return fmt.Errorf("%w; the leader will reopen the indices (%w)", err, left)
		}
		return err
	}
	if err := s.setNote(ctx, closedNote, ""); err != nil {
		s.In.Juju.Logf(juju.Warning, "leaving it to the leader: %v", err)
	}
	return nil
}

func (s Service) awaitRestore(ctx context.Context, name string, targets []string) error {
	err := s.await(ctx, func() (string, error) {
		w, err := s.work(ctx)
		for _, restore := range w.Restores.Entries {
			if restore.Snapshot != name {
				continue
			}
			done := 0
			for _, shard := range restore.Shards {
				if shard.State == stateSuccess {
					done++
				}
			}
			return fmt.Sprintf("restored %d of %d shards", done, len(restore.Shards)), nil
		}
		return "", err
	})
	if err != nil {
		return err
	}
	// OpenSearch forgets a restore as it ends. One that failed leaves its
	// primary shards unassigned.
	var red []string
	for _, names := range batches(targets) {
		var health struct {
			Indices map[string]struct {
				Status string `json:"status"`
			} `json:"indices"`
		}
		request := opensearchapi.ClusterHealthReq{Indices: names, Params: opensearchapi.ClusterHealthParams{Level: "indices", Timeout: 5 * time.Second}}
		if err := s.api().Send(ctx, http.MethodGet, request, &health); err != nil {
			return fmt.Errorf("cannot read the health of the restored indices: %w", err)
		}
		for index, found := range health.Indices {
			if found.Status == "red" {
				red = append(red, index)
			}
		}
	}
	if len(red) > 0 {
		slices.Sort(red)
		return fmt.Errorf("shards of %.500s did not start: _cluster/allocation/explain says why; put that right and restore again", strings.Join(red, ", "))
	}
	return nil
}
