package search

import (
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"

	"opensearch-charm/internal/setting"
)

const (
	archivedPrefix = "archived."
	noAzureAccount = "If you want to use an azure repository, you need to define a client configuration."
)

func (n *Network) settingsRoutes() {
	n.HandleElected("GET /_cluster/settings", getSettings)
	n.HandleElected("PUT /_cluster/settings", putSettings)
	n.Handle("POST /_nodes/_local/reload_secure_settings", func(r Request) (int, any) {
		result := object{"name": r.Node.Name}
		var complaints []object
		err := r.Node.reloadKeystore()
		isAzure := func(key string) bool { return strings.HasPrefix(key, "azure.client.") }
		if r.Node.loaded(Azure) && !slices.ContainsFunc(slices.Collect(maps.Keys(r.Node.Keystore)), isAzure) {
			// That keeps no other plugin from reloading.
			complaints = append(complaints, object{"type": "settings_exception", "reason": noAzureAccount})
		}
		if err != nil {
			complaints = append(complaints, object{"type": "illegal_argument_exception", "reason": err.Error()})
		} else {
			r.Changed(r.Node.Name)
		}
		if len(complaints) > 0 {
			complaints[0]["suppressed"], result["reload_exception"] = complaints[1:], complaints[0]
		}
		return http.StatusOK, object{"_nodes": object{"total": 1, "successful": 1, "failed": 0}, "nodes": object{r.Node.disk.id: result}}
	})
}

func getSettings(r Request) (int, any) {
	defaults := setting.Map{}
	if r.URL.Query().Get("include_defaults") == "true" {
		for key := range r.Node.catalog {
			if known, ok := r.Node.Lookup(key); ok && known.Default != "" {
				defaults[key] = setting.Text(known.Default)
			}
		}
		maps.Copy(defaults, r.Node.Settings)
		maps.DeleteFunc(defaults, func(key string, _ setting.Value) bool {
			_, persistent := r.Cluster.Persistent[key]
			_, transient := r.Cluster.Transient[key]
			return persistent || transient
		})
	}
	answer, filter := map[string]setting.Map{}, r.URL.Query().Get("filter_path")
	for scope, values := range map[string]setting.Map{"persistent": r.Cluster.Persistent, "transient": r.Cluster.Transient, "defaults": defaults} {
		answer[scope] = setting.Map{}
		for key, value := range values {
			known, _ := r.Node.Lookup(key)
			if passes, _ := path.Match(filter, scope+"."+key); known.Kind != Filtered && (passes || filter == "") {
				answer[scope][key] = value
			}
		}
	}
	return http.StatusOK, answer
}

// putSettings applies all of an update or none. The manager is the judge.
func putSettings(r Request) (int, any) {
	var update map[string]map[string]*setting.Value
	if err := r.Decode(&update); err != nil || len(update["persistent"])+len(update["transient"]) == 0 {
		return Fail(http.StatusBadRequest, "action_request_validation_exception", "Validation Failed: 1: no settings to update;")
	}
	judge, exception := r.Cluster.Manager, "settings_exception"
	if strings.HasPrefix(judge.Version, "2.") {
		exception = "illegal_argument_exception"
	}
	next := map[string]setting.Map{"transient": maps.Clone(r.Cluster.Transient), "persistent": maps.Clone(r.Cluster.Persistent)}
	var keys []string
	for _, scope := range []string{"transient", "persistent"} {
		for _, key := range slices.Sorted(maps.Keys(update[scope])) {
			value := update[scope][key]
			prefix, wildcard := strings.CutSuffix(key, "*")
			switch known, ok := judge.Lookup(key); {
			case value == nil && (wildcard || strings.HasPrefix(key, archivedPrefix)):
				maps.DeleteFunc(next[scope], func(have string, _ setting.Value) bool {
					return have == key || wildcard && strings.HasPrefix(have, prefix)
				})
			case !ok:
				return Fail(http.StatusBadRequest, exception, "%s setting [%s], not recognized", scope, key)
			case !known.dynamic():
				return Fail(http.StatusBadRequest, exception, "%s setting [%s], not dynamically updateable", scope, key)
			case value == nil:
				delete(next[scope], key)
			default:
				if err := known.check(key, *value); err != nil {
					return Fail(http.StatusBadRequest, "illegal_argument_exception", "%v", err)
				}
				next[scope][key] = *value
			}
			keys = append(keys, key)
		}
	}
	for _, values := range next {
		for _, key := range slices.Sorted(maps.Keys(values)) {
			if strings.HasPrefix(key, archivedPrefix) {
				return Fail(http.StatusBadRequest, exception, "unknown setting [%s] please check that any required plugins are installed, "+
					"or check the breaking changes documentation for removed settings", key)
			}
		}
		// A manager archives what it does not know, such as the keys of a plugin that is gone.
		for key, value := range maps.Clone(values) {
			if _, ok := judge.Lookup(key); !ok {
				delete(values, key)
				values[archivedPrefix+key] = value
			}
		}
	}
	if err := checkWatermarks(next["persistent"]); err != nil {
		return Fail(http.StatusBadRequest, "illegal_argument_exception", "%v", err)
	}
	r.Cluster.Transient, r.Cluster.Persistent = next["transient"], next["persistent"]
	r.Changed(strings.Join(keys, " "))
	r.Cluster.allocate()
	return http.StatusOK, object{"acknowledged": true}
}
