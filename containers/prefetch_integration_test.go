//go:build integration

package containers_test

import (
	"io/fs"
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/containers"
	"opensearch-charm/internal/testbench/fake/world"
)

func TestRealPrefetch(t *testing.T) {
	p, _ := realPebble(t)
	dir := t.TempDir()
	files := map[string]string{dir + `/ż "a" \b`: "\x00\xff\r\n--", dir + "/empty": "", dir + "/plain": "text"}
	for file, content := range files {
		require.NoError(t, os.WriteFile(file, []byte(content), 0o600))
	}
	// Pebble opens this one, and then fails to read it.
	const unreadable = "/proc/self/mem"
	c := containers.NewContainer(p)
	c.Prefetch(slices.AppendSeq([]string{dir + "/missing", unreadable, dir}, maps.Keys(files))...)

	require.NoError(t, os.RemoveAll(dir))
	for file, content := range files {
		assert.Equal(t, content, string(world.Must(c.Read(file))))
	}
	require.NoError(t, os.Mkdir(dir, 0o700))
	require.NoError(t, os.WriteFile(dir+"/missing", []byte("too late"), 0o600))
	_, err := c.Read(dir + "/missing")
	assert.ErrorIs(t, err, fs.ErrNotExist)
	_, err = c.Read(unreadable)
	assert.Error(t, err)
}
