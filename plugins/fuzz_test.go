package plugins

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
)

func FuzzNumbersAndSizes(f *testing.F) {
	for _, text := range []string{"0", "1e3", "NaN", "1e999", "10 GB", "8192p", "-1b"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if number, ok := parseNumber(text); ok {
			assert.False(t, math.IsNaN(number) || math.IsInf(number, 0))
		}
		if size, ok := parseByteSize(text); ok {
			assert.True(t, size >= 0 && size < math.MaxInt64, size)
		}
	})
}
