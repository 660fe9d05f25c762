package cluster

import (
	"context"
	"path"
	"slices"
	"strings"

	"opensearch-charm/internal/api"
	"opensearch-charm/internal/setting"
)

// IndicesUsing names the indices, open, closed or hidden, that use one of the
// terms, in which "*" stands for any text.
func IndicesUsing(ctx context.Context, client *api.Client, terms []string) ([]string, error) {
	var indices map[string]indexDefinition
	if err := client.AllIndices(ctx, &indices, "*.settings", "*.mappings"); err != nil {
		return nil, err
	}
	var names []string
	for name, index := range indices {
		if index.uses(terms) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, nil
}

type indexDefinition struct {
	Settings setting.Map    `json:"settings"`
	Mappings map[string]any `json:"mappings"`
}

// uses looks at the keys and values of the settings, at the mapping's own keys,
// such as _size, and at the types and analyzers of its fields.
func (d indexDefinition) uses(terms []string) bool {
	var words []string
	for key, value := range d.Settings {
		if key != "index.provided_name" {
			words = append(append(words, key), value.Items()...)
		}
	}
	for key, value := range d.Mappings {
		if key != "_meta" {
			words = appendTypes(append(words, key), key, value)
		}
	}
	return slices.ContainsFunc(terms, func(term string) bool {
		return slices.ContainsFunc(words, func(word string) bool {
			matches, _ := path.Match(term, word)
			return matches
		})
	})
}

// appendTypes walks a part of a mapping, as JSON decodes it.
func appendTypes(words []string, key string, part any) []string {
	switch part := part.(type) {
	case string:
		if key == "type" || strings.HasSuffix(key, "analyzer") {
			words = append(words, part)
		}
	case []any:
		for _, item := range part {
			words = appendTypes(words, key, item)
		}
	case map[string]any:
		for key, child := range part {
			words = appendTypes(words, key, child)
		}
	}
	return words
}
