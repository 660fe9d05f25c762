package builtin

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/opensearch-project/opensearch-go/v4/opensearchapi"

	"opensearch-charm/internal/api"
	"opensearch-charm/internal/cluster"
	"opensearch-charm/juju"
	"opensearch-charm/plugins"
)

// No API says which plugin a field type or a processor comes from. These are the
// ones of k-NN, and of neural-search, which extends it in the released images.
var (
	vectorFields     = []string{"knn_vector", "semantic", "sparse_vector"}
	vectorProcessors = []string{
		"sparse_encoding", "text_chunking", "text_embedding", "text_image_embedding",
		"agentic_context", "agentic_query_translator", "hybrid_score_explanation", "neural_query_enricher",
		"neural_sparse_two_phase_processor", "normalization-processor", "rerank", "score-ranker-processor",
	}
)

// Check refuses the unload while an index or a pipeline uses what would go. No node
// could open the index's shards, and every request through the pipeline would fail.
func (knn) Check(ctx context.Context, in plugins.Input, cluster plugins.Cluster) error {
	indices, err := vectorIndices(ctx, cluster)
	switch {
	case err != nil:
		return juju.Waiting("waiting to learn whether an index needs k-NN: %v", err)
	case len(indices) > 0:
		return juju.Blocked("cannot unload k-NN while indices need it: turn it back on, or delete %s", some(indices))
	case len(in.Extenders(knnPlugin)) == 0:
		return nil
	}
	for _, kind := range []string{"ingest", "search"} {
		pipelines, err := vectorPipelines(ctx, cluster, kind)
		switch {
		case err != nil:
			return juju.Waiting("waiting to learn whether a pipeline needs k-NN: %v", err)
		case len(pipelines) > 0:
			return juju.Blocked("turn k-NN back on, or delete the %s pipelines that need it through neural-search: %s", kind, some(pipelines))
		}
	}
	return nil
}

func some(names []string) string { return cluster.Some(slices.Sorted(slices.Values(names))) }

// vectorIndices looks at open, closed and hidden indices.
func vectorIndices(ctx context.Context, cluster plugins.Cluster) ([]string, error) {
	var indices map[string]struct {
		Settings struct {
			KNN    string `json:"index.knn"`
			Sparse string `json:"index.sparse"`
		} `json:"settings"`
		Mappings knnField `json:"mappings"`
	}
	// The filter keeps the answer small. It reads a backslash as an escape.
	err := api.Through(cluster).AllIndices(ctx, &indices, `*.settings.index\.knn`, `*.settings.index\.sparse`, "*.mappings.**.type")
	var names []string
	for name, index := range indices {
		if index.Settings.KNN == "true" || index.Settings.Sparse == "true" || index.Mappings.hasVector() {
			names = append(names, name)
		}
	}
	return names, err
}

// knnField is a field of a mapping, or the mapping itself.
type knnField struct {
	Type       string              `json:"type"`
	Properties map[string]knnField `json:"properties"`
	Fields     map[string]knnField `json:"fields"`
	// DynamicTemplates, at the root, describe fields that are yet to come.
	DynamicTemplates []map[string]knnField `json:"dynamic_templates"`
	Mapping          *knnField             `json:"mapping"`
}

func (f knnField) hasVector() bool {
	for _, children := range slices.Concat(f.DynamicTemplates, []map[string]knnField{f.Properties, f.Fields}) {
		for _, child := range children {
			if child.hasVector() {
				return true
			}
		}
	}
	return slices.Contains(vectorFields, f.Type) || f.Mapping != nil && f.Mapping.hasVector()
}

func vectorPipelines(ctx context.Context, cluster plugins.Cluster, kind string) ([]string, error) {
	var pipelines map[string]any
	var err error
	if kind == "ingest" {
		err = api.Through(cluster).Send(ctx, http.MethodGet, opensearchapi.IngestGetReq{}, &pipelines)
	} else {
		err = cluster.Do(ctx, http.MethodGet, "/_search/pipeline", nil, &pipelines)
	}
	if api.HasStatus(err, http.StatusNotFound) {
		// That is the answer while there is none.
		return nil, nil
	}
	var names []string
	for name, pipeline := range pipelines {
		if hasVectorProcessor("", pipeline) {
			names = append(names, name)
		}
	}
	return names, err
}

// hasVectorProcessor walks the part of a pipeline that lies under a key, as JSON
// decodes it. Processors nest, in foreach and on_failure.
func hasVectorProcessor(key string, part any) bool {
	switch part := part.(type) {
	case []any:
		return slices.ContainsFunc(part, func(item any) bool { return hasVectorProcessor(key, item) })
	case map[string]any:
		processor := strings.HasSuffix(key, "processors") || key == "processor" || key == "on_failure"
		for name, child := range part {
			if processor && slices.Contains(vectorProcessors, name) || hasVectorProcessor(name, child) {
				return true
			}
		}
	}
	return false
}
