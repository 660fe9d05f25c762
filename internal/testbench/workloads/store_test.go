package workloads

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type fixture struct {
	store
	builds atomic.Int32
}

func newFixture(t *testing.T) *fixture {
	return &fixture{store: store{cache: t.TempDir(), progress: io.Discard}}
}

// entry writes its recipe to a file, and then ends with failure.
func (f *fixture) entry(recipe string, failure error, needs ...*entry) *entry {
	return &entry{name: "tool", recipe: recipe, needs: needs, build: func(_ context.Context, _ *store, dir string) error {
		f.builds.Add(1)
		return errors.Join(os.Mkdir(dir, 0o755), os.WriteFile(filepath.Join(dir, "file"), []byte(recipe), 0o644), failure)
	}}
}

func (f *fixture) make(t *testing.T, e *entry) error {
	return f.install(t.Context(), []target{{links: map[string]link{"bin/tool": {e, "file"}}}})
}

func (f *fixture) published(t *testing.T) string {
	data, err := os.ReadFile(filepath.Join(f.cache, "bin/tool"))
	require.NoError(t, err)
	return string(data)
}

func TestEntryIsBuiltOnceForEachRecipe(t *testing.T) {
	f := newFixture(t)
	for _, step := range []struct {
		recipe string
		builds int32
	}{{"one", 1}, {"one", 1}, {"two", 2}, {"one", 2}} {
		require.NoError(t, f.make(t, f.entry(step.recipe, nil)))
		assert.Equal(t, step.recipe, f.published(t))
		assert.Equal(t, step.builds, f.builds.Load())
	}
	assert.NotEqual(t, f.entry("same", nil, f.entry("one", nil)).id(), f.entry("same", nil, f.entry("two", nil)).id())
}

func TestHalfBuiltEntryIsNeverUsed(t *testing.T) {
	f := newFixture(t)
	require.NoError(t, f.make(t, f.entry("one", nil)))
	require.EqualError(t, f.make(t, f.entry("two", errors.New("disk full"))), "cannot build tool: disk full")
	assert.Equal(t, "one", f.published(t))

	// A killed build leaves its folder behind, with no stamp.
	e := f.entry("two", nil)
	require.NoError(t, os.MkdirAll(filepath.Join(f.dir(e), "debris"), 0o755))
	require.NoError(t, f.make(t, e))
	assert.Equal(t, "two", f.published(t))
	assert.NoDirExists(t, filepath.Join(f.dir(e), "debris"))
}

func TestBuildsAtTheSameTimeShareTheWork(t *testing.T) {
	f := newFixture(t)
	require.NoError(t, os.Mkdir(filepath.Join(f.cache, "store"), 0o755))
	var group sync.WaitGroup
	for range 3 {
		group.Go(func() { assert.NoError(t, f.ensure(t.Context(), f.entry("one", nil))) })
	}
	group.Wait()
	assert.Equal(t, int32(1), f.builds.Load())
}

func TestSupersededEntryGoesAfterADayUnused(t *testing.T) {
	f := newFixture(t)
	old, current := f.entry("one", nil), f.entry("two", nil)
	require.NoError(t, f.make(t, old))
	require.NoError(t, f.make(t, current))
	assert.DirExists(t, f.dir(old))
	require.NoError(t, os.Chtimes(f.stamp(old), time.Time{}, time.Now().Add(-2*keepSuperseded)))
	require.NoError(t, f.make(t, current))
	assert.NoDirExists(t, f.dir(old))
	assert.Equal(t, "two", f.published(t))
}

func TestBuildNamesWhatIsWrongBeforeItStarts(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Setenv("PATH", t.TempDir())
	err := Build(t.Context(), io.Discard, Image2)
	require.ErrorContains(t, err, "cannot find Maven on PATH: install it")
	require.ErrorContains(t, err, "cannot find a conda client on PATH: install micromamba")
	require.ErrorContains(t, Build(t.Context(), io.Discard, "1.0"), `cannot build "1.0": choose from pebble, bwrap, 2.19, `)
	_, err = KNNZip(Version2)
	require.ErrorContains(t, err, `run "make workloads"`)
}

func TestDamagedPluginIsRefused(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, knn2.file()), []byte("truncated"), 0o644))
	require.ErrorContains(t, knn2.verify(dir), "not "+knn2.sha256)
}
