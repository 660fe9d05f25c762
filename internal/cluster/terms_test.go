package cluster

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnIndexUsesATermInWhatAPluginCouldDefine(t *testing.T) {
	for definition, want := range map[string]bool{
		`{"settings": {"index.icu.level": "1"}}`:                                                    true,
		`{"settings": {"index.analysis.analyzer.a.filter": ["lowercase", "icu_folding"]}}`:          true,
		`{"mappings": {"_size": {"enabled": true}}}`:                                                true,
		`{"mappings": {"properties": {"a": {"fields": {"b": {"type": "icu_collation_keyword"}}}}}}`: true,
		`{"mappings": {"dynamic_templates": [{"a": {"mapping": {"search_analyzer": "icu_a"}}}]}}`:   true,

		`{"settings": {"index.provided_name": "icu_patients"}}`:          false,
		`{"mappings": {"properties": {"icu_bed": {"type": "keyword"}}}}`: false,
		`{"mappings": {"_meta": {"type": "icu_ward"}}}`:                  false,
	} {
		var index indexDefinition
		require.NoError(t, json.Unmarshal([]byte(definition), &index))
		assert.Equal(t, want, index.uses([]string{"icu_*", "index.icu.*", "_size"}), definition)
	}
}
