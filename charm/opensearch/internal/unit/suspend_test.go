package unit

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"opensearch-charm/juju"
)

func FuzzSuspendOption(f *testing.F) {
	f.Add("0,db/1 db-0, other/0")
	units := []juju.Unit{"db/0", "db/1"}
	f.Fuzz(func(t *testing.T, text string) {
		named, strangers := ParseSuspend(text, units)
		assert.Subset(t, units, named)
		for _, word := range strangers {
			assert.NotContains(t, word, "\n", "it goes into a status")
		}
	})
}
