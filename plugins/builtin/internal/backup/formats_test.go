package backup

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/stored"
	"opensearch-charm/juju"
)

func sample(t *testing.T, name string) string {
	data, err := os.ReadFile(filepath.Join("testdata", "v1", name+".json"))
	require.NoError(t, err)
	return string(data)
}

// The files in testdata/v1 and the names of the notes are what deployments hold,
// so they never change.
func TestVersion1OfEachFormatIsStillRead(t *testing.T) {
	m, err := stored.Decode[memory]([]byte(sample(t, "memory")))
	require.NoError(t, err)
	assert.JSONEq(t, sample(t, "memory"), string(stored.Encode(m)))

	f := newFake(t, "first", bucket{})
	f.bag, f.indices["books"] = nil, false
	f.repositories = map[string]definition{"s3-repository": {Type: "s3"}, "s3-repository-juju-view": {Type: "s3"}}
	f.notes = map[string]string{"cluster.metadata.juju.backup.closed": sample(t, "debt"), "cluster.metadata.juju.backup.registered": "true"}
	f.settled()
	assert.True(t, f.indices["books"])
	assert.Empty(t, f.repositories)
	assert.Empty(t, f.notes)
}

// The first release takes any text for the note, and reads only "key" of the secret.
func TestTheNoteAndTheDigestKeyAreWrittenWithAVersion(t *testing.T) {
	f := related(t)
	assert.JSONEq(t, sample(t, "registered"), f.notes[registeredNote])
	assert.Equal(t, "1", f.digestKey["version"])
	assert.NotEmpty(t, f.digestKey["key"])
}

func TestTheNoteAndTheDigestKeyAreReadWithOrWithoutAVersion(t *testing.T) {
	for note, secret := range map[string]string{"true": `{"key": "old"}`, sample(t, "registered"): sample(t, "digest-key")} {
		f := newFake(t, "first", bucket{})
		f.notes[registeredNote] = note
		require.NoError(t, json.Unmarshal([]byte(secret), &f.digestKey))
		key := maps.Clone(f.digestKey)
		f.settled()
		assert.Equal(t, note, f.notes[registeredNote])
		assert.Equal(t, key, f.digestKey)

		f.bag, f.remembered = nil, ""
		f.settled()
		assert.Empty(t, f.repositories)
		assert.Empty(t, f.notes)
		assert.Empty(t, f.digestKey)
	}
}

func TestANewerNoteOrDigestKeyIsLeftAlone(t *testing.T) {
	for _, bag := range []juju.Bag{offered, nil} {
		f := related(t)
		f.bag, f.remembered, f.digestKey["version"] = bag, "", "2"
		f.shows(juju.StateBlocked, "secret backup-digest-key: written by a newer release")
		assert.Equal(t, "2", f.digestKey["version"])

		f.digestKey["version"], f.notes[registeredNote] = "1", `{"version": 2}`
		f.shows(juju.StateBlocked, "setting backup.registered: written by a newer release")
		assert.JSONEq(t, `{"version": 2}`, f.notes[registeredNote])
	}
}
