package object

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"opensearch-charm/juju"
)

// MaxObjects bounds the record, which is part of the cluster's state, and the secret with the passwords.
const MaxObjects = 3000

// OptionSource is the name of the objects option as a source. No plugin can have it.
const OptionSource = "objects option"

// Source is what a plugin, or the objects option, declares.
type Source struct {
	Name string
	// Objects has nil for one that is to stay as it is, since its declaration has a mistake.
	Objects map[ID]*Object
	// Partial says that the source may want more than Objects has, so nothing of it is deleted.
	Partial bool
}

// Wanted is what all sources declare together.
type Wanted struct {
	// Faults says, by object, why one stays as it is.
	Faults map[ID]juju.Status

	sources map[string]Source
	objects map[ID]declared
}

// declared is an object with its sources, and a body in one spelling.
type declared struct {
	Object
	by []string
}

// Gather checks and joins what the sources declare. It makes no call.
func Gather(sources []Source) (Wanted, error) {
	w := Wanted{Faults: map[ID]juju.Status{}, sources: map[string]Source{}, objects: map[ID]declared{}}
	for _, source := range sources {
		w.sources[source.Name] = source
		for id, o := range source.Objects {
			if o == nil {
				continue
			}
			if err := w.add(source.Name, id, *o); err != nil && source.Name == OptionSource {
				w.Faults[id] = juju.Blocked("fix %q: %v", id, err).UntilEvent()
			} else if err != nil {
				w.Faults[id] = juju.Blocked("fix %q: plugin %q: %v", id, source.Name, err).UntilEvent()
			}
		}
	}
	if len(w.objects) > MaxObjects {
		return w, juju.Blocked("%d objects are declared, and the limit is %d: drop some; until then all stay as they are", len(w.objects), MaxObjects).UntilEvent()
	}
	return w, nil
}

func (w Wanted) add(source string, id ID, o Object) error {
	kind, known := kindNamed(id.Kind)
	if !known {
		return errors.New("the charm knows no such kind")
	}
	if err := kind.check(id.Name, o); err != nil {
		return err
	}
	body := fieldsOf(o.Body)
	o.Body = body.encode()
	earlier, twice := w.objects[id]
	if twice && !slices.Equal(earlier.parts(), o.parts()) {
		united, agree := kind.unite(fieldsOf(earlier.Body), body)
		if len(kind.Lists) == 0 || !agree {
			return fmt.Errorf("remove one of two, since %s declares it differently", strings.Join(earlier.by, ", "))
		}
		o.Body = united.encode()
	}
	o.Adopt = o.Adopt || earlier.Adopt
	w.objects[id] = declared{o, append(earlier.by, source)}
	return nil
}

func (k Kind) check(name string, o Object) error {
	_, err := o.withSecrets()
	if err = cmp.Or(checkName(name), err); err != nil || k.Check == nil {
		return err
	}
	return k.Check(name, o)
}

// Empty reports whether nothing is declared.
func (w Wanted) Empty() bool { return len(w.objects) == 0 }

// Password returns the password that a source gives a user, which is "" if the charm is to make one.
func (w Wanted) Password(user string) (password string, isDeclared bool) {
	o, isDeclared := w.objects[ID{Users, user}]
	return string(o.Secrets[PasswordPointer]), isDeclared
}

// NeedsPasswords reports whether the charm is to make the password of some user.
func (w Wanted) NeedsPasswords() bool {
	for id, o := range w.objects {
		if id.Kind == Users && o.Secrets[PasswordPointer] == nil {
			return true
		}
	}
	return false
}

// Mistaken reports whether some source names an object, but cannot say what it wants of it.
func (w Wanted) Mistaken(id ID) bool {
	if _, faulty := w.Faults[id]; faulty {
		return true
	}
	for _, source := range w.sources {
		if o, named := source.Objects[id]; named && o == nil {
			return true
		}
	}
	return false
}

// Statuses returns faults in the order of their objects.
func Statuses(faults map[ID]juju.Status) []juju.Status {
	var all []juju.Status
	for _, id := range slices.SortedFunc(maps.Keys(faults), CompareIDs) {
		all = append(all, faults[id])
	}
	return all
}

// CompareIDs orders by kind, and then by name.
func CompareIDs(a, b ID) int {
	return cmp.Or(strings.Compare(a.Kind, b.Kind), strings.Compare(a.Name, b.Name))
}
