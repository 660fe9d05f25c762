package model_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/testbench/model"
)

func TestReadCharmRefusesWhatJujuRefuses(t *testing.T) {
	for _, c := range []struct{ old, new, want string }{
		{"summary: s", "", "mandatory"},
		{"name: demo", "name: ../demo", "not a valid charm name"},
		{"feed:", "juju-feed:", "not a valid endpoint name"},
		{"feed:", "source:", "declared twice"},
		{"peers: demo_peers", "peers: juju-info", "reserved interface"},
		{"box:", "charm:", "not a valid container name"},
		{"resource: image", "resource: extra", "must name an oci-image"},
		{"resource: image", "uid: 1000, resource: image", "reserved"},
		{"storage: data,", "storage: logs,", "declared storage"},
		{"type: filesystem", "type: block", "only filesystem"},
		{", filename: extra.zip", "", "needs a filename"},
		{"options:", "settings:", `"options" key is missing`},
		{"type: int, default: 1", "type: int, default: one", "not of type int"},
		{"type: boolean", "type: bool", "unknown type"},
		{"backup:", "Back_up:", "not a valid action name"},
		{"name: {type: string}", "name: {$ref: x}", "not allowed"},
		{"name: {type: string}", "name: {type: text}", `action "backup"`},
	} {
		edit := strings.NewReplacer(c.old, c.new).Replace
		_, err := model.ReadCharm(charmFiles(edit(metadata), edit(config), edit(actions)))
		assert.ErrorContains(t, err, c.want, c.new)
	}
}

func TestRefreshRefusesAnIncompatibleCharm(t *testing.T) {
	w := related(t, 1)
	for _, c := range []struct{ old, new, want string }{
		{"name: demo", "name: other", `runs charm "demo"`},
		{"location: /data", "location: /else", "storage declarations"},
		{"location: /data", "location: /data, minimum-size: 2G", "storage declarations"},
		{"location: /data", "location: /data, description: Reworded.", "storage declarations"},
		{"feed:", "food:", "would break relation"},
	} {
		charm, err := model.ReadCharm(charmFiles(strings.Replace(metadata, c.old, c.new, 1), config, actions))
		require.NoError(t, err)
		assert.ErrorContains(t, w.Refresh("a", charm, nil), c.want)
	}
	assert.Empty(t, w.settle())
}
