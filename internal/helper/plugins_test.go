package helper

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/node"
	"opensearch-charm/internal/stored"
)

// newPluginBox has a plugin tool that takes a zip for a script. In that, "add
// FOLDER VERSION" installs, and like the real tool refuses a folder that is there.
func newPluginBox(t *testing.T) *box {
	b := newBox(t)
	b.program("opensearch-plugin", `set -e
test "$1 $2" = "install --batch"
add() { mkdir "bin/$1" "plugins/$1"; printf %s "$2" >"plugins/$1/jar"; }
printf . >>calls
. "${4#file://}"`)
	return b
}

// offer returns inputs that install plugins, given as names and scripts in turn.
func (b *box) offer(pairs ...string) node.Inputs {
	inputs := node.Inputs{Install: map[string]string{}}
	for pair := range slices.Chunk(pairs, 2) {
		inputs.Install[pair[0]] = stored.Digest(pair[1])
		b.write(node.Archive(stored.Digest(pair[1])), pair[1])
	}
	return inputs
}

// arranged returns the version in each plugin's folder, after a start with the inputs.
func (b *box) arranged(inputs node.Inputs) map[string]string {
	require.NoError(b.t, b.arrangePlugins(b.t.Context(), b.image, inputs))
	folders, err := os.ReadDir(b.root + pluginsDir)
	require.NoError(b.t, err)
	versions := map[string]string{}
	for _, folder := range folders {
		jar, _ := os.ReadFile(filepath.Join(b.root, pluginsDir, folder.Name(), "jar"))
		versions[folder.Name()] = string(jar)
	}
	return versions
}

func (b *box) calls() int {
	dots, _ := os.ReadFile(b.root + node.Home + "/calls")
	return len(dots)
}

func TestThePluginsFolderFollowsTheInputs(t *testing.T) {
	b := newPluginBox(t)
	b.write(pluginsDir+"/theirs/jar", "by hand")
	for range 2 {
		assert.Equal(t, map[string]string{"knn": "the image's", "theirs": "by hand", "custom": "1"}, b.arranged(b.offer("a", "add custom 1")))
	}
	assert.Equal(t, 1, b.calls(), "what is installed stays so")

	inputs := b.offer("a", "add custom 2")
	inputs.Unload = []string{"opensearch-knn"}
	assert.Equal(t, map[string]string{"theirs": "by hand", "custom": "2"}, b.arranged(inputs))
	assert.Equal(t, map[string]string{"knn": "the image's", "theirs": "by hand"}, b.arranged(node.Inputs{}))
	assert.NoDirExists(t, b.root+node.Home+"/bin/custom")
}

func TestAPluginIsInstalledAfterOneThatItExtends(t *testing.T) {
	b := newPluginBox(t)
	inputs := b.offer("a", "test -d plugins/b; add a 1", "b", "test -d plugins/c; add b 1", "c", "add c 1")
	assert.Equal(t, map[string]string{"knn": "the image's", "a": "1", "b": "1", "c": "1"}, b.arranged(inputs))
}

func TestAPluginNamedLikeAProgramLeavesThatAlone(t *testing.T) {
	b := newPluginBox(t)
	b.arranged(b.offer("opensearch-plugin", "mkdir plugins/opensearch-plugin"))
	b.arranged(node.Inputs{})
	assert.FileExists(t, b.root+node.Home+"/bin/opensearch-plugin")
}

// The tool copies the container as it is at one moment, which is what a launcher
// that is killed then leaves to the next.
func TestAnInstallationCutShortIsUndoneOrRedone(t *testing.T) {
	const killed = `cp -R ../../.. "$AFTER"`
	for name, script := range map[string]string{
		"before the tool": killed,
		"within the tool": "mkdir bin/a plugins/.installing-1; " + killed,
		"after the tool":  "add custom 2; " + killed,
	} {
		for then, want := range map[string]map[string]string{
			"":             {"knn": "the image's"},
			"add a 1":      {"knn": "the image's", "a": "1"},
			"add custom 3": {"knn": "the image's", "custom": "3"},
		} {
			b, after := newPluginBox(t), t.TempDir()+"/after"
			t.Setenv("AFTER", after)
			b.arranged(b.offer("a", "add a 1"))
			inputs := b.offer("a", script)
			inputs.Unload = []string{"opensearch-knn"}
			b.arranged(inputs)

			b.root, inputs = after, node.Inputs{}
			if then != "" {
				inputs = b.offer("a", then)
			}
			assert.Equal(t, want, b.arranged(inputs), "%s, then %q", name, then)
		}
	}
}

func TestWhatAFailedToolLeftIsRemoved(t *testing.T) {
	b := newPluginBox(t)
	require.Error(t, b.arrangePlugins(t.Context(), b.image, b.offer("a", "add custom 1; exit 1")))
	assert.Equal(t, map[string]string{"knn": "the image's"}, b.arranged(node.Inputs{}))
}

func TestAStopEndsTheInstallations(t *testing.T) {
	b := newPluginBox(t)
	ctx, stop := context.WithCancel(t.Context())
	b.when("installing", stop)
	b.write(node.StagedFile, string(stored.Encode(node.Boot{Inputs: b.offer("a", "echo installing; exec sleep 600", "b", "add b 1")})))
	_, run, failure := b.start(ctx, "touch started")
	assert.Equal(t, 1, b.calls())
	assert.False(t, run.Killed)
	assert.Zero(t, failure)
	assert.NoFileExists(t, b.root+node.Home+"/started")
}
