package workload

import (
	"cmp"
	"context"
	"errors"
	"io/fs"

	"opensearch-charm/internal/node"
	"opensearch-charm/internal/stored"
	"opensearch-charm/juju"
)

// Volume is the data volume.
type Volume struct {
	Base
	volumePass
}

type volumePass struct {
	Ledger node.Ledger
	// MayStart says that the volume is fit for this cluster.
	MayStart bool
}

// DetachedFile is the operator's word that opensearch-node detach-cluster has run
// on the volume. Without that, managers from before an unsafe-bootstrap could form
// the old cluster again beside the new one.
const DetachedFile = node.Volume + "/charm/detached"

// AdoptFile is the operator's word that the data on a volume with no ledger is this
// application's to use.
const AdoptFile = node.Volume + "/charm/adopt"

// read rebuilds a damaged ledger from what the unit last told its peers. A volume
// with none may be another one, so that takes the operator's word.
func (v *Volume) read(context.Context) error {
	data, err := v.container.Read(node.LedgerFile)
	found := err == nil
	if !found && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	told := cmp.Or(v.Peers.Own.Volume, &node.Membership{})
	if v.Ledger, err = stored.Decode[node.Ledger](data); errors.Is(err, stored.ErrNewer) {
		return juju.Blocked("cannot read %s: %v", node.LedgerFile, err)
	} else if err != nil || found && len(data) == 0 {
		v.Juju.Logf(juju.Warning, "%s is damaged: rebuilding it from the unit's peer data", node.LedgerFile)
		v.Ledger = node.Ledger{Cluster: *told, Highest: told.Version}
	}
	if mine := &v.Ledger.Cluster; mine.UUID == "" && mine.Deployment != v.Unit.Authority.Deployment() && v.Node.exists(AdoptFile) {
		mine.Deployment = v.Unit.Authority.Deployment()
	}
	v.Peers.Own.Volume = &v.Ledger.Cluster
	return nil
}

// updateLedger notes what the node has done since the last pass.
func (v *Volume) updateLedger(ctx context.Context) error {
	if v.Ledger.Cluster.Deployment == "" {
		return nil
	}
	v.Report("volume", v.judgeServing(ctx))
	v.Report("volume", v.judgeJVMOptions(ctx))
	if v.Node.Process.Failure.Run != "" {
		v.blame(v.Node.Process.Failure)
	}
	// A node refuses to join a cluster other than its data's. So if its UUID has
	// changed, the operator has run opensearch-node unsafe-bootstrap or
	// detach-cluster on it.
	if membership := &v.Ledger.Cluster; v.Live.Joined && membership.UUID != v.Live.Members.UUID {
		membership.Former, membership.UUID = membership.UUID, v.Live.Members.UUID
		if err := v.SaveLedger(); err != nil {
			return err
		}
		// The operator's word is good for one start.
		return errors.Join(v.container.Remove(DetachedFile), v.container.Remove(AdoptFile))
	}
	return v.SaveLedger()
}

// blame passes over a boot whose files have changed since it began. It may have
// read either version, and the next one will tell.
func (v *Volume) blame(failure node.Failure) {
	if stored.Digest(failure.Boot) != stored.Digest(v.Files.Staged) {
		v.Ledger.Blamed = failure.Run
	}
	v.Ledger.Blame(failure, v.Files.baseline(), v.Peers.Shared.Accepted.Verdicts)
}

// SaveLedger writes the ledger.
func (v *Volume) SaveLedger() error {
	if err := writeRecord(v.container, node.LedgerFile, v.Ledger); err != nil {
		return cmp.Or(outOfSpace(err.Error()), err)
	}
	return nil
}

// HasData reports whether a node has ever run on the volume.
func (v *Volume) HasData() (bool, error) {
	for _, dir := range []string{node.DataDir + "/nodes", node.Volume + "/nodes"} {
		if _, err := v.container.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
			return err == nil, err
		}
	}
	return false, nil
}

// Detached reports whether the operator has made DetachedFile.
func (v *Volume) Detached() bool { return v.Node.exists(DetachedFile) }
