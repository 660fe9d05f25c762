package stored_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/stored"
)

type record map[string]int

func (record) FormatVersion() int { return 2 }

func TestEncodeIsStable(t *testing.T) {
	const want = `{"version":2,"data":{"a":1,"b":2}}`
	assert.Equal(t, want, string(stored.Encode(record{"b": 2, "a": 1}))) //nolint:testifylint // The very bytes are compared between hooks.
}

func TestDecode(t *testing.T) {
	for text, want := range map[string]record{"": nil, `{"version":2,"data":{"a":1}}`: {"a": 1}, `{"version":1,"data":{"a":1}}`: {"a": 1}} {
		got, err := stored.Decode[record]([]byte(text))
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	_, err := stored.Decode[record]([]byte(`{"version":3,"data":["another shape"]}`))
	assert.ErrorIs(t, err, stored.ErrNewer)
	for _, damaged := range []string{`{}`, `{"version":2,"da`, `{"version":2,"data":[]}`} {
		_, err := stored.Decode[record]([]byte(damaged))
		assert.Error(t, err, damaged)
		assert.NotErrorIs(t, err, stored.ErrNewer)
	}
}

func TestDigestTellsValuesApart(t *testing.T) {
	assert.NotEqual(t, stored.Digest("ab", "c"), stored.Digest("a", "bc"))
	assert.Equal(t, "135f17a475a61afdeeaf3759", stored.Digest("a", 1), "digests are stored, so they may not change between releases")
}
