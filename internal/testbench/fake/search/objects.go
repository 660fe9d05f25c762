package search

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"
)

// Objects returns what is stored under an API's path, such as "_ingest/pipeline" or
// "tenants", by name. A test may change it.
func (c *Cluster) Objects(path string) map[string]json.RawMessage {
	if c.objects == nil {
		c.objects = map[string]map[string]json.RawMessage{}
	}
	if c.objects[path] == nil {
		c.objects[path] = map[string]json.RawMessage{}
	}
	return c.objects[path]
}

const (
	componentTemplates = "_component_template"
	indexTemplates     = "_index_template"
)

// refusal is OpenSearch's reason for a 400, or "".
type refusal func(r Request, name string, body json.RawMessage) string

func (n *Network) objectRoutes() {
	for _, kind := range []string{"tenants", "actiongroups"} {
		serveResources(n, kind, func(c *Cluster) map[string]json.RawMessage { return c.Objects(kind) }, slices.Clone)
	}
	for _, path := range []string{"_ingest/pipeline", "_search/pipeline"} {
		n.HandleElected("GET /"+path, func(r Request) (int, any) {
			if len(r.Cluster.Objects(path)) == 0 {
				return http.StatusNotFound, object{}
			}
			return http.StatusOK, r.Cluster.Objects(path)
		})
		n.serveWrites(path, refusePipeline, nil)
	}
	for _, path := range []string{componentTemplates, indexTemplates} {
		n.HandleElected("GET /"+path, func(r Request) (int, any) {
			list := []object{}
			for _, name := range slices.Sorted(maps.Keys(r.Cluster.Objects(path))) {
				list = append(list, object{"name": name, path[1:]: r.Cluster.Objects(path)[name]})
			}
			return http.StatusOK, object{path[1:] + "s": list}
		})
	}
	n.serveWrites(componentTemplates, refuseAnalysis, keepComponent)
	n.serveWrites(indexTemplates, refuseTemplate, nil)
	n.HandleElected("GET /_template", func(Request) (int, any) { return http.StatusOK, object{} })
	n.serveWrites("_scripts", nil, nil)
	n.HandleElected("GET /_cluster/state/metadata", func(r Request) (int, any) {
		return http.StatusOK, object{"metadata": object{"stored_scripts": r.Cluster.Objects("_scripts")}}
	})
}

func (n *Network) serveWrites(path string, refusePut, refuseDelete refusal) {
	serve := func(method string, refuse refusal) {
		n.HandleElected(method+" /"+path+"/{name}", func(r Request) (int, any) {
			name, all := r.PathValue("name"), r.Cluster.Objects(path)
			var body json.RawMessage
			if r.Decode(&body) != nil && all[name] == nil {
				return Fail(http.StatusNotFound, "resource_not_found_exception", "[%s] is missing", name)
			}
			if refuse != nil {
				if reason := refuse(r, name, body); reason != "" {
					return Fail(http.StatusBadRequest, "illegal_argument_exception", "%s", reason)
				}
			}
			if all[name] = body; method == http.MethodDelete {
				delete(all, name)
			}
			r.Changed("")
			return http.StatusOK, object{"acknowledged": true}
		})
	}
	serve(http.MethodPut, refusePut)
	serve(http.MethodDelete, refuseDelete)
}

func refusePipeline(_ Request, _ string, body json.RawMessage) string {
	var pipeline struct{ Processors []object }
	_ = json.Unmarshal(body, &pipeline)
	for _, processor := range pipeline.Processors {
		for kind := range processor {
			if !slices.Contains([]string{"set", "lowercase", "script", "pipeline"}, kind) {
				return "No processor type exists with name [" + kind + "]"
			}
		}
	}
	return ""
}

type template struct {
	Patterns []string `json:"index_patterns"`
	Composed []string `json:"composed_of"`
	Priority int
	Template struct {
		Settings struct {
			Analysis struct{ Filter map[string]filter }
		}
	}
}

func templateOf(body json.RawMessage) (t template) {
	_ = json.Unmarshal(body, &t)
	return t
}

// refuseAnalysis builds a template's analyzers, as the elected manager does.
func refuseAnalysis(r Request, _ string, body json.RawMessage) string {
	for _, f := range templateOf(body).Template.Settings.Analysis.Filter {
		if _, err := r.Cluster.Manager.synonyms(f.Path); f.Path != "" && err != nil {
			return err.Error()
		}
	}
	return ""
}

func refuseTemplate(r Request, name string, body json.RawMessage) string {
	t := templateOf(body)
	for _, component := range t.Composed {
		if r.Cluster.Objects(componentTemplates)[component] == nil {
			return "index template [" + name + "] specifies component templates [" + component + "] that do not exist"
		}
	}
	for other, stored := range r.Cluster.Objects(indexTemplates) {
		if o := templateOf(stored); other != name && o.Priority == t.Priority && slices.Equal(o.Patterns, t.Patterns) {
			return "index template [" + name + "] has index patterns [" + strings.Join(t.Patterns, ", ") + "] matching patterns from existing templates [" + other + "]"
		}
	}
	return refuseAnalysis(r, name, body)
}

func keepComponent(r Request, name string, _ json.RawMessage) string {
	for user, stored := range r.Cluster.Objects(indexTemplates) {
		if slices.Contains(templateOf(stored).Composed, name) {
			return "component templates [" + name + "] cannot be removed as they are still in use by index templates [" + user + "]"
		}
	}
	return ""
}
