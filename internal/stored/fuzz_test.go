package stored

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type notes map[string][]string

func (notes) FormatVersion() int { return 1 }

func FuzzDecode(f *testing.F) {
	for _, text := range []string{"", "null", `{"version":1,"data":{"a":["b"]}}`, `{"version":2,"data":{}}`, `{"data":null}`} {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		value, err := Decode[notes](data)
		if err != nil {
			return
		}
		again, err := Decode[notes](Encode(value))
		require.NoError(t, err)
		assert.Equal(t, Digest(value), Digest(again))
	})
}
