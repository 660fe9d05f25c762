package object

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"opensearch-charm/internal/api"
	"opensearch-charm/juju"
)

// Apply writes and deletes what differs. One object's fault holds back no other. The
// error is one that the next object would meet too.
func (r Reconciler) Apply(ctx context.Context) (Outcome, error) {
	p, writes, deletions, err := r.begin(ctx)
	if err != nil {
		return p.Outcome, err
	}
	// What OpenSearch has refused is tried in every pass, since the cause may lie in
	// the cluster. But it is noted anew only after a change, or every pass would write.
	if p.digestOf(writes, deletions) != p.Record.Left {
		p.note(writes)
		if err := p.save(ctx); err != nil {
			return p.Outcome, err
		}
	}
	deletions, err = p.closeWaysIn(ctx, deletions)
	// One task may clear the way for another of any rank, as when a template is renamed.
	for left := -1; err == nil && left != len(writes)+len(deletions); {
		left = len(writes) + len(deletions)
		if writes, err = p.writeAll(ctx, writes); err == nil {
			deletions, err = p.each(ctx, deletions, p.delete)
		}
	}
	if p.Record.Left = ""; err == nil {
		p.Record.Left = p.digestOf(writes, deletions)
	}
	return p.Outcome, cmp.Or(err, p.save(ctx))
}

func (p *pass) digestOf(writes, deletions []task) string {
	parts := []string{p.Circumstances}
	for _, t := range writes {
		parts = append(append(parts, t.id.String()), t.object.parts()...)
	}
	for _, t := range deletions {
		parts = append(parts, t.id.String())
	}
	return p.Digest(parts...)
}

func (p *pass) save(ctx context.Context) error {
	settings, err := p.Settings.Settings(ctx)
	if err == nil {
		err = p.Settings.UpdateSettings(ctx, p.Record.update(settings))
	}
	if err != nil {
		return fmt.Errorf("cannot note which objects are the charm's: %w", err)
	}
	return nil
}

// note makes the objects that are about to be written the charm's.
func (p *pass) note(writes []task) {
	for _, t := range writes {
		note, noted := p.Record.Notes[t.id]
		if !noted || note.Refused {
			note = Note{Shared: t.shared}
		}
		note.By = slices.Compact(slices.Sorted(slices.Values(slices.Concat(note.By, t.object.by))))
		if t.shared {
			note.Added = note.Added.plus(t.kind.entriesOf(fieldsOf(t.object.Body)).minus(p.othersEntries(t)))
		}
		p.Record.Notes[t.id] = note
	}
}

// othersEntries returns what a shared object holds beside the charm's entries.
func (p *pass) othersEntries(t task) entries {
	return t.kind.entriesOf(fieldsOf(p.shown(t.id))).minus(p.Record.Notes[t.id].Added)
}

// each does the tasks, and returns those that are left.
func (p *pass) each(ctx context.Context, tasks []task, do func(context.Context, task) error) (left []task, _ error) {
	for _, t := range tasks {
		err := do(ctx, t)
		status, isStatus := errors.AsType[juju.Status](err)
		switch {
		case err == nil:
			delete(p.Faults, t.id)
		case isStatus:
			p.Faults[t.id], left = status, append(left, t)
		default:
			return nil, fmt.Errorf("cannot change %s: %w", t.id, err)
		}
	}
	return left, nil
}

// writeAll writes, and then marks what was written by what the API shows of it.
func (p *pass) writeAll(ctx context.Context, writes []task) ([]task, error) {
	var written []task
	left, err := p.each(ctx, writes, func(ctx context.Context, t task) error {
		err := p.write(ctx, t)
		if err == nil {
			written = append(written, t)
		}
		return err
	})
	for _, t := range written {
		p.shelf.forget(t.kind.Name)
		p.UsersChanged = p.UsersChanged || t.kind.Name == Users
	}
	for _, t := range written {
		all, listErr := p.shelf.list(ctx, t.kind)
		if listErr != nil {
			return nil, cmp.Or(err, fmt.Errorf("cannot read the %s: %w", t.kind.Name, listErr))
		}
		note := p.Record.Notes[t.id]
		note.Mark = p.mark(t, all[t.id.Name])
		p.Record.Notes[t.id] = note
	}
	return left, err
}

func (p *pass) write(ctx context.Context, t task) error {
	body, err := t.object.withSecrets()
	if err != nil {
		return err
	}
	done := Note{By: t.object.by, Mark: unmarked, Shared: t.shared}
	if t.shared {
		own, others := t.kind.entriesOf(body), p.othersEntries(t)
		maps.Copy(body, fieldsOf(p.shown(t.id)))
		body, done.Added = t.kind.withEntries(body, others.plus(own)), own.minus(others)
	}
	err = t.kind.put(ctx, p.Cluster, t.id.Name, body.encode(), p.shown(t.id))
	if err == nil {
		p.Record.Notes[t.id] = done
	}
	reason, refused := Refusal(err)
	if !refused {
		return err
	}
	note := Note{By: t.object.by, Refused: true}
	if p.Record.Has(t.id) {
		note = p.Record.Notes[t.id]
		note.Outdated = true
	}
	p.Record.Notes[t.id] = note
	for _, secret := range t.object.Secrets {
		if len(secret) > 0 {
			reason = strings.ReplaceAll(reason, string(secret), "(secret)")
		}
	}
	status := juju.Blocked("fix %q: OpenSearch refuses it: %.400s", t.id, reason)
	if api.HasStatus(err, http.StatusInternalServerError) {
		// The plugins answer so both to some bad bodies and when they are unwell.
		return status
	}
	return status.UntilEvent()
}

func (p *pass) delete(ctx context.Context, t task) error {
	users, err := p.shelf.usersOf(ctx, t.kind, t.id.Name)
	if err != nil {
		return err
	}
	if len(users) > 0 {
		return InUse(t.id.String(), users)
	}
	shown := p.shown(t.id)
	if rest := t.kind.withEntries(fieldsOf(shown), p.othersEntries(t)); p.Record.Notes[t.id].Shared && !grantsNothing(rest) {
		err = t.kind.put(ctx, p.Cluster, t.id.Name, rest.encode(), shown)
	} else if err = t.kind.delete(ctx, p.Cluster, t.id.Name, shown); err == nil || api.HasStatus(err, http.StatusNotFound) {
		err = nil
		delete(p.shelf.shown[t.kind.Name], t.id.Name)
	}
	if reason, refused := Refusal(err); refused {
		return juju.Blocked("%q cannot go: put it back, or free it: %.400s", t.id, reason)
	}
	if err == nil {
		delete(p.Record.Notes, t.id)
		p.UsersChanged = p.UsersChanged || t.kind.Name == Users
	}
	return err
}

// Refusal returns OpenSearch's reason, if an error is its verdict on one object.
func Refusal(err error) (reason string, refused bool) {
	answer, ok := errors.AsType[*api.Error](err)
	if !ok || answer.Status > http.StatusInternalServerError || answer.Type == "cluster_block_exception" ||
		answer.Status == http.StatusConflict || answer.Status == http.StatusTooManyRequests {
		return "", false
	}
	// The innermost cause says most.
	var reasons []string
	for _, cause := range slices.Backward(answer.Chain()) {
		if cause.Reason != "" && !strings.Contains(strings.Join(reasons, ""), cause.Reason) {
			reasons = append(reasons, cause.Reason)
		}
	}
	return strings.Join(reasons, "; "), true
}
