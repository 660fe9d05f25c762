package backup

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/stored"
)

// The files in testdata/v1 and the names of the notes are what deployments hold,
// so they never change.
func TestVersion1OfEachFormatIsStillRead(t *testing.T) {
	read := func(name string) string {
		data, err := os.ReadFile(filepath.Join("testdata", "v1", name+".json"))
		require.NoError(t, err)
		return string(data)
	}
	m, err := stored.Decode[memory]([]byte(read("memory")))
	require.NoError(t, err)
	assert.JSONEq(t, read("memory"), string(stored.Encode(m)))

	f := newFake(t, "first", bucket{})
	f.bag, f.indices["books"] = nil, false
	f.repositories = map[string]definition{"s3-repository": {Type: "s3"}, "s3-repository-juju-view": {Type: "s3"}}
	f.notes = map[string]string{"cluster.metadata.juju.backup.closed": read("debt"), "cluster.metadata.juju.backup.registered": "true"}
	f.settled()
	assert.True(t, f.indices["books"])
	assert.Empty(t, f.repositories)
	assert.Empty(t, f.notes)
}
