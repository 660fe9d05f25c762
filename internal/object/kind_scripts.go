package object

import (
	"context"
	"encoding/json"
)

const storedScripts = "stored_scripts"

func init() {
	register(Kind{
		Name: storedScripts, Rank: 10, Path: "/_scripts", List: listScripts,
		UsedBy: []Use{{ingestPipelines, []string{"script.id", "if.id"}}, {searchPipelines, []string{"script.id"}}},
	})
}

// listScripts reads the cluster's state, since no API lists them.
func listScripts(ctx context.Context, c Cluster) (map[string]json.RawMessage, error) {
	var state struct {
		Metadata struct {
			Scripts map[string]json.RawMessage `json:"stored_scripts"`
		} `json:"metadata"`
	}
	err := get(ctx, c, "/_cluster/state/metadata?filter_path=metadata.stored_scripts", &state)
	return state.Metadata.Scripts, err
}
