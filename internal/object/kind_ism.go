package object

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
)

// ISMPlugin is the OpenSearch plugin that serves policies, and refreshes search analyzers.
const ISMPlugin = "opensearch-index-management"

const (
	policiesPath   = "/_plugins/_ism/policies"
	managedIndices = "managed_indices"
	// The plugin's lists are searches, of 20 hits unless told otherwise, and this many at most.
	allHits = "?size=10000"
)

func init() {
	register(Kind{
		Name: "ism_policies", Rank: 60, Needs: ISMPlugin,
		Path: policiesPath, List: listOf(policiesPath+allHits, "policies", "_id"), Put: putPolicy,
		UsedBy: []Use{{managedIndices, []string{"index_state_management.policy_id"}}},
	})
	witnesses = append(witnesses, Kind{Name: managedIndices, Path: "/_plugins/_ism/explain" + allHits})
}

// putPolicy says which version it replaces, without which the plugin only creates.
func putPolicy(ctx context.Context, c Cluster, name string, body, shown json.RawMessage) error {
	path := under(policiesPath, name)
	if last := fieldsOf(shown); shown != nil {
		path += fmt.Sprintf("?if_seq_no=%v&if_primary_term=%v", last["_seq_no"], last["_primary_term"])
	}
	return c.Do(ctx, http.MethodPut, path, body, nil)
}
