package backup

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/opensearch-project/opensearch-go/v4"
	"github.com/opensearch-project/opensearch-go/v4/opensearchapi"
	"github.com/opensearch-project/opensearch-go/v4/opensearchutil"

	"opensearch-charm/internal/api"
	"opensearch-charm/plugins"
)

const (
	// hookTimeout limits a call to the store in a hook, and actionTimeout
	// one in an action.
	hookTimeout   = 15 * time.Second
	actionTimeout = 2 * time.Minute

	viewSuffix = "-juju-view"
)

// errBusy is OpenSearch's refusal of a change while other work goes on.
var errBusy = errors.New("a backup, restore or deletion is in progress")

// definition is a repository as it is registered.
type definition struct {
	Type     string            `json:"type"`
	Settings map[string]string `json:"settings"`
}

func (d definition) equal(other definition) bool {
	return d.Type == other.Type && maps.Equal(d.Settings, other.Settings)
}

// repository is a store as the cluster sees it. The store is registered twice.
// The main registration does the work, and is writable only while this cluster
// owns the path. The view is always read-only: OpenSearch caches the contents
// of a writable repository, so only the view sees what another cluster wrote.
// The view is registered first and removed last, and so also marks the main
// registration as ours.
type repository struct {
	cluster    plugins.Cluster
	api        *api.Client
	store      *Store
	timeout    time.Duration
	main, view string
	registered map[string]definition
}

// openRepository reads the registrations, which costs no call to the store.
func openRepository(ctx context.Context, cluster plugins.Cluster, store *Store, timeout time.Duration) (*repository, error) {
	r := &repository{cluster: cluster, api: api.Through(cluster), store: store, timeout: timeout}
	if store != nil {
		r.main = store.Type + "-repository"
		r.view = r.main + viewSuffix
	}
	// The settings of other people's repositories may be nested.
	var answer map[string]struct {
		Type     string         `json:"type"`
		Settings map[string]any `json:"settings"`
	}
	if err := r.api.Send(ctx, http.MethodGet, opensearchapi.SnapshotRepositoryGetReq{}, &answer); err != nil {
		return nil, fmt.Errorf("cannot list the snapshot repositories: %w", err)
	}
	r.registered = make(map[string]definition, len(answer))
	for name, found := range answer {
		settings := make(map[string]string, len(found.Settings))
		for key, value := range found.Settings {
			settings[key] = fmt.Sprint(value)
		}
		r.registered[name] = definition{Type: found.Type, Settings: settings}
	}
	return r, nil
}

func (r *repository) mainDefinition(writable bool) definition {
	settings := maps.Clone(r.store.Settings)
	if !writable {
		settings["readonly"] = "true"
	}
	return definition{Type: r.store.Type, Settings: settings}
}

func (r *repository) viewDefinition() definition {
	view := r.mainDefinition(false)
	maps.Copy(view.Settings, r.store.FailFast)
	// It only reads, so the options are nothing to it.
	r.keepTuning(view.Settings, r.view)
	return view
}

func (r *repository) writable() bool {
	return r.registered[r.main].equal(r.mainDefinition(true))
}

// current reports whether both registrations are of the wanted store.
func (r *repository) current() bool {
	return r.registered[r.view].equal(r.viewDefinition()) && (r.writable() || r.registered[r.main].equal(r.mainDefinition(false)))
}

// register replaces a registration that differs. Removing it first makes
// OpenSearch forget the generation that it knew.
func (r *repository) register(ctx context.Context, name string, wanted definition) error {
	if r.registered[name].equal(wanted) {
		return nil
	}
	if err := r.unregister(ctx, name); err != nil {
		return err
	}
	request := opensearchapi.SnapshotRepositoryCreateReq{
		Repo: name, Body: opensearchutil.NewJSONReader(wanted), Params: opensearchapi.SnapshotRepositoryCreateParams{Verify: new(false)},
	}
	if err := r.send(ctx, http.MethodPut, request, nil); err != nil {
		return err
	}
	r.registered[name] = wanted
	return nil
}

// unregister touches nothing in the store.
func (r *repository) unregister(ctx context.Context, name string) error {
	if _, ok := r.registered[name]; !ok {
		return nil
	}
	_, err := r.api.Snapshot.Repository.Delete(ctx, opensearchapi.SnapshotRepositoryDeleteReq{Repos: []string{name}})
	switch {
	case busy(err):
		return errBusy
	case err != nil && !api.HasStatus(err, http.StatusNotFound):
		return fmt.Errorf("cannot unregister repository %q: %w", name, err)
	}
	delete(r.registered, name)
	return nil
}

// unregisterOthers removes our registrations of any store but the wanted one.
func (r *repository) unregisterOthers(ctx context.Context) error {
	for view := range r.registered {
		if main, ours := strings.CutSuffix(view, viewSuffix); ours && view != r.view {
			if err := r.unregister(ctx, main); err != nil {
				return err
			}
			if err := r.unregister(ctx, view); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *repository) list(ctx context.Context, name string) ([]snapshot, error) {
	var answer struct {
		Snapshots []snapshot `json:"snapshots"`
	}
	request := opensearchapi.SnapshotGetReq{Repo: name, Snapshots: []string{"_all"}, Params: opensearchapi.SnapshotGetParams{Verbose: new(false)}}
	err := r.send(ctx, http.MethodGet, request, &answer)
	return answer.Snapshots, err
}

// describe returns the full account of a snapshot. One that could not be
// recorded in the store leaves no trace, and is reported as failed.
func (r *repository) describe(ctx context.Context, name string) (snapshot, error) {
	var answer struct {
		Snapshots []snapshot `json:"snapshots"`
	}
	err := r.send(ctx, http.MethodGet, opensearchapi.SnapshotGetReq{Repo: r.main, Snapshots: []string{name}}, &answer)
	if api.HasStatus(err, http.StatusNotFound) || err == nil && len(answer.Snapshots) == 0 {
		return snapshot{Name: name, State: "FAILED", Reason: "it ended without a record in the store"}, nil
	}
	if err != nil {
		return snapshot{}, err
	}
	return answer.Snapshots[0], nil
}

// running returns nil for a snapshot that is over. It makes no call to the store.
func (r *repository) running(ctx context.Context, name string) (*progress, error) {
	var answer struct {
		Snapshots []progress `json:"snapshots"`
	}
	params := opensearchapi.SnapshotStatusParams{FilterPath: []string{"snapshots.snapshot", "snapshots.shards_stats", "snapshots.stats"}}
	if err := r.api.Send(ctx, http.MethodGet, opensearchapi.SnapshotStatusReq{Repo: r.main, Params: params}, &answer); err != nil {
		return nil, fmt.Errorf("cannot list the running backups: %w", err)
	}
	for _, found := range answer.Snapshots {
		if found.Name == name {
			return &found, nil
		}
	}
	return nil, nil
}

// remove deletes snapshots. OpenSearch answers only when their files are gone,
// and goes on if we hang up, so done is false rather than the wait long.
func (r *repository) remove(ctx context.Context, names ...string) (done bool, err error) {
	const timeout = 5 * time.Second
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	_, err = r.api.Snapshot.Delete(ctx, opensearchapi.SnapshotDeleteReq{Repo: r.main, Snapshots: names})
	if errors.Is(err, context.DeadlineExceeded) {
		return false, nil
	}
	return err == nil, r.explain(err)
}

// send makes a call that may reach the store.
func (r *repository) send(ctx context.Context, method string, request opensearch.Request, result any) error {
	ctx, cancel := context.WithTimeout(ctx, max(r.timeout, r.store.Patience))
	defer cancel()
	return r.explain(r.api.Send(ctx, method, request, result))
}

// refusal is an answer that no driver knows, told by its deepest cause.
type refusal struct {
	message string
	answer  *api.Error
}

func (r *refusal) Error() string { return r.message }
func (r *refusal) Unwrap() error { return r.answer }

// explain turns an error into errBusy, a *FaultError or a *refusal where it can.
func (r *repository) explain(err error) error {
	if busy(err) {
		return errBusy
	}
	answer, answered := errors.AsType[*api.Error](err)
	if !answered && !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	if fault := r.store.Diagnose(answer); fault != nil {
		if fault.Quote != "" {
			fault.Message += fmt.Sprintf("; the store says: %.300s", strings.Join(strings.Fields(r.redact(fault.Quote)), " "))
		}
		return fault
	}
	if !answered {
		return err
	}
	chain := answer.Chain()
	return &refusal{message: r.redact(chain[len(chain)-1].Reason), answer: answer}
}

// redact hides the keys, which some stores quote in their errors.
func (r *repository) redact(text string) string {
	for _, secret := range r.store.Secrets {
		text = strings.ReplaceAll(text, string(secret), "***")
	}
	return text
}

func busy(err error) bool {
	answer, ok := errors.AsType[*api.Error](err)
	return ok && (answer.Type == "concurrent_snapshot_execution_exception" ||
		answer.Type == "snapshot_in_progress_exception" || strings.Contains(answer.Reason, "that is currently used"))
}

// batches splits names into lists that fit in a URL, of which OpenSearch reads only 4 KiB.
func batches(names []string) [][]string {
	const limit = 3000
	var all [][]string
	size := limit
	for _, name := range names {
		length := len(url.PathEscape(name + ","))
		if size += length; size > limit {
			all, size = append(all, nil), length
		}
		all[len(all)-1] = append(all[len(all)-1], name)
	}
	return all
}
