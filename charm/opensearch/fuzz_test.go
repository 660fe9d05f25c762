package opensearch

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"opensearch-charm/juju"
)

func FuzzLifetimeOption(f *testing.F) {
	for _, text := range []string{"90d", " 12h", "65535d", "-1h", "1.5d"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if lifetime, err := parseLifetime(text); err == nil {
			assert.True(t, lifetime >= time.Minute && lifetime <= 3650*24*time.Hour, lifetime)
		}
	})
}

func FuzzSuspendOption(f *testing.F) {
	f.Add("0,db/1 db-0, other/0")
	units := []juju.Unit{"db/0", "db/1"}
	f.Fuzz(func(t *testing.T, text string) {
		named, strangers := parseSuspend(text, units)
		assert.Subset(t, units, named)
		for _, word := range strangers {
			assert.NotContains(t, word, "\n", "it goes into a status")
		}
	})
}
