package trust

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/stored"
)

func TestVersion1OfTheSigningKeysIsStillRead(t *testing.T) {
	sample, err := os.ReadFile("../../testdata/v1/signing-keys.json")
	require.NoError(t, err)
	keys, err := stored.Decode[signingKeys](sample)
	require.NoError(t, err)
	assert.JSONEq(t, string(sample), string(stored.Encode(keys)))
}

func TestVersion1OfTheKeyChoicesIsStillRead(t *testing.T) {
	sample, err := os.ReadFile("../../testdata/v1/private-keys.json")
	require.NoError(t, err)
	choices, err := stored.Decode[keyChoices](sample)
	require.NoError(t, err)
	assert.JSONEq(t, string(sample), string(stored.Encode(choices)))
}
