package builtin

import (
	"context"

	"opensearch-charm/plugins"
)

func init() {
	plugins.Register(knn{})
}

// knn is vector search. OpenSearch 2 has a setting that turns it off. Version 3
// has none, so there the node must not load it, nor any plugin that extends it.
type knn struct{}

var _ plugins.Guard = knn{}

const (
	knnPlugin         = "opensearch-knn"
	knnSwitchKey      = "knn.plugin.enabled"
	knnSwitchVersions = "<3"
)

// knnOptions pairs each option with the key that it sets.
var knnOptions = []struct {
	option plugins.Option
	key    plugins.Declaration
}{
	{
		plugins.Option{
			Name: "index_threads", Type: plugins.IntOption, Description: "Threads that build a native index.",
			Constraints: map[string]plugins.Value{"range": *plugins.Text("1..32")},
		},
		// From 3.2 the default depends on the number of processors.
		plugins.Declaration{Key: "knn.algo_param.index_thread_qty", Kind: plugins.Dynamic},
	},
	{
		plugins.Option{Name: "circuit_breaker", Type: plugins.BoolOption, Description: "Whether the memory of native indexes is limited."},
		plugins.Declaration{Key: "knn.memory.circuit_breaker.enabled", Kind: plugins.Dynamic, Default: plugins.Text("true")},
	},
	{
		plugins.Option{
			Name: "memory_limit", Type: plugins.StringOption, Description: "That limit: a share of the memory outside the heap, or a size.",
			Constraints: map[string]plugins.Value{"pattern": *plugins.Text(`(?i)(100|\d\d?(\.\d+)?)%|\d+(b|[kmgt]b?)`)},
		},
		plugins.Declaration{Key: "knn.memory.circuit_breaker.limit", Kind: plugins.Dynamic, Default: plugins.Text("50%")},
	},
	{
		plugins.Option{Name: "cache_expiry", Type: plugins.BoolOption, Description: "Whether idle native indexes leave memory."},
		plugins.Declaration{Key: "knn.cache.item.expiry.enabled", Kind: plugins.Dynamic, Default: plugins.Text("false")},
	},
	{
		plugins.Option{
			Name: "cache_expiry_time", Type: plugins.StringOption, Description: "After how long they do.",
			Constraints: map[string]plugins.Value{"pattern": *plugins.Text(`[1-9]\d*[mhd]`)},
		},
		plugins.Declaration{Key: "knn.cache.item.expiry.minutes", Kind: plugins.Dynamic, Default: plugins.Text("3h")},
	},
}

func (knn) Info() plugins.Info {
	info := plugins.Info{
		Name:        "knn",
		Aliases:     []string{knnPlugin},
		Description: "Searches vectors for their nearest neighbours.",
		Versions:    ">=2.19, <4",
		Needs:       knnPlugin,
		OnByDefault: true,
		Switch:      "plugin_opensearch_knn",
		Keys: []plugins.Declaration{
			{Key: knnSwitchKey, Kind: plugins.Dynamic, Default: plugins.Text("true"), Versions: knnSwitchVersions},
			{Key: "knn.faiss.*.disabled", Kind: plugins.Static, Default: plugins.Text("false")},
		},
	}
	for _, o := range knnOptions {
		info.Options = append(info.Options, o.option)
		info.Keys = append(info.Keys, o.key)
	}
	return info
}

func (knn) Diff(_ context.Context, in plugins.Input) (plugins.Diff, error) {
	diff := plugins.Diff{Settings: map[string]*plugins.Value{}}
	for _, o := range knnOptions {
		diff.Settings[o.key.Key] = in.Option(o.option.Name)
	}
	switch hasSwitch := in.Within(knnSwitchVersions); {
	case hasSwitch && in.Enabled:
		diff.Settings[knnSwitchKey] = nil
	case hasSwitch:
		diff.Settings[knnSwitchKey] = plugins.Text("false")
	case !in.Enabled:
		diff.Unload = append([]string{knnPlugin}, in.Extenders(knnPlugin)...)
	}
	return diff, nil
}
