package setting_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/setting"
)

func FuzzValueFromJSON(f *testing.F) {
	for _, text := range []string{`"1.10"`, `["a", ""]`, `[]`, `[null]`, `null`, `1`} {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		value, again := setting.Text("before"), setting.Text("before")
		if json.Unmarshal(data, &value) != nil {
			return
		}
		written, err := json.Marshal(value)
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(written, &again))
		assert.True(t, value.Equal(again), "%s became %s", data, written)
	})
}
