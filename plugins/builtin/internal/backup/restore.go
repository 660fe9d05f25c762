package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"opensearch-charm/internal/object"
)

// restore is one run of the action.
type restore struct {
	Service
	repo    *repository
	request RestoreRequest
	backup  snapshot
	// parts are those that are asked for, and that the backup holds.
	parts []string
	have  names
	sizes sizes

	data, dashboards restorePlan
	// merged are the tenants whose saved objects join those that are here.
	merged []tenant
	// made is the content of unfinishedNote, and covered those of its names that this run deals with.
	made    map[string]madeIndex
	covered []string
	// objects are the backup's templates and pipelines, and security its users and roles.
	objects, security object.Set

	outcome Outcome
	refused map[object.ID]string
}

// Restore brings back parts of a backup, and waits until the primary shards have started.
// Every step can be done again, and none touches what the charm or its clients sign in with.
func (s Service) Restore(ctx context.Context, request RestoreRequest) (Outcome, error) {
	parts, err := request.parts()
	if err != nil {
		return Outcome{}, err
	}
	repo, err := s.open(ctx)
	if err != nil {
		return Outcome{}, err
	}
	// This also drops what the cluster cached before another claimed the path.
	snapshots, err := repo.align(ctx)
	if err != nil {
		return Outcome{}, err
	}
	name, err := findBackup(snapshots, request.BackupID)
	if err != nil {
		return Outcome{}, err
	}
	id := backupID(name)
	r := &restore{
		Service: s, repo: repo, request: request, parts: parts, refused: map[object.ID]string{},
		outcome: Outcome{id: id, dryRun: request.DryRun, skipped: map[object.ID]string{}},
	}
	if err := r.prepare(ctx, name); err != nil {
		return Outcome{}, fmt.Errorf("cannot restore backup %s, and changed nothing: %w", id, err)
	}
	if err := r.run(ctx); err != nil {
		return Outcome{}, fmt.Errorf("cannot restore backup %s: %w", id, err)
	}
	return r.outcome, nil
}

func (r *restore) includes(part string) bool { return slices.Contains(r.parts, part) }

// kinds are those of the templates and pipelines to restore.
func (r *restore) kinds() (kinds []string) {
	if r.includes(partTemplates) {
		kinds = object.TemplateKinds
	}
	if r.includes(partPipelines) {
		kinds = slices.Concat(kinds, object.PipelineKinds)
	}
	return kinds
}

func (r *restore) needsGlobal() bool {
	return len(r.kinds()) > 0 && !r.backup.Metadata.Objects
}

// prepare finds what there is to do, and every reason not to begin.
func (r *restore) prepare(ctx context.Context, name string) (err error) {
	if r.backup, err = r.repo.describe(ctx, name); err != nil {
		return err
	}
	if !r.backup.good() {
		return errors.New(r.repo.redact(r.backup.flaw()))
	}
	if err := r.dropMissing(); err != nil {
		return err
	}
	if err := r.takeOver(ctx); err != nil {
		return err
	}
	if err := r.planIndices(ctx); err != nil {
		return err
	}
	w, err := r.work(ctx)
	if err != nil {
		return err
	}
	if len(w.Restores.Entries)+len(w.Deletions.Entries) > 0 || len(w.Backups.Entries) > 0 && len(r.data.replaced) > 0 {
		return fmt.Errorf("%w: try again when it has ended", errBusy)
	}
	if err := r.checkShards(ctx); err != nil {
		return err
	}
	if r.needsGlobal() {
		if err := r.checkGlobal(ctx); err != nil {
			return err
		}
	}
	return r.readObjects(ctx)
}

// dropMissing moves the parts that the backup lacks to the outcome.
func (r *restore) dropMissing() error {
	_, noData := selectSources("", r.backup)
	hasObjects := r.backup.GlobalState || r.backup.Metadata.Objects
	held := map[string]bool{
		partData:       noData == nil || r.request.choosesIndices() || len(r.parts) == 1,
		partTemplates:  hasObjects,
		partPipelines:  hasObjects,
		partSecurity:   slices.Contains(r.backup.Indices, object.SecurityIndex),
		partDashboards: slices.ContainsFunc(r.backup.Indices, savedObjectsIndex.MatchString),
	}
	r.outcome.missing = slices.DeleteFunc(slices.Clone(r.parts), func(part string) bool { return held[part] })
	if r.parts = slices.DeleteFunc(r.parts, func(part string) bool { return !held[part] }); len(r.parts) == 0 {
		return fmt.Errorf("it lacks all that include names: %s", cmp.Or(r.outcome.Results()["warnings"], r.outcome.Results()["missing"]))
	}
	return nil
}

// takeOver finishes what an earlier run has left. OpenSearch goes on copying when the action is cut off.
func (r *restore) takeOver(ctx context.Context) error {
	if err := r.tidy(ctx); err != nil || r.request.DryRun {
		return err
	}
	return r.awaitCopying(ctx, &meter{})
}

// readObjects reads those that the backup has in indices.
func (r *restore) readObjects(ctx context.Context) error {
	var indices []string
	if len(r.kinds()) > 0 && !r.needsGlobal() {
		indices = append(indices, objectsIndex)
	}
	if r.includes(partSecurity) {
		indices = append(indices, object.SecurityIndex)
	}
	if len(indices) == 0 {
		return nil
	}
	return r.withCopies(ctx, indices, func(ctx context.Context, prefix string) (err error) {
		if slices.Contains(indices, objectsIndex) {
			if r.objects, err = readDocument[object.Set](ctx, r.api(), prefix+objectsIndex); err == nil && r.objects == nil {
				err = errors.New("its list of templates and pipelines is empty")
			}
		}
		if err == nil && r.includes(partSecurity) {
			r.security, err = object.ReadSecurity(ctx, r.api(), prefix+object.SecurityIndex)
		}
		return err
	})
}

// run restores pipelines before the indices that name them, and users last: whoever
// signed in earlier could write to a name that is yet to be restored.
func (r *restore) run(ctx context.Context) (err error) {
	switch {
	case r.needsGlobal() && r.request.DryRun:
		r.outcome.unlisted = slices.DeleteFunc(slices.Clone(r.parts), func(part string) bool { return part != partTemplates && part != partPipelines })
	case r.needsGlobal():
		if r.objects, err = r.readGlobal(ctx); err != nil {
			return err
		}
	}
	if err := r.restoreObjects(ctx, r.objects.Of(r.kinds()), func() (object.Set, error) { return object.Export(ctx, r.api(), r.kinds()) }); err != nil {
		return err
	}
	if !r.request.DryRun {
		if err := r.restoreIndices(ctx); err != nil {
			return err
		}
	}
	if err := r.restoreObjects(ctx, r.security, func() (object.Set, error) { return object.ExportSecurity(ctx, r.api()) }); err != nil || r.request.DryRun {
		return err
	}
	if len(r.refused) > 0 {
		return r.refusal()
	}
	if len(r.covered) == 0 {
		return nil
	}
	maps.DeleteFunc(r.made, func(name string, _ madeIndex) bool { return slices.Contains(r.covered, name) })
	return r.noteUnfinished(ctx)
}

// refusal names only the parts that are left, since restoring the data again would lose what has been written since.
func (r *restore) refusal() error {
	var parts []string
	for id := range r.refused {
		switch {
		case slices.Contains(object.TemplateKinds, id.Kind):
			parts = append(parts, partTemplates)
		case slices.Contains(object.PipelineKinds, id.Kind):
			parts = append(parts, partPipelines)
		case id.Kind == partDashboards:
			parts = append(parts, partDashboards)
		default:
			parts = append(parts, partSecurity)
		}
	}
	slices.Sort(parts)
	err := fmt.Errorf("all is restored but what OpenSearch refuses; put that right, and restore with include=%s: %s", strings.Join(slices.Compact(parts), ","), withReasons(r.refused))
	if len(r.outcome.missing) > 0 {
		err = fmt.Errorf("%w; the backup lacks %s", err, strings.Join(r.outcome.missing, " and "))
	}
	return err
}

// restoreObjects writes one object at a time through its API, which judges it. A refusal holds back no other.
func (r *restore) restoreObjects(ctx context.Context, backup object.Set, export func() (object.Set, error)) error {
	if len(backup) == 0 {
		return nil
	}
	live, err := export()
	if err != nil {
		return err
	}
	settings, err := r.api().Settings(ctx)
	if err != nil {
		return fmt.Errorf("cannot read the cluster's settings: %w", err)
	}
	record, err := object.ReadRecord(settings)
	if err != nil {
		return err
	}
	option, err := r.In.CharmOption("objects")
	if err != nil {
		return err
	}
	merger, o := object.Merge(backup, live, record, object.ReadOption(option)), &r.outcome
	o.created, o.replaced, o.unchanged = append(o.created, merger.Created...), append(o.replaced, merger.Replaced...), o.unchanged+merger.Unchanged
	maps.Copy(o.skipped, merger.Skipped)
	if r.request.DryRun {
		return nil
	}
	var kind string
	refusals, err := object.WriteAll(merger.Writes(), func(id object.ID) error {
		if id.Kind != kind {
			kind = id.Kind
			r.In.Juju.Progressf("restoring %s: %d", kind, len(merger.Bodies.Of([]string{kind})))
		}
		return object.Write(ctx, r.api(), id, merger.Bodies[id])
	})
	maps.Copy(r.refused, refusals)
	return err
}
