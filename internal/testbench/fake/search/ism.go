package search

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strconv"
)

// ISM is the plugin that serves policies and refreshes search analyzers. No test image
// has it, so this file follows its source, opensearch-project/index-management: each
// function names the classes.
const ISM = "opensearch-index-management"

// Policies is the path under which Cluster.Objects has the policies, as their list shows them.
const Policies = "_plugins/_ism/policies"

type storedPolicy struct {
	ID          string `json:"_id"`
	SeqNo       int    `json:"_seq_no"`
	PrimaryTerm int    `json:"_primary_term"`
	Policy      object `json:"policy"`
}

func (n *Network) ismRoutes() {
	for pattern, handler := range map[string]Handler{
		"GET /" + Policies: listPolicies, "PUT /" + Policies + "/{name}": putPolicy, "DELETE /" + Policies + "/{name}": deletePolicy,
		"GET /_plugins/_ism/explain": explainManaged, "POST /_plugins/_refresh_search_analyzers/{index}": refreshAnalyzers,
	} {
		n.HandleElected(pattern, func(r Request) (int, any) {
			if !r.Node.loaded(ISM) {
				return http.StatusBadRequest, object{"error": "no handler found for uri [" + r.URL.Path + "] and method [" + r.Method + "]"}
			}
			return handler(r)
		})
	}
}

// page returns as many names as a search with the request's size finds: see getSearchParams.
func page(r Request, names []string) []string {
	size, _ := strconv.Atoi(cmp.Or(r.URL.Query().Get("size"), "20"))
	return names[:min(size, len(names))]
}

// listPolicies follows TransportGetPoliciesAction and GetPoliciesResponse.
func listPolicies(r Request) (int, any) {
	all, list := r.Cluster.Objects(Policies), []json.RawMessage{}
	for _, name := range page(r, slices.Sorted(maps.Keys(all))) {
		list = append(list, all[name])
	}
	return http.StatusOK, object{"policies": list, "total_policies": len(all)}
}

// putPolicy follows RestIndexPolicyAction, Policy and TransportIndexPolicyAction.
func putPolicy(r Request) (int, any) {
	name, all, query := r.PathValue("name"), r.Cluster.Objects(Policies), r.URL.Query()
	var given, last storedPolicy
	_ = r.Decode(&given)
	states, _ := given.Policy["states"].([]any)
	switch {
	case given.Policy == nil:
		return Fail(http.StatusBadRequest, "parsing_exception", "Failed to parse object: expecting token of type [START_OBJECT]")
	case len(states) == 0:
		return Fail(http.StatusBadRequest, "illegal_argument_exception", "Policy must contain at least one State")
	case !slices.ContainsFunc(states, func(state any) bool { return state.(object)["name"] == given.Policy["default_state"] }):
		return Fail(http.StatusBadRequest, "illegal_argument_exception", "Policy must have a valid default state")
	}
	// Without a version it only creates.
	exists, versioned := json.Unmarshal(all[name], &last) == nil, query.Has("if_seq_no") && query.Has("if_primary_term")
	if exists != versioned || exists && (query.Get("if_seq_no") != strconv.Itoa(last.SeqNo) || query.Get("if_primary_term") != strconv.Itoa(last.PrimaryTerm)) {
		return Fail(http.StatusConflict, "version_conflict_engine_exception", "[%s]: version conflict", name)
	}
	// The numbers grow with every write to the plugin's index, those of its jobs too.
	given.ID, given.SeqNo, given.PrimaryTerm = name, 1_000_000+r.Node.network.Version, 1
	maps.Copy(given.Policy, object{"policy_id": name, "last_updated_time": r.Node.network.now().UnixMilli(), "schema_version": 21, "error_notification": nil})
	all[name], _ = json.Marshal(given)
	r.Changed("")
	if exists {
		return http.StatusOK, given
	}
	return http.StatusCreated, given
}

// deletePolicy follows TransportDeletePolicyAction, which does not ask whether an index uses it.
func deletePolicy(r Request) (int, any) {
	name := r.PathValue("name")
	if r.Cluster.Objects(Policies)[name] == nil {
		return Fail(http.StatusNotFound, "status_exception", "Policy %s is not found", name)
	}
	delete(r.Cluster.Objects(Policies), name)
	r.Changed("")
	return http.StatusOK, object{"_id": name, "result": "deleted"}
}

// explainManaged follows ExplainResponse.
func explainManaged(r Request) (int, any) {
	indices := r.Cluster.Indices
	managed := slices.DeleteFunc(slices.Sorted(maps.Keys(indices)), func(name string) bool { return indices[name].Policy == "" })
	answer := object{"total_managed_indices": len(managed)}
	for _, name := range page(r, managed) {
		policy := indices[name].Policy
		answer[name] = object{
			"index.plugins.index_state_management.policy_id": policy, "index.opendistro.index_state_management.policy_id": policy,
			"index": name, "policy_id": policy, "enabled": true,
		}
	}
	return http.StatusOK, answer
}

// refreshAnalyzers follows TransportRefreshSearchAnalyzerAction and RefreshSearchAnalyzerResponse.
// A copy that fails does so inside a 200.
func refreshAnalyzers(r Request) (int, any) {
	index := r.Cluster.Indices[r.PathValue("index")]
	if index == nil {
		return Fail(http.StatusNotFound, "index_not_found_exception", "no such index [%s]", r.PathValue("index"))
	}
	total, failed := 0, 0
	for _, s := range index.shards {
		for _, one := range s.copies {
			if total++; one.node == nil || !index.Updateable {
				continue
			}
			if synonyms, err := one.node.synonyms(index.Synonyms); err != nil {
				failed++
			} else {
				one.analyzers.synonyms = synonyms
			}
		}
	}
	details := []object{}
	if failed == 0 && index.Updateable {
		details = append(details, object{"index": index.Name, "refreshed_analyzers": []string{"search"}})
	}
	r.Changed("")
	return http.StatusOK, object{"_shards": object{"total": total, "successful": total - failed, "failed": failed}, "successful_refresh_details": details}
}
