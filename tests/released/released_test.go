//go:build integration

// Package released_test checks that the working tree keeps the names of the last release.
package released_test

import (
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/testbench/released"
)

const root = "../.."

func TestReleasedNamesAreKept(t *testing.T) {
	release := t.TempDir()
	require.NoError(t, released.Extract(t.Context(), root, release))
	t.Run("charm", func(t *testing.T) {
		assert.Empty(t, lostFromCharm(t, os.DirFS(release), os.DirFS(root)))
	})
	t.Run("the script uses each", func(t *testing.T) {
		script, err := os.ReadFile(root + "/tests/e2e/testdata/released.txtar")
		require.NoError(t, err)
		names := readCharm(t, os.DirFS(release))
		for option := range names.Options {
			assert.True(t, regexp.MustCompile(`[ ']`+option+`[=:]`).Match(script), "it does not set %s", option)
		}
		for action := range names.Actions {
			assert.True(t, regexp.MustCompile(`action \S+ `+action+`\s`).Match(script), "it does not run %s", action)
		}
	})
	t.Run("Go", func(t *testing.T) {
		assert.Empty(t, lostFromGo(t, release, root))
	})
}
