package search

import (
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// analyzers is what a copy of a shard has loaded on a node.
type analyzers struct {
	node     *Node
	since    time.Time
	synonyms string
}

type filter struct {
	Path string `json:"synonyms_path"`
}

func (i *Index) addSynonyms(settings object) {
	if i.Synonyms == "" {
		return
	}
	settings["index.analysis.analyzer.search.tokenizer"], settings["index.analysis.analyzer.search.filter"] = "standard", []string{"lowercase", "same"}
	settings["index.analysis.filter.same.type"], settings["index.analysis.filter.same.synonyms_path"] = "synonym_graph", i.Synonyms
	settings["index.analysis.filter.same.updateable"] = strconv.FormatBool(i.Updateable)
}

func (n *Node) synonyms(path string) (string, error) {
	content, err := n.read(path)
	if err != nil {
		return "", refuse("IOException while reading synonyms_path: file not readable")
	}
	for line := range strings.Lines(string(content)) {
		if strings.Count(line, "=>") > 1 {
			return "", refuse("Failed to build synonyms")
		}
	}
	return string(content), nil
}

// loadAnalyzers has each copy that is new on its node read its file.
func (c *Cluster) loadAnalyzers() {
	c.eachShard(func(index *Index, _ int, s *shard) {
		for _, one := range s.copies {
			if one.node == nil || one.analyzers.node == one.node {
				continue
			}
			one.analyzers = analyzers{node: one.node, since: c.network.now()}
			if index.Synonyms == "" {
				continue
			}
			var err error
			if one.analyzers.synonyms, err = one.node.synonyms(index.Synonyms); err != nil {
				c.Unreadable = append(c.Unreadable, index.Name+" on "+one.node.Name+": "+err.Error())
			}
		}
	})
}

// Loaded returns the synonyms that each copy of an index searches with.
func (i *Index) Loaded() (all []string) {
	for _, s := range i.shards {
		for _, one := range s.copies {
			all = append(all, one.analyzers.synonyms)
		}
	}
	return all
}

// Reopen closes and opens an index.
func (c *Cluster) Reopen(name string) {
	for _, s := range c.Indices[name].shards {
		for _, one := range s.copies {
			one.analyzers = analyzers{}
		}
	}
	c.loadAnalyzers()
}

func (n *Network) analysisRoutes() {
	n.Handle("POST /_analyze", func(r Request) (int, any) {
		var body struct{ Filter []json.RawMessage }
		_ = r.Decode(&body)
		for _, given := range body.Filter {
			var f filter
			if json.Unmarshal(given, &f) != nil || f.Path == "" {
				continue
			}
			if _, err := r.Node.synonyms(f.Path); err != nil {
				return Fail(http.StatusBadRequest, "illegal_argument_exception", "%v", err)
			}
		}
		return http.StatusOK, object{"tokens": []object{}}
	})
	n.HandleElected("GET /_recovery", func(r Request) (int, any) {
		indices := map[string]map[string][]object{}
		r.Cluster.eachShard(func(index *Index, _ int, s *shard) {
			for _, one := range s.copies {
				if one.analyzers.node != nil {
					indices[index.Name] = map[string][]object{
						"shards": append(indices[index.Name]["shards"], object{"start_time_in_millis": one.analyzers.since.UnixMilli()}),
					}
				}
			}
		})
		return http.StatusOK, indices
	})
}
