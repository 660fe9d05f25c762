package helper

import (
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/containers"
	"opensearch-charm/internal/node"
)

func TestTheHomeGetsTheLogsFolderThatTheJVMOpens(t *testing.T) {
	code, _, _ := newBox(t).start(t.Context(), "echo >logs/gc.log && exit 7")
	assert.Equal(t, 7, code)
}

func TestAFolderThatCannotBeGivenIsNamed(t *testing.T) {
	b := newBox(t)
	b.write(node.Home+"/logs", "a file")
	_, _, failure := b.start(t.Context(), "exit 7")
	assert.Contains(t, failure.Reason, "cannot give /usr/share/opensearch/logs to the node's user")
}

func TestFoldersGoToTheNodesUser(t *testing.T) {
	b := newBox(t)
	if os.Geteuid() == 0 {
		b.image.Owner = containers.Owner{UID: 584792, GID: 584792}
	}
	require.NoError(t, b.giveToNode(b.image, pluginsDir))
	info, err := os.Stat(b.root + pluginsDir)
	require.NoError(t, err)
	assert.EqualValues(t, b.image.Owner.UID, info.Sys().(*syscall.Stat_t).Uid)
}

func TestTheHeapIsDumpedOnlyWhereItFitsBesideTheLogs(t *testing.T) {
	t.Setenv("OPENSEARCH_JAVA_OPTS", "-Dimage=own")
	const dump = node.LogsDir + "/java_pid12.hprof"
	for freeMiB, want := range map[int64]struct {
		options string
		oldDump bool
	}{
		100:  {"-Dimage=own\n", false},
		1024: {"-Dimage=own\n", true},
		1535: {"-Dimage=own\n", true},
		1536: {"-XX:+HeapDumpOnOutOfMemoryError -Dimage=own\n", true},
	} {
		b := newBox(t)
		b.space = func(string) node.Space { return node.Space{Available: freeMiB << 20} }
		b.write(dump, "old")
		b.start(t.Context(), `echo "$OPENSEARCH_JAVA_OPTS"`)
		assert.Equal(t, want.options, b.stdout.(*tail).String(), freeMiB)
		_, err := os.Stat(b.root + dump)
		assert.Equal(t, want.oldDump, err == nil, freeMiB)
	}
}

func TestFreeSpaceIsThatOfTheVolume(t *testing.T) {
	assert.Positive(t, measure(t.TempDir()).Available)
	assert.Zero(t, measure("/no/such/folder"))
}
