package cluster

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/api"
	"opensearch-charm/internal/setting"
	"opensearch-charm/internal/stored"
)

func TestAHiddenKeyInDoubtIsSetAgain(t *testing.T) {
	value := setting.Text("1")
	owned := ownership{Keys: map[string]ownedKey{"shown": {Digest: stored.Digest(value)}, "hidden": {Digest: stored.Digest(value)}}}
	a := applier{
		current:  api.Settings{Persistent: setting.Map{"shown": value, ownershipKey: *recordValue(owned)}},
		verdicts: map[string]setting.Verdict{"hidden": setting.Hidden}, owned: owned,
	}
	require.True(t, a.holds("hidden", value))

	var err error
	a.current.Persistent, err = DoubtHidden(a.current)
	require.NoError(t, err)
	a.owned, err = readRecord[ownership](a.current, ownershipKey)
	require.NoError(t, err)
	assert.False(t, a.holds("hidden", value))
	assert.Equal(t, owned.Keys["shown"], a.owned.Keys["shown"])
}
