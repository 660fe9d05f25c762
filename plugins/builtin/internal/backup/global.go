package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"opensearch-charm/internal/api"
	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/object"
	"opensearch-charm/internal/setting"
	"opensearch-charm/internal/stored"
	"opensearch-charm/juju"
)

// A backup without objectsIndex has its templates and pipelines only in its global state.
// Restoring that replaces the cluster's, and all persistent settings. So the leader saves its
// own, restores, reads what has come, and puts back what it saved. An index holds that, since
// no note outlives such a restore. By the same token globalNote tells how far a dead hook came:
//
//	as it was saved   nothing is replaced yet, but may be until its time, and while OpenSearch is at it
//	absent or other   the settings are the backup's
//	marked Back       the settings are back, and the objects may not be
const (
	savedIndex = workPrefix + "saved"
	globalNote = cluster.RecordPrefix + "backup.global"
	// sendTimeout is how long the request of a dead hook may take to show among the tasks.
	sendTimeout = 20 * time.Second
)

type savedState struct {
	Note     globalRestore `json:"note"`
	Settings setting.Map   `json:"settings"`
	Objects  object.Set    `json:"objects"`
}

// FormatVersion implements stored.Format.
func (savedState) FormatVersion() int { return 1 }

type globalRestore struct {
	Until time.Time `json:"until"`
	Back  bool      `json:"back,omitempty"`
}

// FormatVersion implements stored.Format.
func (globalRestore) FormatVersion() int { return 1 }

// checkGlobal makes sure that no hook reads or writes the settings meanwhile.
func (r *restore) checkGlobal(ctx context.Context) error {
	const why = "its templates and pipelines are only in its global state"
	if leader, err := r.In.Juju.IsLeader(); err != nil || !leader {
		return cmp.Or(err, errors.New(why+": run the action on the leader"))
	}
	for _, key := range []string{cluster.AllocationKey, cluster.ExclusionKey} {
		value, err := r.Cluster.Persistent(ctx, key)
		if err != nil {
			return err
		}
		if value != "" && value != "all" {
			return fmt.Errorf("%s, which cannot be read while a node restarts or leaves: try again when %s is no longer set", why, key)
		}
	}
	return nil
}

// readGlobal returns the objects in the backup's global state, and leaves the cluster's as they were.
func (r *restore) readGlobal(ctx context.Context) (object.Set, error) {
	r.In.Juju.Progressf("reading templates and pipelines from the backup's global state")
	r.Cluster.WakeAt(r.Cluster.Now())
	saved, err := r.save(ctx)
	if err != nil {
		return nil, errors.Join(err, r.discardSaved(ctx))
	}
	err = r.send(ctx, restoreBody{Indices: []string{"-*"}, GlobalState: true})
	ctx = context.WithoutCancel(ctx)
	if answer, refused := errors.AsType[*refusal](err); errors.Is(err, errBusy) || refused && answer.answer.Status != http.StatusServiceUnavailable {
		if refused && strings.Contains(answer.message, "setting") {
			err = fmt.Errorf("this cluster refuses a setting in the backup's global state: leave templates and pipelines out of include, "+
				"or restore into the version and plugins that made the backup: %w", err)
		}
		return nil, errors.Join(err, r.discardSaved(ctx))
	}
	var objects object.Set
	if err == nil {
		objects, err = object.Export(ctx, r.api(), object.GlobalKinds)
	}
	return objects, errors.Join(err, r.putBack(ctx, saved))
}

func (r *restore) save(ctx context.Context) (saved savedState, err error) {
	saved.Note.Until = r.Cluster.Now().Add(sendTimeout).UTC()
	if err := r.setNote(ctx, globalNote, string(stored.Encode(saved.Note))); err != nil {
		return saved, err
	}
	if saved.Objects, err = object.Export(ctx, r.api(), object.GlobalKinds); err != nil {
		return saved, err
	}
	settings, err := r.api().Settings(ctx)
	if err != nil {
		return saved, fmt.Errorf("cannot read the cluster's settings: %w", err)
	}
	if saved.Settings, err = cluster.DoubtHidden(settings); err != nil {
		return saved, err
	}
	return saved, r.putDocument(ctx, savedIndex, stored.Encode(saved))
}

func (s Service) putBackAbandoned(ctx context.Context) error {
	if leader, err := s.In.Juju.IsLeader(); err != nil || !leader {
		return cmp.Or(err, errors.New("the leader is at work on a restore: try again when it has ended"))
	}
	note, err := s.notedGlobal(ctx)
	if err != nil {
		return err
	}
	saved, err := readDocument[savedState](ctx, s.api(), savedIndex)
	switch {
	case err == nil && saved.Settings == nil:
		return s.discardSaved(ctx)
	case err != nil && !note.Until.IsZero() && !note.Back:
		// The index may never have started, and is not needed yet.
		saved.Note = note
	case err != nil:
		return err
	}
	s.In.Juju.Logf(juju.Warning, "a restore of global state was interrupted")
	// Earlier steps of this pass may have seen the backup's settings.
	s.Cluster.WakeAt(s.Cluster.Now().Add(retryAfter))
	return s.putBack(ctx, saved)
}

func (s Service) notedGlobal(ctx context.Context) (note globalRestore, _ error) {
	text, err := s.Cluster.Persistent(ctx, globalNote)
	if err != nil {
		return note, err
	}
	if note, err = stored.Decode[globalRestore]([]byte(text)); err != nil {
		return note, juju.Blocked("cannot read the setting %s: %v", globalNote, err)
	}
	return note, nil
}

// dropGlobalNote is for when nothing is saved.
func (s Service) dropGlobalNote(ctx context.Context) error {
	note, err := s.notedGlobal(ctx)
	if err != nil || note.Until.IsZero() || !note.Back && s.Cluster.Now().Before(note.Until) {
		return err
	}
	return s.setNote(ctx, globalNote, "")
}

func (s Service) putBack(ctx context.Context, saved savedState) error {
	// OpenSearch goes on with a request whose sender has gone, however long the store takes.
	// The note is read afterwards, and not from what the hook has seen before.
	var tasks struct {
		Tasks []struct{} `json:"tasks"`
	}
	if err := s.Cluster.Do(ctx, http.MethodGet, "/_tasks?group_by=none&actions=cluster:admin/snapshot/restore", nil, &tasks); err != nil {
		return fmt.Errorf("cannot list the restores that have yet to begin: %w", err)
	}
	settings, err := s.api().Settings(ctx)
	if err != nil {
		return fmt.Errorf("cannot read the cluster's settings: %w", err)
	}
	// A note that cannot be read is not the saved one.
	note, _ := stored.Decode[globalRestore]([]byte(settings.Persistent[globalNote].String()))
	switch {
	case !note.Until.Equal(saved.Note.Until):
		if err := s.putBackSettings(ctx, saved, settings); err != nil {
			return fmt.Errorf("cannot put back the cluster's settings, which the leader will try again: %w", err)
		}
	case note.Back:
	case len(tasks.Tasks) > 0 || s.Cluster.Now().Before(note.Until):
		return juju.Maintenance("waiting to see whether an interrupted restore still begins")
	default:
		return s.discardSaved(ctx)
	}
	refusals, err := object.PutBack(ctx, s.api(), saved.Objects)
	if err != nil {
		return fmt.Errorf("cannot put back the cluster's templates and pipelines, which the leader will try again: %w", err)
	}
	if err := s.discardSaved(ctx); err != nil || len(refusals) == 0 {
		return err
	}
	err = fmt.Errorf("cannot put these back as they were before the restore: %s", withReasons(refusals))
	s.In.Juju.Logf(juju.Error, "%v", err)
	return err
}

func (s Service) putBackSettings(ctx context.Context, saved savedState, now api.Settings) error {
	change, unblock := api.Change{}, api.Change{}
	for key := range now.Persistent {
		if _, ours := saved.Settings[key]; !ours {
			change[key] = nil
		}
	}
	for key, value := range saved.Settings {
		// Nobody can write an archived setting.
		if other, ok := now.Persistent[key]; (!ok || !other.Equal(value)) && !strings.HasPrefix(key, "archived.") {
			change.Set(key, value)
		}
	}
	change.Set(globalNote, setting.Text(string(stored.Encode(globalRestore{Until: saved.Note.Until, Back: true}))))
	// A cluster that is read-only takes no update but the one that ends that.
	for key, value := range change {
		if strings.HasPrefix(key, "cluster.blocks.read_only") {
			unblock[key] = value
		}
	}
	if len(unblock) > 0 {
		if err := s.api().UpdateSettings(ctx, api.Update{Persistent: unblock}); err != nil {
			return err
		}
	}
	return s.api().UpdateSettings(ctx, api.Update{Persistent: change})
}

// discardSaved deletes the index first, since without the note it would be put back.
func (s Service) discardSaved(ctx context.Context) error {
	if err := s.deleteIndex(ctx, savedIndex); err != nil {
		return err
	}
	return s.setNote(ctx, globalNote, "")
}
