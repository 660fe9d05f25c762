package node

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func FuzzVersions(f *testing.F) {
	f.Add("2.19.1", "3.5.0-SNAPSHOT")
	f.Add("", "3")
	f.Add("3.x", "99999999999999999999.0.0")
	f.Fuzz(func(t *testing.T, from, to string) {
		order := CompareVersions(from, to)
		assert.Equal(t, -order, CompareVersions(to, from))
		if from != "" && order > 0 {
			assert.NotEmpty(t, VersionFault(from, to))
		}
		assert.Empty(t, VersionFault(from, from))
	})
}
