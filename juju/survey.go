package juju

import (
	"maps"
	"slices"
	"strings"
)

// unrelatedKey holds, in the unit's state, the endpoints that had no relation.
const unrelatedKey = "unrelated-endpoints-v1"

// SurveyRelations spares update-status one call for each endpoint that has no
// relation. Any other hook asks about all of them, and notes the answer. The note
// holds because Juju runs relation-created before update-status, provided that
// every relation hook calls this. Endpoints that it does not name are asked about.
func (c *Client) SurveyRelations(meta Metadata) error {
	if c.Event.Kind == UpdateStatus {
		state, err := c.State()
		for endpoint := range strings.FieldsSeq(state[unrelatedKey]) {
			c.facts[factKey("relation-ids", endpoint, jsonFormat)] = fact{out: []byte("[]")}
		}
		return err
	}
	var unrelated []string
	for _, endpoint := range slices.Concat(slices.Sorted(maps.Keys(meta.Provides)), slices.Sorted(maps.Keys(meta.Requires))) {
		relations, err := c.Relations(endpoint)
		if err != nil {
			return err
		}
		if len(relations) == 0 {
			unrelated = append(unrelated, endpoint)
		}
	}
	return c.SetState(unrelatedKey, strings.Join(unrelated, " "))
}
