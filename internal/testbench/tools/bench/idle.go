package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"opensearch-charm/tests/harness"
)

// idleHook compares update-status with that of an empty charm in Python.
func (b *bench) idleHook(ctx context.Context) ([]row, error) {
	const speedUp, maxPeak = 3, 30e6
	n, err := b.node(ctx)
	if err != nil {
		return nil, err
	}
	if err := b.deployEmptyCharm(ctx, n); err != nil {
		return nil, err
	}
	var ourPeak, theirPeak int64
	ours, theirs, err := compare(5, 21, n.idle(ctx, unitName(0), &ourPeak), n.idle(ctx, "empty/0", &theirPeak))
	if err != nil {
		return nil, err
	}
	counted, err := n.updateStatus(ctx, unitName(0), "COUNT_TOOLS=1")
	if err != nil {
		return nil, err
	}
	return []row{
		faster("Idle hook", ours, "an empty `ops` charm", theirs).against(fmt.Sprint(speedUp, " times faster"), speedUp*ours <= theirs),
		row{measure: "Its peak memory", charm: megabytes(ourPeak), beside: megabytes(theirPeak) + ": the same"}.against("at most "+megabytes(maxPeak), ourPeak <= maxPeak),
		{measure: "Its hook-tool calls", charm: strconv.Itoa(len(counted.Tools))},
	}, nil
}

// idle returns a timer of a unit's update-status hook, which keeps the highest peak.
func (n *singleNode) idle(ctx context.Context, unit string, peak *int64) func() (time.Duration, error) {
	return func() (time.Duration, error) {
		h, err := n.updateStatus(ctx, unit, "")
		*peak = max(*peak, h.Peak)
		return h.Took, err
	}
}

func (b *bench) deployEmptyCharm(ctx context.Context, n *singleNode) error {
	archive, err := harness.PackCharm("empty")
	if err != nil {
		return err
	}
	file := filepath.Join(b.dir, "empty.charm")
	if err := os.WriteFile(file, archive, 0o600); err != nil {
		return err
	}
	if err := n.do(ctx, "deploy", file); err != nil {
		return err
	}
	if _, err := n.awaitActive(ctx); err != nil {
		return err
	}
	return n.installStopwatch(ctx, "empty/0", n.stopwatch)
}

// kernelImport compares update-status with what Canonical's charm does before
// it looks at the event.
func (b *bench) kernelImport(ctx context.Context) ([]row, error) {
	packages, err := harness.InstallPython("internal/testbench/tools/bench/kernel.txt")
	if err != nil {
		return nil, err
	}
	n, err := b.node(ctx)
	if err != nil {
		return nil, err
	}
	// The first round leaves the bytecode that the others use.
	ours, theirs, err := compare(1, 7, n.idle(ctx, unitName(0), new(int64)), func() (time.Duration, error) {
		cmd := exec.CommandContext(ctx, harness.Python(), "-s", "-c", "import opensearch_single_kernel.charms.k8s")
		cmd.Env = []string{"PYTHONPATH=" + packages, "AWS_EC2_METADATA_DISABLED=true"}
		return timed(func() error {
			_, err := output(cmd)
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	return []row{faster("Idle hook", ours, "importing `opensearch-charms-single-kernel`", theirs)}, nil
}
