package object

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"opensearch-charm/internal/api"
)

// The kinds that a backup holds, in the groups that a restore can choose.
var (
	TemplateKinds = []string{legacyTemplates, ComponentTemplates, indexTemplates}
	PipelineKinds = []string{storedScripts, ingestPipelines, searchPipelines}
	// GlobalKinds are those in the cluster's global state.
	GlobalKinds = slices.Concat(TemplateKinds, PipelineKinds)
)

// Set is objects as a cluster has them, each as the body that would write it again.
type Set map[ID]json.RawMessage

// FormatVersion implements stored.Format.
func (Set) FormatVersion() int { return 1 }

// Of returns the objects of some kinds.
func (s Set) Of(kinds []string) Set {
	some := Set{}
	for id, body := range s {
		if slices.Contains(kinds, id.Kind) {
			some[id] = body
		}
	}
	return some
}

// ranked puts each object after those that it may refer to.
func (s Set) ranked() []ID {
	ranks := map[string]int{}
	for _, kind := range kinds {
		ranks[kind.Name] = kind.Rank
	}
	return slices.SortedFunc(maps.Keys(s), func(a, b ID) int { return cmp.Or(ranks[a.Kind]-ranks[b.Kind], CompareIDs(a, b)) })
}

// kindOf is for the kinds that a Set can have.
func kindOf(name string) Kind {
	known := slices.Concat(kinds, witnesses)
	return known[slices.IndexFunc(known, func(k Kind) bool { return k.Name == name })]
}

// Export reads every object of some kinds. Users come without their passwords.
func Export(ctx context.Context, client *api.Client, kinds []string) (Set, error) {
	set := Set{}
	for _, kind := range kinds {
		all, err := kindOf(kind).list(ctx, Cluster{Client: client})
		if err != nil {
			return nil, fmt.Errorf("cannot read the %s: %w", kind, err)
		}
		for name, shown := range all {
			if set[ID{kind, name}], err = bodyOf(kind, shown); err != nil {
				return nil, fmt.Errorf("cannot read %s: %w", ID{kind, name}, err)
			}
		}
	}
	return set, nil
}

// bodyOf keeps the order of keys, which some processors of a pipeline heed.
func bodyOf(kind string, shown json.RawMessage) (json.RawMessage, error) {
	switch kind {
	case storedScripts:
		return json.Marshal(map[string]json.RawMessage{"script": shown})
	case ComponentTemplates, indexTemplates:
		var item map[string]json.RawMessage
		err := json.Unmarshal(shown, &item)
		return item[kind[:len(kind)-1]], err
	}
	return shown, nil
}

// Write creates or replaces one object of a Set.
func Write(ctx context.Context, client *api.Client, id ID, body json.RawMessage) error {
	if id.Kind == Users && serviceAccount(body) {
		return patchUser(ctx, client, id.Name, body)
	}
	return client.Do(ctx, http.MethodPut, under(kindOf(id.Kind).Path, id.Name), body, nil)
}

// WriteAll does each task, again while one may have cleared the way for another. It
// returns OpenSearch's reasons for those that it still refuses.
func WriteAll(ids []ID, do func(ID) error) (map[ID]string, error) {
	for {
		refusals := map[ID]string{}
		var left []ID
		for _, id := range ids {
			err := do(id)
			// The security API says so when somebody else wrote at the same moment.
			for tries := 0; tries < 3 && api.HasStatus(err, http.StatusConflict); tries++ {
				err = do(id)
			}
			if reason, refused := Refusal(err); refused {
				refusals[id], left = reason, append(left, id)
			} else if err != nil {
				return nil, fmt.Errorf("cannot write %s: %w", id, err)
			}
		}
		if len(left) == 0 || len(left) == len(ids) {
			return refusals, nil
		}
		ids = left
	}
}
