package object

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"

	"opensearch-charm/internal/api"
)

// PutBack makes the objects of GlobalKinds the saved ones again, after a restore of global
// state has replaced them. It returns OpenSearch's reasons for what it refuses.
func PutBack(ctx context.Context, client *api.Client, saved Set) (map[ID]string, error) {
	live, err := Export(ctx, client, GlobalKinds)
	if err != nil {
		return nil, err
	}
	changed, added := maps.Clone(saved), maps.Clone(live)
	maps.DeleteFunc(changed, func(id ID, _ json.RawMessage) bool { return live[id] != nil && same(id.Kind, saved[id], live[id]) })
	maps.DeleteFunc(added, func(id ID, _ json.RawMessage) bool { return saved[id] != nil })
	deletions := added.ranked()
	slices.Reverse(deletions)

	// Two index templates of one priority may not overlap, and a data stream may at no
	// moment lack one. So one that is in the way may have to step aside, or to match nothing.
	priorities := map[ID]int{}
	for i, id := range live.Of([]string{indexTemplates}).ranked() {
		priorities[id] = math.MaxInt32 - i
	}
	rewrite := func(id ID, change fields) error {
		body := fieldsOf(live[id])
		maps.Copy(body, change)
		return Write(ctx, client, id, body.encode())
	}
	do := func(id ID) error {
		if saved[id] != nil {
			return Write(ctx, client, id, saved[id])
		}
		return kindOf(id.Kind).delete(ctx, Cluster{Client: client}, id.Name, nil)
	}
	refusals, err := WriteAll(slices.Concat(changed.ranked(), deletions), do)
	if err != nil || len(refusals) == 0 {
		return refusals, err
	}
	left := slices.SortedFunc(maps.Keys(refusals), CompareIDs)
	inTheWay := slices.DeleteFunc(slices.Clone(left), func(id ID) bool { return priorities[id] == 0 })
	if _, err := WriteAll(inTheWay, func(id ID) error { return rewrite(id, fields{"priority": priorities[id]}) }); err != nil {
		return nil, err
	}
	return WriteAll(left, func(id ID) error {
		if priorities[id] != 0 && saved[id] == nil {
			nothing := fields{"priority": priorities[id], "index_patterns": []string{fmt.Sprintf(".juju-nothing-%d", priorities[id])}}
			if err := rewrite(id, nothing); err != nil {
				return err
			}
		}
		return do(id)
	})
}
