package object

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// Indices is the kind of an index among the users of an object or a file.
const Indices = "indices"

const legacyTemplates = "templates"

func init() {
	witnesses = append(witnesses,
		Kind{Name: Indices, ReadsFiles: true, List: func(ctx context.Context, c Cluster) (map[string]json.RawMessage, error) {
			var all map[string]json.RawMessage
			err := c.AllIndices(ctx, &all, "*.settings")
			return all, err
		}},
		Kind{Name: legacyTemplates, Path: "/_template", ReadsFiles: true},
	)
}

// shelf holds what the cluster has shown, by kind. It lists each kind once, until told to forget it.
type shelf struct {
	cluster Cluster
	shown   map[string]map[string]json.RawMessage
	// mentions holds, by kind and then by text, where that kind's objects have the text.
	mentions map[string]map[string][]mention
}

type mention struct{ name, key string }

func newShelf(cluster Cluster) *shelf {
	return &shelf{cluster, map[string]map[string]json.RawMessage{}, map[string]map[string][]mention{}}
}

func (s *shelf) list(ctx context.Context, kind Kind) (map[string]json.RawMessage, error) {
	if all, known := s.shown[kind.Name]; known {
		return all, nil
	}
	all, err := kind.list(ctx, s.cluster)
	if err == nil {
		s.shown[kind.Name] = all
	}
	return all, err
}

func (s *shelf) forget(kind string) {
	delete(s.shown, kind)
	delete(s.mentions, kind)
}

// usersOf lists the objects and indices that refer to one.
func (s *shelf) usersOf(ctx context.Context, kind Kind, name string) ([]ID, error) {
	var users []ID
	known := slices.Concat(kinds, witnesses)
	for _, use := range kind.UsedBy {
		all, err := s.list(ctx, known[slices.IndexFunc(known, func(k Kind) bool { return k.Name == use.Kind })])
		if err != nil {
			return nil, err
		}
		if use.Keys == nil && all[name] != nil {
			users = append(users, ID{use.Kind, name})
		}
		for _, at := range s.mentionsIn(use.Kind)[name] {
			user := ID{use.Kind, at.name}
			if all[at.name] != nil && user != (ID{kind.Name, name}) &&
				slices.ContainsFunc(use.Keys, func(key string) bool { return strings.HasSuffix(at.key, "."+key) }) {
				users = append(users, user)
			}
		}
	}
	return slices.Compact(users), nil
}

func (s *shelf) mentionsIn(kind string) map[string][]mention {
	if s.mentions[kind] == nil {
		s.mentions[kind] = map[string][]mention{}
		for _, name := range slices.Sorted(maps.Keys(s.shown[kind])) {
			EachText(s.shown[kind][name], func(key, text string) {
				s.mentions[kind][text] = append(s.mentions[kind][text], mention{name, key})
			})
		}
	}
	return s.mentions[kind]
}

// FileReaders returns every object that may name a file of the config folder, declared or not.
func FileReaders(ctx context.Context, c Cluster) (map[ID]json.RawMessage, error) {
	readers := map[ID]json.RawMessage{}
	for _, kind := range slices.Concat(kinds, witnesses) {
		if !kind.ReadsFiles {
			continue
		}
		all, err := kind.list(ctx, c)
		if err != nil {
			return nil, err
		}
		for name, shown := range all {
			readers[ID{kind.Name, name}] = shown
		}
	}
	return readers, nil
}
