package workload

import (
	"cmp"
	"context"
	"slices"

	"opensearch-charm/internal/node"
	"opensearch-charm/internal/stored"
)

// judgeJVMOptions catches what leaves the launcher no failure to record: a JVM that
// hangs before it opens its port, or that ends each time just after. Only a node with
// new options has such a deadline, since a large one may be slow for its own reasons.
func (v *Volume) judgeJVMOptions(ctx context.Context) error {
	process, good := v.Node.Process, cmp.Or(v.Ledger.Good, new(v.Files.baseline()))
	boot := process.Run.Boot
	if process.Stopped() || process.Failure.Run != "" || v.Live.Local != nil || len(boot.JVMOptions().Without(good.JVMOptions)) == 0 || v.excused(ctx) {
		return v.container.Remove(node.UnansweredFile)
	}
	record, err := readRecord[node.Unanswered](v.container, node.UnansweredFile)
	if options := stored.Digest(boot.JVMOptions(), boot.Epoch); err != nil || record.Options != options {
		record = node.Unanswered{Options: options, Since: v.Now().UTC()}
	}
	if v.Node.reached(record.Since.Add(slowPatience)) {
		failure := node.Failure{Run: process.Run.ID, Boot: boot, Reached: node.Listening, Reason: "it did not answer in five minutes"}
		v.Ledger.Blame(failure, v.Files.baseline(), v.Peers.Shared.Accepted.Verdicts)
	}
	return writeRecord(v.container, node.UnansweredFile, record)
}

// withheldJVMOptions returns those that the JVM of this image does not start with. They
// stay among the inputs, so that a rejection of those is one of what the leader wants.
func (f *Files) withheldJVMOptions() node.JVMOptions {
	options := f.Staged.Inputs.JVMOptions
	return slices.DeleteFunc(slices.Clone(options), func(line string) bool { return !f.withheld(line, options.Digest(), "") })
}
