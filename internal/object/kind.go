package object

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"opensearch-charm/internal/api"
)

// Cluster is what a kind makes its calls with.
type Cluster struct {
	*api.Client
	// HashCost is that of bcrypt.
	HashCost int
}

// Kind says how one kind of object is read, written and deleted. None compares
// bodies: see Note.Mark. A juju.Status that a call returns is shown as it is.
type Kind struct {
	// Name is the kind's key in the objects option.
	Name string
	// Rank puts it after the kinds that it may refer to. Deletion goes the other way.
	Rank int
	// Needs names the OpenSearch plugin that serves it, if one does.
	Needs string
	// PluginsOnly keeps it out of the objects option and of manifests.
	PluginsOnly bool
	// InUpgrade has it written and deleted during an upgrade, when all else waits.
	InUpgrade bool
	// ReadsFiles says that a body may name a file of the config folder.
	ReadsFiles bool

	// Path serves each of the next three that is nil: a GET of it gives a map by name,
	// and an object is PUT and DELETEd under it.
	Path string
	// List returns every object of the kind as the API shows it, in one call.
	List func(ctx context.Context, c Cluster) (map[string]json.RawMessage, error)
	// Put writes a body, which has its secrets. Shown is from List, or nil.
	Put func(ctx context.Context, c Cluster, name string, body, shown json.RawMessage) error
	// Delete removes an object that List has shown.
	Delete func(ctx context.Context, c Cluster, name string, shown json.RawMessage) error

	// Check may refuse a name or a body. Its error names the fix.
	Check func(name string, o Object) error
	// UsedBy says what keeps a dropped object, where OpenSearch would delete it all the same.
	UsedBy []Use
	// Lists names the fields to which several sources may each add entries.
	Lists []string
	// Stock names the objects that every cluster starts with. A declaration adds its
	// entries to their Lists, as a plugin's does to those of any object.
	Stock []string
}

// Use is a way in which an object of another kind refers to one.
type Use struct {
	Kind string
	// Keys are the endings of the dotted keys that hold the name. With none, the
	// two objects have the same name.
	Keys []string
}

var (
	// kinds are in order of rank.
	kinds []Kind
	// witnesses can be named in a Use, but not declared.
	witnesses []Kind
)

// register adds a kind. Call it from init.
func register(kind Kind) {
	if _, taken := kindNamed(kind.Name); taken {
		panic("object: the kind " + kind.Name + " is registered twice")
	}
	kinds = append(kinds, kind)
	slices.SortFunc(kinds, func(a, b Kind) int { return cmp.Or(a.Rank-b.Rank, strings.Compare(a.Name, b.Name)) })
}

func kindNamed(name string) (Kind, bool) {
	if at := slices.IndexFunc(kinds, func(k Kind) bool { return k.Name == name }); at >= 0 {
		return kinds[at], true
	}
	return Kind{}, false
}

// offered names the kinds that an operator may declare.
func offered() []string {
	var names []string
	for _, kind := range kinds {
		if !kind.PluginsOnly {
			names = append(names, kind.Name)
		}
	}
	slices.Sort(names)
	return names
}

func (k Kind) list(ctx context.Context, c Cluster) (map[string]json.RawMessage, error) {
	if k.List != nil {
		return k.List(ctx, c)
	}
	var all map[string]json.RawMessage
	err := get(ctx, c, k.Path, &all)
	return all, err
}

// get takes a 404, which some APIs give for an empty list, for no objects.
func get(ctx context.Context, c Cluster, path string, result any) error {
	if err := c.Do(ctx, http.MethodGet, path, nil, result); !api.HasStatus(err, http.StatusNotFound) {
		return err
	}
	return nil
}

func (k Kind) put(ctx context.Context, c Cluster, name string, body, shown json.RawMessage) error {
	if k.Put != nil {
		return k.Put(ctx, c, name, body, shown)
	}
	return c.Do(ctx, http.MethodPut, under(k.Path, name), body, nil)
}

func (k Kind) delete(ctx context.Context, c Cluster, name string, shown json.RawMessage) error {
	if k.Delete != nil {
		return k.Delete(ctx, c, name, shown)
	}
	return c.Do(ctx, http.MethodDelete, under(k.Path, name), nil, nil)
}

// under escapes a plus too, which OpenSearch may read as a space.
func under(path, name string) string {
	return path + "/" + strings.ReplaceAll(url.PathEscape(name), "+", "%2B")
}

// listOf returns the List of an API that answers with a list of maps under one key,
// each of which has its object's name in a field.
func listOf(path, key, nameField string) func(context.Context, Cluster) (map[string]json.RawMessage, error) {
	return func(ctx context.Context, c Cluster) (map[string]json.RawMessage, error) {
		var answer map[string]json.RawMessage
		if err := get(ctx, c, path, &answer); err != nil || answer[key] == nil {
			return nil, err
		}
		var items []json.RawMessage
		err := json.Unmarshal(answer[key], &items)
		all := make(map[string]json.RawMessage, len(items))
		for _, item := range items {
			name, _ := fieldsOf(item)[nameField].(string)
			all[name] = item
		}
		return all, err
	}
}
