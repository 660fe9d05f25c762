package workload

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"

	"opensearch-charm/internal/node"
	"opensearch-charm/juju"
)

// chooseInputs decides what goes into the files: what the leader has accepted,
// less what this node or another has failed to boot with.
func (f *Files) chooseInputs(context.Context) error {
	wanted, verdicts, epoch := f.needs.WantedInputs(), f.Peers.Shared.Accepted.Verdicts, f.Epoch()
	var adopted *node.Rejection
	if f.Peers.Shared.Rejected.Covers(wanted, epoch, verdicts) {
		adopted = f.adoptRejection(*f.Peers.Shared.Rejected)
	}
	switch own := f.Volume.Ledger.Rejected; {
	case own.Covers(wanted, epoch, verdicts):
	case adopted != nil && own.Covers(adopted.Fallback, epoch, verdicts):
		// This node does not boot with what the other went back to.
		adopted.Fallback = own.Fallback
		f.Volume.Ledger.Rejected = adopted
	default:
		f.Volume.Ledger.Rejected = nil
	}
	trial := f.Volume.Ledger.Trial
	if f.Peers.Own.Rejected = f.Volume.Ledger.Rejected; trial.SuspectsRejected() {
		f.Peers.Own.Rejected = nil
	}
	if trial != nil {
		f.Report("boot", juju.Maintenance("trying whether a recent change is the cause: %s", trial.Reason))
	}
	rejected := cmp.Or(f.Volume.Ledger.Rejected, adopted)
	inputs := wanted
	if rejected != nil {
		inputs = rejected.Fallback.WithLive(wanted, verdicts)
	}
	if rejected != nil && (adopted != nil || !trial.SuspectsRejected()) {
		f.Report("boot", juju.Blocked("a node did not serve with the change; correct it: %s; the last good configuration is back", rejected.Reason).UntilEvent())
	}
	inputs.Install = maps.Clone(inputs.Install)
	f.Staged.Inputs, f.Staged.Epoch, f.Staged.Restarts = inputs, epoch, f.Peers.Shared.Restarts
	f.Staged.HeapMiB = inputs.Heap.Size(f.Node.Image.Memory)
	f.Staged.WithheldJVMOptions = f.withheldJVMOptions()

	for _, key := range slices.Sorted(maps.Keys(inputs.Settings)) {
		if f.withheld(key, inputs.Settings[key].String(), "") {
			delete(inputs.Settings, key)
		}
	}
	f.stageZone()
	if f.Node.Process.booting() && f.Node.Process.Failure.Run == "" && len(f.Node.Outdated()) == 0 {
		// Live settings can wait until it is up. Then its record stays true.
		f.Staged.Inputs.Settings = f.Node.Process.Run.Boot.Inputs.Settings
	}
	return f.Volume.SaveLedger()
}

// adoptRejection returns another node's rejection as it applies to this one. A
// node may fail for reasons of its own, and a new one has nothing to go back to.
// Neither must cost this node the settings and plugins that it has booted with.
func (f *Files) adoptRejection(rejected node.Rejection) *node.Rejection {
	good, verdicts := f.Volume.Ledger.Good, f.Peers.Shared.Accepted.Verdicts
	if good == nil {
		return &rejected
	}
	if good.SameStatic(rejected.Inputs, verdicts) || rejected.Fallback.SameStatic(f.baseline(), verdicts) {
		rejected.Fallback = *good
	}
	return &rejected
}

// withheld reports whether a setting, keystore entry or JVM option would stop the node from
// booting, and tells the operator. See node.Withheld for keystoreDigest.
func (f *Files) withheld(key, value, keystoreDigest string) bool {
	known, ok := f.Volume.Ledger.Withheld[key]
	if !ok || known.KeystoreDigest != keystoreDigest || known.InputsDigest != node.InputsDigest(value, f.Staged.Epoch, f.Staged.Inputs) {
		return false
	}
	if known.Live || f.Volume.Ledger.Trial.Suspects(key) {
		return true
	}
	f.Report("boot", juju.Blocked("%s is left out: remove or correct it; the node did not start with it: %s", node.ShowJVMOption(key), known.Reason).UntilEvent())
	return true
}

// Epoch changes when what failed to boot deserves another try: with another
// version of OpenSearch, and when the operator runs the restart action.
func (f *Files) Epoch() string {
	return f.Node.Image.Version + "/" + strconv.Itoa(f.Peers.Shared.Retries)
}

// baseline is the last resort of a node that has never booted.
func (f *Files) baseline() node.Inputs {
	return node.Inputs{Heap: node.Heap{Profile: f.Peers.Shared.Heap.Profile}, Roles: f.Peers.Shared.Roles}
}
