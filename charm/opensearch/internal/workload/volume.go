package workload

import (
	"context"
	"errors"
	"io/fs"

	"opensearch-charm/internal/node"
	"opensearch-charm/internal/stored"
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

func (v *Volume) read(context.Context) error {
	var err error
	if v.Ledger, err = readRecord[node.Ledger](v.container, node.LedgerFile); err != nil {
		return err
	}
	v.Peers.Own.Volume = &v.Ledger.Cluster
	return nil
}

// updateLedger notes what the node has done since the last pass.
func (v *Volume) updateLedger(context.Context) error {
	if v.Ledger.Cluster.Deployment == "" {
		return nil
	}
	if v.Node.Process.Run.Up {
		v.Ledger.Booted(v.Node.Process.Run.Boot)
	}
	if v.Node.Process.Failure.Run != "" {
		v.blame(v.Node.Process.Failure)
	}
	// A node refuses to join a cluster other than its data's. So if its UUID has
	// changed, the operator has run opensearch-node unsafe-bootstrap or
	// detach-cluster on it.
	if membership := &v.Ledger.Cluster; v.Live.Joined && membership.UUID != v.Live.Members.UUID {
		membership.Former, membership.UUID = membership.UUID, v.Live.Members.UUID
		if membership.Former != "" {
			return errors.Join(v.SaveLedger(), v.container.Remove(DetachedFile))
		}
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
	return writeRecord(v.container, node.LedgerFile, v.Ledger)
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
