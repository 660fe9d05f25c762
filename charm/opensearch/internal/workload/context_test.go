package workload

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"opensearch-charm/internal/node"
)

// A node that does not know the setting would not start.
func TestOnlyALoadedGCSPluginOf34OrLaterGetsATrustStore(t *testing.T) {
	const gcs = "repository-gcs"
	zip := node.Inputs{Install: map[string]string{gcs: "digest"}}
	assert.True(t, gcsNeedsTrustStore(node.Image{Version: "3.4.0"}, zip))
	assert.False(t, gcsNeedsTrustStore(node.Image{Version: "3.3.2"}, zip))
	assert.False(t, gcsNeedsTrustStore(node.Image{Version: "3.5.0"}, node.Inputs{}))
	rock := node.Image{Version: "3.10.0", Plugins: map[string]node.Plugin{gcs: {}}}
	assert.True(t, gcsNeedsTrustStore(rock, node.Inputs{}))
	assert.False(t, gcsNeedsTrustStore(rock, node.Inputs{Unload: []string{gcs}}))
}
