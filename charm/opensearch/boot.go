package opensearch

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"

	"opensearch-charm/internal/node"
	"opensearch-charm/juju"
)

// epoch changes when what failed to boot deserves another try: with another
// version of OpenSearch, and when the operator runs the restart action.
func (o *operator) epoch() string {
	return o.image.Version + "/" + strconv.Itoa(o.shared.Retries)
}

// baseline is the last resort of a node that has never booted.
func (o *operator) baseline() node.Inputs {
	return node.Inputs{Heap: node.Heap{Profile: o.shared.Heap.Profile}, Roles: o.shared.Roles}
}

// chooseInputs decides what goes into the files: what the leader has accepted,
// less what this node or another has failed to boot with.
func (o *operator) chooseInputs(context.Context) error {
	wanted, verdicts, epoch := o.wantedInputs(), o.shared.Accepted.Verdicts, o.epoch()
	var adopted *node.Rejection
	if o.shared.Rejected.Covers(wanted, epoch, verdicts) {
		adopted = o.adoptRejection(*o.shared.Rejected)
	}
	switch own := o.ledger.Rejected; {
	case own.Covers(wanted, epoch, verdicts):
	case adopted != nil && own.Covers(adopted.Fallback, epoch, verdicts):
		// This node does not boot with what the other went back to.
		adopted.Fallback = own.Fallback
		o.ledger.Rejected = adopted
	default:
		o.ledger.Rejected = nil
	}
	o.own.Rejected = o.ledger.Rejected
	rejected := cmp.Or(o.ledger.Rejected, adopted)
	inputs := wanted
	if rejected != nil {
		inputs = rejected.Fallback.WithLive(wanted, verdicts)
		o.Report("boot", juju.Blocked("a node did not start with the new configuration, so the last good one is back; correct it: %s", rejected.Reason))
	}
	inputs.Install = maps.Clone(inputs.Install)
	o.staged.Inputs, o.staged.Epoch, o.staged.Restarts = inputs, epoch, o.shared.Restarts
	o.staged.HeapMiB = inputs.Heap.Size(o.image.Memory)

	for _, key := range slices.Sorted(maps.Keys(inputs.Settings)) {
		if o.withheld(key, inputs.Settings[key].String(), "") {
			delete(inputs.Settings, key)
		}
	}
	if o.process.booting() && o.process.failure.Run == "" && !o.outdated() {
		// Live settings can wait until it is up. Then its record stays true.
		o.staged.Inputs.Settings = o.process.run.Boot.Inputs.Settings
	}
	return o.saveLedger()
}

// adoptRejection returns another node's rejection as it applies to this one. A
// node may fail for reasons of its own, and a new one has nothing to go back to.
// Neither must cost this node the settings and plugins that it has booted with.
func (o *operator) adoptRejection(rejected node.Rejection) *node.Rejection {
	good, verdicts := o.ledger.Good, o.shared.Accepted.Verdicts
	if good == nil {
		return &rejected
	}
	if good.SameStatic(rejected.Inputs, verdicts) || rejected.Fallback.SameStatic(o.baseline(), verdicts) {
		rejected.Fallback = *good
	}
	return &rejected
}

// withheld reports whether a setting or keystore entry would stop the node from
// booting, and tells the operator. See node.Withheld for among.
func (o *operator) withheld(key, value, among string) bool {
	known, ok := o.ledger.Withheld[key]
	if !ok || known.Among != among || known.Circumstances != node.Circumstances(value, o.staged.Epoch, o.staged.Inputs) {
		return false
	}
	o.Report("boot", juju.Blocked("%s is left out, since the node did not start with it; correct or remove it: %s", key, known.Reason))
	return true
}

// shareRejection passes one node's failure on to all. It travels in the same
// databag as the next turn, so no unit can get the turn without hearing of it.
func (o *operator) shareRejection() {
	wanted, verdicts := o.shared.Inputs(), o.shared.Accepted.Verdicts
	if o.shared.Rejected.Covers(wanted, o.epoch(), verdicts) {
		return
	}
	o.shared.Rejected = nil
	for _, unit := range o.everyUnit() {
		if rejected := o.report(unit).Rejected.For(o.shared.Heap, o.shared.Roles); rejected.Covers(wanted, o.epoch(), verdicts) {
			o.shared.Rejected = rejected
			// This unit has written its files already.
			o.wakeNow = true
			return
		}
	}
}
