package opensearch

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"

	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/node"
	"opensearch-charm/internal/peer"
	"opensearch-charm/internal/stored"
	"opensearch-charm/juju"
)

// detachedFile is the operator's word that opensearch-node detach-cluster has run
// on the volume. Without that, managers from before an unsafe-bootstrap could form
// the old cluster again beside the new one.
const detachedFile = node.Volume + "/charm/detached"

func (o *operator) observeVolume(context.Context) error {
	var err error
	if o.ledger, err = readRecord[node.Ledger](o.container, node.LedgerFile); err != nil {
		return err
	}
	o.own.Volume = &o.ledger.Cluster
	return nil
}

// updateLedger notes what the node has done since the last pass.
func (o *operator) updateLedger(context.Context) error {
	if o.ledger.Cluster.Deployment == "" {
		return nil
	}
	if o.process.run.Up {
		o.ledger.Booted(o.process.run.Boot)
	}
	if o.process.failure.Run != "" {
		o.blame(o.process.failure)
	}
	// A node refuses to join a cluster other than its data's. So if its UUID has
	// changed, the operator has run opensearch-node unsafe-bootstrap or
	// detach-cluster on it.
	if membership := &o.ledger.Cluster; o.view.joined && membership.UUID != o.view.members.UUID {
		membership.Former, membership.UUID = membership.UUID, o.view.members.UUID
		if membership.Former != "" {
			return errors.Join(o.saveLedger(), o.container.Remove(detachedFile))
		}
	}
	return o.saveLedger()
}

// blame passes over a boot whose files have changed since it began. It may have
// read either version, and the next one will tell.
func (o *operator) blame(failure node.Failure) {
	if stored.Digest(failure.Boot) != stored.Digest(o.staged) {
		o.ledger.Blamed = failure.Run
	}
	o.ledger.Blame(failure, o.baseline(), o.shared.Accepted.Verdicts)
}

func (o *operator) saveLedger() error {
	return writeRecord(o.container, node.LedgerFile, o.ledger)
}

// identifyCluster decides, once, which cluster the application is: that of the
// volumes that it was given, or else a new one. Then it follows the UUID.
func (o *operator) identifyCluster(context.Context) error {
	identity := &o.shared.Cluster
	if identity.Name == "" {
		// One volume with data is enough to make founding a cluster wrong.
		if silent := o.ownWhere(func(u peer.Unit) bool { return u.Volume == nil }); len(silent) > 0 {
			return juju.Waiting("waiting for the volume of %s", cluster.Some(nodeNames(silent)))
		}
		if o.options.invalid {
			return nil
		}
		identity.Name = cmp.Or(o.options.ClusterName, o.Juju.Unit.App()+"-"+o.authority.deployment()[:4])
		if kept := o.ownWhere(func(u peer.Unit) bool { return u.Volume.UUID != "" }); len(kept) > 0 {
			volume := o.report(kept[0]).Volume
			identity.Name, identity.UUID = volume.Name, volume.UUID
			o.Juju.Logf(juju.Info, "adopting cluster %s (%s) from the volume of %s", volume.Name, volume.UUID, kept[0])
		} else {
			founders := slices.Concat(o.ownWhere(func(u peer.Unit) bool { return !u.Suspended }), o.plan.Staying)
			identity.Founder = founders[0].Pod()
		}
		// If this hook failed to commit, another leader could name another founder.
		o.view.identityIsNew, o.wakeNow = true, true
		return nil
	}
	if identity.UUID == "" && !slices.Contains(nodeNames(o.everyUnit()), identity.Founder) {
		// The founder was removed before anything was heard of a cluster.
		identity.Founder, o.view.identityIsNew, o.wakeNow = o.plan.Staying[0].Pod(), true, true
	}
	for _, unit := range o.fleet.Staying {
		volume := o.report(unit).Volume
		if volume != nil && volume.UUID != "" && volume.Deployment == o.authority.deployment() && volume.Former == identity.UUID {
			identity.UUID, identity.Former, identity.Founder = volume.UUID, volume.Former, ""
		}
	}
	return nil
}

// checkVolume lets the node start if that can harm no data. It never wipes a
// volume. It returns only errors that the leader's steps cannot work around.
func (o *operator) checkVolume(context.Context) error {
	if o.shared.Cluster.Name == "" || o.view.identityIsNew || o.shared.Fleet.Member && o.shared.Heap.Profile == "" {
		if !o.options.invalid {
			o.Report("cluster", juju.Waiting("waiting for the leader to set up the cluster"))
		}
		return nil
	}
	used, err := o.volumeHasData()
	if err != nil || o.own.Release.Refused {
		return err
	}
	deployment := o.authority.deployment()
	if err := o.judgeVolume(used, deployment); err != nil {
		o.Report("volume", err)
		return nil
	}
	o.mayStart = true
	if used && o.ledger.Cluster.UUID == "" && o.view.local != nil && !o.view.joined {
		// The node may have started on the stale word of peers whose volumes are
		// empty too. It can only join, which is harmless, but say why it cannot.
		o.Report("volume", o.judgeVolume(false, deployment))
	}
	if !used && !o.process.active {
		// The ledger may have outlived the data that it describes.
		o.ledger.Cluster.UUID = ""
	}
	o.ledger.Cluster.Deployment, o.ledger.Cluster.Name = deployment, o.shared.Cluster.Name
	// A suspended node touches nothing, so it can still go back.
	newVersion := !o.own.Suspended && o.admitVersion(used)
	if err := o.saveLedger(); err != nil {
		// Without the ledger, data that the node writes would look like a
		// stranger's, or like that of an older version.
		o.mayStart = used && !newVersion
		o.Report("volume", err)
	}
	return nil
}

func (o *operator) volumeHasData() (bool, error) {
	for _, dir := range []string{node.DataDir + "/nodes", node.Volume + "/nodes"} {
		if _, err := o.container.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
			return err == nil, err
		}
	}
	return false, nil
}

func (o *operator) judgeVolume(used bool, deployment string) error {
	const cure = "delete its claim and its pod for an empty one, or attach it to a deployment of its own"
	mine, wanted := o.ledger.Cluster, o.shared.Cluster
	switch {
	case used && mine.UUID == "" && mine.Deployment != deployment:
		return juju.Blocked("the volume holds data of an unknown cluster: %s", cure)
	case used && mine.UUID != "" && mine.UUID == wanted.Former:
		if o.exists(detachedFile) {
			return nil
		}
		return juju.Blocked("the volume belongs to cluster %s (%s) from before unsafe-bootstrap: to keep its shards, suspend the unit, "+
			"run opensearch-node detach-cluster and create %s; or %s", mine.Name, mine.UUID, detachedFile, cure)
	case used && mine.UUID != "" && mine.UUID != wanted.UUID && (mine.Former != wanted.UUID || mine.Deployment != deployment):
		return juju.Blocked("the volume belongs to cluster %s (%s), not to %s (%s): %s", mine.Name, mine.UUID, wanted.Name, cmp.Or(wanted.UUID, "new"), cure)
	case used || wanted.UUID == "":
		return nil
	}
	silent := false
	for _, unit := range o.everyUnit() {
		volume := o.units[unit].Volume
		// Juju no longer shows the databag of a leaving unit, which may be waiting
		// to hand its data to this one.
		if volume != nil && volume.UUID == wanted.UUID || volume == nil && unit != o.Juju.Unit && slices.Contains(o.fleet.Leaving, unit) {
			return nil
		}
		silent = silent || volume == nil && unit != o.Juju.Unit
	}
	if silent {
		return juju.Waiting("the volume is empty: waiting for a unit that has the data of cluster %s", wanted.Name)
	}
	return juju.Blocked("the volume is empty, and no unit has the data of cluster %s (%s): bring back its volumes, or deploy anew and restore a backup",
		wanted.Name, wanted.UUID)
}

// reportStaleIndices tells of indices that came back with an old volume. They are
// neither imported nor wiped: only the operator knows why they were deleted.
func (o *operator) reportStaleIndices(ctx context.Context) error {
	if !o.ledger.Left || !o.view.joined || o.draining {
		return nil
	}
	stale, err := o.view.local.DanglingIndices(ctx)
	if err != nil {
		return err
	}
	if len(stale) > 0 {
		return juju.Active("an old volume brought back %s: import or delete them with the _dangling API", cluster.Some(stale))
	}
	o.ledger.Left = false
	return o.saveLedger()
}
