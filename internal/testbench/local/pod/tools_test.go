package pod_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/testbench/local/pod"
)

func program(t *testing.T, dir, name, help string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	require.NoError(t, os.MkdirAll(dir, 0o755))
	require.NoError(t, os.WriteFile(path, []byte("#!/bin/sh\necho "+help+"\n"), 0o755))
	return path
}

func TestFindToolsPrefersVariableThenCacheThenPath(t *testing.T) {
	cache, path := t.TempDir(), t.TempDir()
	t.Setenv("XDG_CACHE_HOME", cache)
	t.Setenv("PATH", path)
	t.Setenv("JUJU_LOCAL_PEBBLE", "")
	t.Setenv("JUJU_LOCAL_BWRAP", "")
	refused := func(want string) {
		t.Helper()
		_, err := pod.FindTools()
		require.ErrorContains(t, err, want)
	}
	found := func(want pod.Tools) {
		t.Helper()
		tools, err := pod.FindTools()
		require.NoError(t, err)
		assert.Equal(t, want, tools)
	}

	refused(`cannot find pebble: run "make workloads", or set JUJU_LOCAL_PEBBLE`)
	pebble := program(t, path, "pebble", "")
	refused("cannot find bwrap")
	program(t, path, "bwrap", "--bind")
	refused("no overlay support")
	bwrap := program(t, filepath.Join(cache, "juju-local/bin"), "bwrap", "--tmp-overlay")
	found(pod.Tools{Pebble: pebble, Bwrap: bwrap})

	bwrap = program(t, t.TempDir(), "mine", "--tmp-overlay")
	t.Setenv("JUJU_LOCAL_BWRAP", bwrap)
	found(pod.Tools{Pebble: pebble, Bwrap: bwrap})
	t.Setenv("JUJU_LOCAL_BWRAP", bwrap+"-absent")
	refused("cannot use bwrap from JUJU_LOCAL_BWRAP")
}

func TestFindImage(t *testing.T) {
	cache, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	t.Setenv("XDG_CACHE_HOME", cache)
	t.Setenv("JUJU_LOCAL_IMAGES", "")
	_, err = pod.FindImage("1.0")
	require.ErrorContains(t, err, `has no images; run "make workloads"`)

	images, tree := filepath.Join(cache, "juju-local/images"), filepath.Join(cache, "tree")
	file := program(t, images, "file", "")
	require.NoError(t, os.Mkdir(tree, 0o755))
	require.NoError(t, os.Symlink(tree, filepath.Join(images, "1.0")))
	for _, arg := range []string{"1.0", tree} {
		dir, err := pod.FindImage(arg)
		require.NoError(t, err)
		assert.Equal(t, tree, dir)
	}
	for arg, want := range map[string]string{"2.0": "has 1.0;", "": "has 1.0;", "..": "has 1.0;", file: "is not a folder", "example.com/db:1": "give the name of a local image"} {
		_, err := pod.FindImage(arg)
		require.ErrorContains(t, err, want)
	}

	t.Setenv("JUJU_LOCAL_IMAGES", cache)
	dir, err := pod.FindImage("tree")
	require.NoError(t, err)
	assert.Equal(t, tree, dir)
}
