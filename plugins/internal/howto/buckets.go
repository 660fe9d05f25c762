package builtin

import (
	"context"

	"opensearch-charm/plugins"
)

func init() { plugins.Register(buckets{}) }

type buckets struct{}

func (buckets) Info() plugins.Info {
	return plugins.Info{
		Name:        "buckets",
		Description: "Limits the buckets of one aggregation.",
		Options: []plugins.Option{{
			Name: "limit", Type: plugins.IntOption, Default: plugins.Text("10000"),
			Constraints: map[string]plugins.Value{"range": *plugins.Text("1..1000000")},
		}},
		Keys: []plugins.Declaration{{Key: "search.max_buckets", Kind: plugins.Dynamic}},
	}
}

func (buckets) Diff(_ context.Context, in plugins.Input) (plugins.Diff, error) {
	// A plugin that is off has no options, so this deletes the key.
	return plugins.Diff{Settings: map[string]*plugins.Value{"search.max_buckets": in.Option("limit")}}, nil
}
