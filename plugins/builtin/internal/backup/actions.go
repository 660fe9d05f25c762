package backup

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/opensearch-project/opensearch-go/v4/opensearchapi"

	"opensearch-charm/internal/api"
	"opensearch-charm/juju"
)

// open returns the repository for an action. Registering is left to the
// leader, which knows when every node has the keys.
func (s Service) open(ctx context.Context) (*repository, error) {
	if !s.In.Enabled {
		return nil, errors.New("backups are off: turn them on in the plugins option")
	}
	store, err := s.Drivers.Data(s.In)
	if err != nil {
		return nil, err
	}
	if store == nil {
		return nil, fmt.Errorf("there is no place for backups: %s", s.Drivers.integrate())
	}
	repo, err := openRepository(ctx, s.Cluster, store, actionTimeout)
	if err != nil {
		return nil, err
	}
	// New options wait for a running backup, which an action must still be able to list and abort.
	if repo.keepTuning(store.Settings, repo.main); repo.current() {
		return repo, nil
	}
	if repo.registered[repo.view].equal(repo.viewDefinition()) {
		if _, err := repo.list(ctx, repo.view); err != nil {
			return nil, err
		}
	}
	return nil, fmt.Errorf("%s is not registered yet: juju status says what it waits for", store.Location)
}

// openToWrite is open for the owner of the path. It lists the running backups too.
func (s Service) openToWrite(ctx context.Context) (*repository, []snapshot, error) {
	repo, err := s.open(ctx)
	if err == nil {
		_, err = repo.align(ctx)
	}
	if err != nil {
		return nil, nil, err
	}
	if !repo.writable() {
		return nil, nil, juju.Blocked("%s", repo.notOwner())
	}
	snapshots, err := repo.list(ctx, repo.main)
	return repo, snapshots, err
}

// Create makes a backup. Unless told to wait, it returns once that has begun.
func (s Service) Create(ctx context.Context, wait bool) (id, status string, err error) {
	repo, snapshots, err := s.openToWrite(ctx)
	if err != nil {
		return "", "", err
	}
	// Later backups share this one's files, so they would lack the encryption that it lacks.
	if wanted, _ := s.Drivers.Data(s.In); wanted != nil && s.Drivers.checkOptions(s.In) == nil && !maps.Equal(wanted.Settings, repo.store.Settings) {
		return "", "", errors.New("the new options of the backup plugin are not in force yet: juju status says what they wait for")
	}
	at := s.Cluster.Now()
	for holds(snapshots, manualName(at)) {
		at = at.Add(time.Second)
	}
	name := manualName(at)
	id = backupID(name)
	if err := s.start(ctx, repo, name); err != nil {
		return "", "", fmt.Errorf("cannot start a backup: %w", err)
	}
	if !wait {
		return id, strings.ToLower(stateInProgress), nil
	}
	s.In.Juju.Progressf("started backup %s in %s", id, repo.store.Location)
	err = s.await(ctx, func() (string, error) {
		running, err := repo.running(ctx, name)
		if running == nil {
			return "", err
		}
		return running.String(), nil
	})
	var ended snapshot
	if err == nil {
		ended, err = repo.describe(ctx, name)
	}
	if err != nil {
		return "", "", fmt.Errorf("cannot learn how backup %s ends, which list-backups will show: %w", id, err)
	}
	if !ended.good() {
		return "", "", fmt.Errorf("backup %s failed: %s", id, repo.redact(ended.flaw()))
	}
	brief, cancel := context.WithTimeout(ctx, hookTimeout)
	defer cancel()
	if sizes, err := repo.measure(brief, name); err == nil {
		s.In.Juju.Progressf("%s", sizes.progress)
	}
	s.amend(func(m *memory) { m.LastGood = ended.taken() })
	return id, ended.status(), nil
}

// List returns the backups, newest first, as a "table" or in "json".
func (s Service) List(ctx context.Context, output string) (string, error) {
	if output != "table" && output != "json" {
		return "", fmt.Errorf(`output %q is neither "table" nor "json"`, output)
	}
	repo, err := s.open(ctx)
	if err != nil {
		return "", err
	}
	// Only the view sees another owner's backups, and only the main
	// registration those that are running here.
	snapshots, err := repo.list(ctx, repo.view)
	if err != nil {
		return "", err
	}
	if highest, _ := currentOwner(snapshots); highest.cluster == repo.self() {
		if snapshots, err = repo.list(ctx, repo.main); err != nil {
			return "", err
		}
	}
	if output == "json" {
		return listJSON(backupsIn(snapshots))
	}
	return listTable(backupsIn(snapshots)), nil
}

func listTable(backups []snapshot) string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 1, ' ', 0)
	_, _ = fmt.Fprintln(table, "backup-id\t| backup-status")
	for _, b := range backups {
		_, _ = fmt.Fprintf(table, "%s\t| %s\n", backupID(b.Name), b.status())
	}
	_ = table.Flush()
	return strings.TrimSuffix(text.String(), "\n")
}

// listJSON names the indices only while the text fits in an action's result.
func listJSON(backups []snapshot) (string, error) {
	const maxResult = 120 << 10
	type entry struct {
		State   string   `json:"state"`
		Indices []string `json:"indices,omitempty"`
	}
	full, brief := map[string]entry{}, map[string]entry{}
	for _, b := range backups {
		full[backupID(b.Name)] = entry{State: b.status(), Indices: b.Indices}
		brief[backupID(b.Name)] = entry{State: b.status()}
	}
	text, err := json.Marshal(full)
	if len(text) > maxResult {
		text, err = json.Marshal(brief)
	}
	return string(text), err
}

// Delete deletes one backup, or aborts it if it is running. It returns its ID.
func (s Service) Delete(ctx context.Context, id string) (string, error) {
	repo, snapshots, err := s.openToWrite(ctx)
	if err != nil {
		return "", err
	}
	// It may be the last good one.
	defer s.amend(func(m *memory) { m.Checked = "" })
	name, err := findBackup(snapshots, id)
	if err != nil {
		return "", err
	}
	id = backupID(name)
	done, err := repo.remove(ctx, name)
	if err == nil && !done {
		err = s.awaitDeletion(ctx, repo, name)
	}
	if err != nil {
		return "", fmt.Errorf("cannot delete backup %s: %w", id, err)
	}
	return id, nil
}

func (s Service) awaitDeletion(ctx context.Context, repo *repository, name string) error {
	err := s.await(ctx, func() (string, error) {
		work, err := s.work(ctx)
		if len(work.Deletions.Entries) == 0 {
			return "", err
		}
		return "deleting the backup's files", nil
	})
	if err != nil {
		return err
	}
	snapshots, err := repo.list(ctx, repo.main)
	if err == nil && holds(snapshots, name) {
		return errors.New("it is still listed: see the log of the elected cluster manager")
	}
	return err
}

// Claim makes this cluster the one that writes to the store, and returns the
// store's location.
func (s Service) Claim(ctx context.Context) (string, error) {
	repo, err := s.open(ctx)
	if err != nil {
		return "", err
	}
	snapshots, err := repo.list(ctx, repo.view)
	if err != nil {
		return "", err
	}
	highest, err := currentOwner(snapshots)
	if err != nil {
		return "", err
	}
	if highest.cluster != repo.self() {
		err = repo.claim(ctx, highest)
	} else if err = repo.unregister(ctx, repo.main); err == nil {
		// Registering anew cures a repository that OpenSearch has disabled
		// because something else wrote to it.
		err = repo.register(ctx, repo.main, repo.mainDefinition(true))
	}
	if err == nil {
		err = repo.verify(ctx)
	}
	if err != nil {
		return "", fmt.Errorf("cannot claim %s: %w", repo.store.Location, err)
	}
	return repo.store.Location, nil
}

// work is what the cluster's snapshot services are doing, in any repository.
type work struct {
	Deletions struct {
		Entries []struct{} `json:"snapshot_deletions"`
	} `json:"snapshot_deletions"`
	Restores struct {
		Entries []struct {
			Snapshot string   `json:"snapshot"`
			Indices  []string `json:"indices"`
		} `json:"snapshots"`
	} `json:"restore"`
	Backups struct {
		Entries []struct{} `json:"snapshots"`
	} `json:"snapshots"`
}

func (s Service) work(ctx context.Context) (work, error) {
	var w work
	params := opensearchapi.ClusterStateParams{FilterPath: []string{"snapshot_deletions", "restore.snapshots.snapshot", "restore.snapshots.indices", "snapshots.snapshots.snapshot"}}
	if err := s.api().Send(ctx, http.MethodGet, opensearchapi.ClusterStateReq{Metrics: []string{"customs"}, Params: params}, &w); err != nil {
		return work{}, fmt.Errorf("cannot read the cluster's state: %w", err)
	}
	return w, nil
}

// await polls until poll has no more progress to tell, and logs that progress
// now and then. It bears with a node or a cluster manager that is briefly away.
func (s Service) await(ctx context.Context, poll func() (progress string, err error)) error {
	const (
		longestPause = 5 * time.Second
		logEvery     = 15 * time.Second
		maxOutage    = 2 * time.Minute
	)
	answered := s.Cluster.Now()
	var logged time.Time
	for pause := 100 * time.Millisecond; ; pause = min(2*pause, longestPause) {
		progress, err := poll()
		now := s.Cluster.Now()
		switch {
		case err != nil:
			away := errors.Is(err, api.ErrUnreachable) || api.HasStatus(err, http.StatusServiceUnavailable)
			if !away || now.Sub(answered) > maxOutage {
				return err
			}
		case progress == "":
			return nil
		default:
			answered = now
			if now.Sub(logged) >= logEvery {
				s.In.Juju.Progressf("%s", progress)
				logged = now
			}
		}
		if err := s.Cluster.Sleep(ctx, pause); err != nil {
			return err
		}
	}
}
