package plugins

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func FuzzRangeOfVersions(f *testing.F) {
	f.Add(">=2.19, <4", "3.5.0-SNAPSHOT")
	f.Add("2.x || ~3", "3")
	f.Add("three", "")
	f.Fuzz(func(t *testing.T, versions, version string) {
		if within(version, versions) {
			assert.NoError(t, checkVersions(versions))
		}
	})
}
