//go:build integration

// Package released_test checks that the working tree keeps the names of the last release.
package released_test

import (
	"os"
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
	t.Run("Go", func(t *testing.T) {
		assert.Empty(t, lostFromGo(t, release, root))
	})
}
