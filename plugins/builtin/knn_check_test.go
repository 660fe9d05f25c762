package builtin

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/plugins"
)

func imageWithNeuralSearch(version string) plugins.Input {
	in := fullImage(version)
	in.Installed["opensearch-neural-search"] = plugins.Installed{Extends: []string{"opensearch-knn"}}
	return in
}

func TestKNNTakesWhatCannotLoadWithoutIt(t *testing.T) {
	in := imageWithNeuralSearch("3.5.0")
	in.Installed["on-top"] = plugins.Installed{Extends: []string{"opensearch-neural-search"}}
	in.Installed["tolerant"] = plugins.Installed{Extends: []string{"opensearch-knn;optional=true"}}
	source := shippedSource(t, "knn", in, knnOff)
	require.NoError(t, source.Err)
	assert.Equal(t, []string{"opensearch-knn", "on-top", "opensearch-neural-search"}, source.Diff.Unload)
	assert.Empty(t, shippedSource(t, "knn", imageWithNeuralSearch("2.19.1"), knnOff).Diff.Unload)
}

func TestTheKNNGuardKnowsWhatUsesNeuralSearch(t *testing.T) {
	const indices, ingest, search = "/_all", "/_ingest/pipeline", "/_search/pipeline"
	for name, c := range map[string]struct{ path, answer, want string }{
		"nothing":        {indices, `{}`, ""},
		"sparse index":   {indices, `{"a": {"settings": {"index.sparse": "true"}}}`, "indices need it"},
		"semantic field": {indices, `{"a": {"mappings": {"properties": {"text": {"type": "semantic"}}}}}`, "indices need it"},
		"embedding":      {ingest, `{"a": {"processors": [{"text_embedding": {}}]}, "b": {"processors": [{"trim": {}}]}}`, "ingest pipelines .*: a$"},
		"in foreach":     {ingest, `{"a": {"processors": [{"foreach": {"processor": {"text_chunking": {}}}}]}}`, "ingest pipelines"},
		"on failure":     {ingest, `{"a": {"processors": [{"trim": {"on_failure": [{"sparse_encoding": {}}]}}]}}`, "ingest pipelines"},
		"hybrid search":  {search, `{"a": {"phase_results_processors": [{"normalization-processor": {}}]}}`, "search pipelines .*: a$"},
		"users' words":   {ingest, `{"rerank": {"processors": [{"set": {"field": "rerank", "value": {"text_embedding": 1}}}]}}`, ""},
		"no answer":      {search, "", "waiting to learn whether a pipeline"},
	} {
		err := knn{}.Check(t.Context(), imageWithNeuralSearch("3.5.0"), answering{do: func(_ context.Context, _, path string, _, result any) error {
			switch path, _, _ = strings.Cut(path, "?"); {
			case path == c.path && c.answer == "":
				return errors.New("no manager")
			case path == c.path:
				return json.Unmarshal([]byte(c.answer), result)
			case path == indices:
				return json.Unmarshal([]byte(`{}`), result)
			}
			return &plugins.APIError{Status: http.StatusNotFound}
		}})
		if c.want == "" {
			require.NoError(t, err, name)
		} else {
			require.Error(t, err, name)
			assert.Regexp(t, c.want, err.Error(), name)
		}
	}
}
