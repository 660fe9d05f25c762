package catalog

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"opensearch-charm/internal/setting"
)

func TestLookup(t *testing.T) {
	for claim, c := range map[string]struct {
		version, key string
		want         Setting
	}{
		"a dynamic key has its default":        {"3.5.0", "search.max_buckets", Setting{setting.Dynamic, new(setting.Text("65535"))}},
		"another minor release has no default": {"3.1.0", "search.max_buckets", Setting{Verdict: setting.Dynamic}},
		"a static key is static":               {"2.19.1", "http.max_header_size", Setting{Verdict: setting.Static}},
		"a key with a free part is known":      {"2.19.1", "logger.org.opensearch.http", Setting{Verdict: setting.Dynamic}},
		"each major version has its own keys":  {"3.5.0", "knn.plugin.enabled", Setting{}},
		"a default by machine is left out":     {"3.5.0", "indices.recovery.max_concurrent_remote_store_streams", Setting{Verdict: setting.Dynamic}},
		"the start of a key is no key":         {"3.5.0", "search.max", Setting{}},
	} {
		assert.Equal(t, c.want, Lookup(c.version, c.key), claim)
	}
}

func TestNearest(t *testing.T) {
	for typed, meant := range map[string]string{
		"search.max_bucket": "search.max_buckets", "serach.max_buckets": "search.max_buckets", "http.cors.enable": "http.cors.enabled",
		"search.max_buckets": "", "plugins.ml_commons.only_run_on_ml_node": "", "a": "",
	} {
		assert.Equal(t, meant, Nearest("3.5.0", typed), typed)
	}
}
