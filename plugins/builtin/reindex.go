package builtin

import (
	"context"

	"opensearch-charm/plugins"
)

func init() {
	plugins.Register(reindex{})
}

// reindex lets the reindex API copy from other clusters.
type reindex struct{}

const (
	reindexAllowlistKey = "reindex.remote.allowlist"
	reindexRetriesKey   = "reindex.remote.retry.max_count"
	reindexBackoffKey   = "reindex.remote.retry.initial_backoff"
)

func (reindex) Info() plugins.Info {
	return plugins.Info{
		Name:        "reindex",
		Description: "Lets the reindex API copy from other clusters.",
		Versions:    ">=2.19, <4",
		Needs:       "reindex",
		Options: []plugins.Option{
			{
				Name: "allowlist", Type: plugins.ListOption, Required: true,
				Description: "The host:port of each cluster, with no scheme. A * matches any text.",
				Constraints: map[string]plugins.Value{"pattern": *plugins.Text(`[\w.*:\[\]-]+:[0-9*]+`)},
			},
			{
				Name: "retries", Type: plugins.IntOption, Description: "How often a failed request to them is tried again.",
				Constraints: map[string]plugins.Value{"range": *plugins.Text("1..100")},
			},
			{
				Name: "retry_backoff", Type: plugins.StringOption, Description: "The wait before the first retry, from 50ms to 5s.",
				Constraints: map[string]plugins.Value{"pattern": *plugins.Text(`([5-9]\d|[1-9]\d\d|[1-4]\d\d\d|5000)ms|[1-5]s`)},
			},
		},
		Keys: []plugins.Declaration{
			{Key: reindexAllowlistKey, Kind: plugins.Static, Default: plugins.List()},
			{Key: reindexRetriesKey, Kind: plugins.Dynamic, Default: plugins.Text("15")},
			{Key: reindexBackoffKey, Kind: plugins.Dynamic, Default: plugins.Text("500ms")},
		},
	}
}

func (reindex) Diff(_ context.Context, in plugins.Input) (plugins.Diff, error) {
	return plugins.Diff{Settings: map[string]*plugins.Value{
		reindexAllowlistKey: in.Option("allowlist"),
		reindexRetriesKey:   in.Option("retries"),
		reindexBackoffKey:   in.Option("retry_backoff"),
	}}, nil
}
