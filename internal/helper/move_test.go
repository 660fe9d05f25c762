package helper

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// tree is a plugins folder and an unloaded one, each on a file system of its own.
type tree struct {
	t    *testing.T
	root string
	// life counts the moments, before and after each rename, until the process dies.
	life int
}

var errKilled = errors.New("killed")

func newTree(t *testing.T, files string) *tree {
	root := t.TempDir()
	require.NoError(t, os.Mkdir(root+"/plugins", 0o755))
	for file := range strings.FieldsSeq(files) {
		require.NoError(t, os.MkdirAll(filepath.Dir(root+"/"+file), 0o755))
		require.NoError(t, os.WriteFile(root+"/"+file, nil, 0o644))
	}
	return &tree{t: t, root: root}
}

func (r *tree) rename(from, to string) error {
	if filepath.Dir(from) != filepath.Dir(to) {
		return &os.LinkError{Err: syscall.EXDEV}
	}
	if r.life--; r.life == 0 {
		return errKilled
	}
	err := os.Rename(from, to)
	if r.life--; r.life == 0 {
		return errKilled
	}
	return err
}

// start does what the launcher does to bring the plugin x into a folder.
func (r *tree) start(folder string) error {
	require.NoError(r.t, sweep(r.root+"/plugins"))
	from := map[string]string{"plugins": "unloaded", "unloaded": "plugins"}[folder]
	return move(r.root+"/"+from+"/x", r.root+"/"+folder+"/x", r.root+"/unloaded", r.rename)
}

// recovers checks that the next starts leave the plugin whole, and only in folder.
func (r *tree) recovers(folder string) {
	r.life = -1
	for range 2 {
		require.NoError(r.t, r.start(folder))
	}
	inPlugins, _ := filepath.Glob(r.root + "/plugins/*/*")
	inUnloaded, _ := filepath.Glob(r.root + "/unloaded/x/*")
	assert.Equal(r.t, []string{r.root + "/" + folder + "/x/a", r.root + "/" + folder + "/x/b"}, append(inPlugins, inUnloaded...))
}

func TestAMoveCutShortAtEachRename(t *testing.T) {
	for from, to := range map[string]string{"plugins": "unloaded", "unloaded": "plugins"} {
		for _, then := range []string{to, from} {
			for life, err := 1, errKilled; err != nil; life++ {
				require.ErrorIs(t, err, errKilled)
				r := newTree(t, from+"/x/a "+from+"/x/b")
				r.life = life
				err = r.start(to)
				r.recovers(then)
			}
		}
	}
}

func TestAMoveCutShortWhileCopyingOrRemoving(t *testing.T) {
	for _, files := range []string{
		"plugins/x/a plugins/x/b unloaded/.moving/a",
		"unloaded/x/a unloaded/x/b plugins/x/b",
		"unloaded/x/a unloaded/x/b plugins/.moving/a",
		"plugins/x/a plugins/x/b plugins/.installing-123/a",
	} {
		newTree(t, files).recovers("plugins")
		newTree(t, files).recovers("unloaded")
	}
}

func TestAnUnloadedPluginIsSetAsideBeforeItIsRemoved(t *testing.T) {
	r := newTree(t, "unloaded/x/a unloaded/x/b")
	r.life = 4
	require.ErrorIs(t, r.start("plugins"), errKilled)
	assert.NoDirExists(t, r.root+"/unloaded/x", "part of it would pass for the whole")
	assert.FileExists(t, r.root+"/unloaded/.moving/a")
}
