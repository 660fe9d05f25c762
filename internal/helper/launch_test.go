package helper

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/node"
	"opensearch-charm/internal/stored"
)

var boot = node.Boot{HeapMiB: 512, Epoch: "3.5.0/0"}

// start runs the launcher once, with a script for the node.
func (b *box) start(ctx context.Context, script string) (code int, run node.Run, failure node.Failure) {
	if _, err := os.Stat(b.root + node.StagedFile); err != nil {
		b.write(node.StagedFile, string(stored.Encode(boot)))
	}
	b.program("opensearch", script)
	code = b.main(ctx, []string{Launch})
	return code, record[node.Run](b, node.RunFile), record[node.Failure](b, node.FailureFile)
}

func TestAFailedStartIsRecordedUntilOneGetsUp(t *testing.T) {
	b := newBox(t)
	code, first, failure := b.start(t.Context(), "echo 'ERROR: no good' >&2; exit 78")
	assert.Equal(t, 78, code)
	assert.Equal(t, node.Run{ID: first.ID, Boot: boot}, first)
	assert.Equal(t, node.Failure{Run: first.ID, Boot: boot, Reason: "no good"}, failure)
	assert.Contains(t, b.stdout.(*tail).String(), "ERROR: no good", "Pebble's log has the node's output")

	b.when("started", b.listen)
	code, second, failure := b.start(t.Context(), `echo started; until grep -q '"up":true' `+b.root+node.RunFile+"; do sleep 0.02; done; exit 3")
	assert.Equal(t, 3, code)
	assert.Equal(t, node.Run{ID: second.ID, Boot: boot, Up: true}, second)
	assert.NotEqual(t, first.ID, second.ID)
	assert.Zero(t, failure, "the files are not to blame for what ends a node that was up")
}

func TestTheRunIsRecordedBeforeTheNodeReadsItsFiles(t *testing.T) {
	b := newBox(t)
	_, run, _ := b.start(t.Context(), "cat "+b.root+node.RunFile)
	assert.Equal(t, string(stored.Encode(run)), b.stdout.(*tail).String())
}

func TestNoNodeStartsWithoutItsRecord(t *testing.T) {
	b := newBox(t)
	b.write(node.RunFile+".new/obstacle", "")
	code, _, _ := b.start(t.Context(), "echo started")
	assert.Equal(t, 1, code)
	assert.Empty(t, b.stdout.(*tail).String())
}

func TestOnlyTwoKillsInARowAreAFailure(t *testing.T) {
	for _, kill := range []string{"kill -KILL $$", "exit 137"} {
		b, script := newBox(t), "echo 'java.lang.IllegalStateException: a mere warning about [a.key]'; "+kill
		_, run, failure := b.start(t.Context(), script)
		assert.True(t, run.Killed)
		assert.Zero(t, failure)

		_, run, failure = b.start(t.Context(), script)
		assert.Equal(t, run.ID, failure.Run)
		assert.Contains(t, failure.Reason, "killed twice")
		assert.NotContains(t, failure.Reason, "[a.key]", "the charm would blame that key")
	}
}

// Pebble signals the node and the launcher at once, and either may notice first.
func TestAStopIsNoFailureEvenIfTheNodeNoticesItFirst(t *testing.T) {
	b := newBox(t)
	for _, script := range []string{"kill -TERM $$", "exit 143", "kill -TERM $$"} {
		_, run, failure := b.start(t.Context(), script)
		assert.False(t, run.Killed, script)
		assert.Zero(t, failure, script)
	}
}

// A node that is forked just after Pebble's signal has not had it.
func TestAStopReachesTheNodeAndWaitsForIt(t *testing.T) {
	b := newBox(t)
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	b.when("started", stop)
	code, run, failure := b.start(ctx, "trap 'touch closed; exit 0' TERM; echo started; while sleep 0.02; do :; done")
	assert.Zero(t, code)
	assert.FileExists(t, b.root+node.Home+"/closed")
	assert.False(t, run.Killed)
	assert.Zero(t, failure)
}

func TestAPluginThatDoesNotInstallIsAFailedStart(t *testing.T) {
	b := newPluginBox(t)
	b.write(node.StagedFile, string(stored.Encode(node.Boot{Inputs: b.offer("a", "echo 'ERROR: jar hell'; exit 1")})))
	code, run, failure := b.start(t.Context(), "touch started")
	require.NotZero(t, code)
	assert.Equal(t, run.ID, failure.Run)
	assert.Equal(t, "cannot install plugin a: jar hell", failure.Reason)
	assert.NoFileExists(t, b.root+node.Home+"/started")
}

func TestAnInstallationThatWorkedAtLastIsNotBlamed(t *testing.T) {
	b := newPluginBox(t)
	inputs := b.offer("a", "test -d plugins/b || { echo 'ERROR: Missing plugin [b]'; exit 1; }; add a 1", "b", "add b 1")
	b.write(node.StagedFile, string(stored.Encode(node.Boot{Inputs: inputs})))
	_, _, failure := b.start(t.Context(), "echo 'ERROR: no good'; exit 1")
	assert.Equal(t, "no good", failure.Reason)
}

// A container can be replaced while a hook writes to it. The new one then gets only
// the last files, and a start with those says nothing about the inputs.
func TestNoNodeStartsOnTheFilesOfAHookThatBeganInAnotherContainer(t *testing.T) {
	b := newBox(t)
	require.NoError(t, os.Remove(b.root+node.ImageFile))
	code, run, failure := b.start(t.Context(), "echo started; exit 1")
	assert.Equal(t, 1, code)
	assert.Zero(t, run)
	assert.Zero(t, failure)
	assert.ErrorIs(t, b.watch(t.Context(), func(string) error { return errKilled }, Pause), errUnprepared, "it would never learn the node's address")

	// Pebble tries again while the next pass is at its first file.
	writes(b, node.ImageFile, b.image)()
	assert.Equal(t, 1, b.main(t.Context(), []string{Launch}))
	assert.Empty(t, b.stdout.(*tail).String())
}
