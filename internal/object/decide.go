package object

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"opensearch-charm/internal/api"
	"opensearch-charm/internal/cluster"
	"opensearch-charm/juju"
)

// Reconciler brings the cluster's objects to what is wanted.
type Reconciler struct {
	Cluster  Cluster
	Settings cluster.SettingsAPI
	Wanted   Wanted
	// App is the application that declares, with its deployment, since the record outlives
	// both. What another has declared stays, until the source of that name declares anything here.
	App string
	// Digest is keyed, since it covers secrets.
	Digest func(values ...string) string
	// Unknown reports whether nobody can tell what a source wants now.
	Unknown func(source string) bool
	// Has reports whether the nodes have an OpenSearch plugin.
	Has func(plugin string) bool
	// Waits reports whether a kind is to be left alone for now.
	Waits func(Kind) bool
	// Awaits may hold back an object that is to be written, with a status that says why.
	Awaits func(ID, Object) error
	// Password returns the password that the charm has made for a user.
	Password func(user string) string
	// Circumstances changes with whatever else may make OpenSearch take what it has refused.
	Circumstances string
}

// Outcome is what a pass has found.
type Outcome struct {
	// Faults says, by object, why one is not as declared. An ID with no name stands for its kind.
	Faults map[ID]juju.Status
	// Inherited names the sources whose objects stay as another application declared them.
	Inherited []string
	Record    Record
	// UsersChanged calls for another pass, since what a kind's List shows may depend on the users.
	UsersChanged bool
}

// task is a write, or with no object a deletion.
type task struct {
	id     ID
	kind   Kind
	object *declared
	// shared says that the write only adds entries to what is there.
	shared bool
}

// pass is one run of a Reconciler.
type pass struct {
	Reconciler
	Outcome
	shelf *shelf
}

// begin works out the tasks: the writes by rank, and then the deletions the other way.
func (r Reconciler) begin(ctx context.Context) (p *pass, writes, deletions []task, _ error) {
	p = &pass{Reconciler: r, shelf: newShelf(r.Cluster), Outcome: Outcome{Faults: map[ID]juju.Status{}}}
	settings, err := r.Settings.Settings(ctx)
	if err != nil {
		return p, nil, nil, fmt.Errorf("cannot read the cluster's settings: %w", err)
	}
	if p.Record, err = ReadRecord(settings); err != nil {
		return p, nil, nil, err
	}
	p.takeOver()
	names := map[string][]string{}
	for _, id := range slices.AppendSeq(slices.Collect(maps.Keys(p.Record.Notes)), maps.Keys(r.Wanted.objects)) {
		if !p.held(id) {
			names[id.Kind] = append(names[id.Kind], id.Name)
		}
	}
	for _, kind := range kinds {
		tasks, err := p.tasksOf(ctx, kind, slices.Compact(slices.Sorted(slices.Values(names[kind.Name]))))
		if err != nil {
			return p, nil, nil, err
		}
		for _, t := range tasks {
			if t.object != nil {
				writes = append(writes, t)
			} else {
				deletions = append(deletions, t)
			}
		}
	}
	slices.Reverse(deletions)
	return p, writes, deletions, nil
}

// takeOver makes each source this application's once it declares anything.
func (p *pass) takeOver() {
	if p.Record.Notes == nil {
		p.Record = Record{Notes: map[ID]Note{}}
	}
	if p.Record.Apps == nil {
		p.Record.Apps = map[string]string{}
	}
	for name, source := range p.Wanted.sources {
		if source.Objects != nil {
			p.Record.Apps[name] = p.App
		}
	}
	for _, source := range slices.Sorted(maps.Keys(p.Record.Apps)) {
		if p.Record.Apps[source] != p.App {
			p.Inherited = append(p.Inherited, source)
		}
	}
}

// held reports whether an object stays as it is, since what some source wants of it is not known.
func (p *pass) held(id ID) bool {
	return p.Wanted.Mistaken(id) || slices.ContainsFunc(p.Record.Notes[id].By, func(name string) bool {
		source := p.Wanted.sources[name]
		return source.Objects[id] == nil && (source.Partial || p.Unknown(name) || slices.Contains(p.Inherited, name))
	})
}

func (p *pass) tasksOf(ctx context.Context, kind Kind, names []string) (tasks []task, _ error) {
	if len(names) == 0 || p.Waits(kind) {
		return nil, nil
	}
	if kind.Needs != "" && !p.Has(kind.Needs) {
		for _, name := range names {
			if id := (ID{kind.Name, name}); p.Wanted.objects[id].by != nil {
				p.Faults[ID{Kind: kind.Name}] = juju.Blocked("drop the %s, or use an image that has %s", kind.Name, kind.Needs).UntilEvent()
			}
		}
		return nil, nil
	}
	all, err := p.shelf.list(ctx, kind)
	if status, ok := errors.AsType[juju.Status](err); ok {
		p.Faults[ID{Kind: kind.Name}] = status
		return nil, nil
	} else if errors.As(err, new(*api.Error)) {
		p.Faults[ID{Kind: kind.Name}] = juju.Waiting("waiting to read the %s: %v", kind.Name, err)
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	for _, name := range names {
		if t := p.taskOf(kind, name, all[name]); t != nil {
			tasks = append(tasks, *t)
		}
	}
	return tasks, nil
}

// taskOf returns what is to be done about one object, or nil.
func (p *pass) taskOf(kind Kind, name string, shown json.RawMessage) *task {
	id := ID{kind.Name, name}
	note, noted := p.Record.Notes[id]
	ours := noted && !note.Refused
	if ours && shown != nil && note.Mark == "" {
		note.Mark = unmarked
		p.Record.Notes[id] = note
	}
	o, wanted := p.Wanted.objects[id]
	if !wanted {
		if ours && shown != nil {
			return &task{id: id, kind: kind}
		}
		delete(p.Record.Notes, id)
		return nil
	}

	// Entries join what is there where it is not the operator who could adopt it.
	joins := slices.Contains(kind.Stock, name) || !slices.Contains(o.by, OptionSource)
	t := &task{id: id, kind: kind, object: &o}
	t.shared = len(kind.Lists) > 0 && !o.Adopt && (ours && note.Shared || !ours && joins) && kind.onlyLists(fieldsOf(o.Body))
	if theirs := shown != nil && (!ours || note.Shared); theirs && !t.shared {
		if flags := fieldsOf(shown); flags["static"] == true || flags["reserved"] == true && kind.Name != Users {
			p.Faults[id] = juju.Blocked("%q is built into OpenSearch: use another name", id).UntilEvent()
			return nil
		}
		if madeForClient(shown) {
			p.Faults[id] = juju.Blocked("%q belongs to a related client: use another name", id)
			return nil
		}
		if !o.Adopt {
			p.Faults[id] = juju.Blocked("somebody else made %q: add adopt: true to replace it, or use another name", id)
			return nil
		}
	}
	if _, given := o.Secrets[PasswordPointer]; kind.Name == Users && !given {
		o.Secrets = map[string][]byte{PasswordPointer: []byte(p.Password(name))}
		maps.Copy(o.Secrets, p.Wanted.objects[id].Secrets)
	}
	if shown == nil || note.Mark != p.mark(*t, shown) {
		if status, waits := errors.AsType[juju.Status](p.Awaits(id, o.Object)); waits {
			p.Faults[id] = status
			return nil
		}
		return t
	}
	note.By, note.Outdated = o.by, false
	p.Record.Notes[id] = note
	return nil
}

func (p *pass) mark(t task, shown json.RawMessage) string {
	return p.Digest(append(t.object.parts(), fmt.Sprint(t.shared), string(fieldsOf(shown).encode()))...)
}

// Change is one line of a plan.
type Change struct {
	ID ID
	// By names the sources that declare the object, or last did.
	By []string
	// Exists says that the cluster has it, and Wanted that it is declared.
	Exists, Wanted bool
}

// Plan says what Apply would do, and changes nothing. OpenSearch judges a body only as
// it is written, so the outcome lacks its refusals.
func (r Reconciler) Plan(ctx context.Context) ([]Change, Outcome, error) {
	p, writes, deletions, err := r.begin(ctx)
	var changes []Change
	for _, t := range writes {
		changes = append(changes, Change{t.id, t.object.by, p.shown(t.id) != nil, true})
	}
	changing := map[ID]bool{}
	for _, t := range slices.Concat(writes, deletions) {
		changing[t.id] = true
	}
	for _, t := range deletions {
		changes = append(changes, Change{t.id, p.Record.Notes[t.id].By, true, false})
		users, err := p.shelf.usersOf(ctx, t.kind, t.id.Name)
		if err != nil {
			return nil, p.Outcome, err
		}
		// One that changes too may no longer use it.
		if users = slices.DeleteFunc(users, func(id ID) bool { return changing[id] }); len(users) > 0 {
			p.Faults[t.id] = InUse(t.id.String(), users)
		}
	}
	return changes, p.Outcome, err
}

func (p *pass) shown(id ID) json.RawMessage { return p.shelf.shown[id.Kind][id.Name] }

// InUse says why a dropped object or file stays.
func InUse(name string, users []ID) juju.Status {
	names := make([]string, len(users))
	for i, user := range users {
		names[i] = user.String()
	}
	return juju.Blocked("%q is still in use: put it back, or change %s", name, cluster.Some(names))
}
