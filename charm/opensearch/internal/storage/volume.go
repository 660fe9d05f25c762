package storage

import (
	"cmp"
	"context"
	"slices"

	"opensearch-charm/charm/opensearch/internal/workload"
	"opensearch-charm/internal/cluster"
	"opensearch-charm/juju"
)

// checkVolume lets the node start if that can harm no data. It never wipes a
// volume. It returns only errors that the leader's steps cannot work around.
func (p *Part) checkVolume(context.Context) error {
	if p.Peers.Shared.Cluster.Name == "" || p.identityIsNew || p.Peers.Shared.Fleet.Member && p.Peers.Shared.Heap.Profile == "" {
		if p.needs.OptionsValid() {
			waiting := juju.Waiting("waiting for the leader to set up the cluster")
			// Juju tells the leader of its own writes too, but does not promise to.
			if !p.Unit.Leader {
				waiting = waiting.UntilEvent()
			}
			p.Report("cluster", waiting)
		}
		return nil
	}
	used, err := p.Volume.HasData()
	if err != nil || p.Peers.Own.Release.Refused {
		return err
	}
	if err := p.JudgeVolume(used); err != nil {
		p.Report("volume", err)
		if mine := p.Volume.Ledger.Cluster; p.Live.Joined && mine.Former == "" && !slices.Contains([]string{"", mine.UUID}, p.Peers.Shared.Cluster.UUID) &&
			mine.UUID != p.Peers.Shared.Cluster.Former {
			// An adopted volume has turned out to be a cluster of its own.
			return p.Node.Stop()
		}
		return nil
	}
	p.Volume.MayStart = true
	if used && p.Volume.Ledger.Cluster.UUID == "" && p.Live.Local != nil && !p.Live.Joined {
		// The node may have started on the stale word of peers whose volumes are
		// empty too. It can only join, which is harmless, but say why it cannot.
		p.Report("volume", p.JudgeVolume(false))
	}
	if !used && !p.Node.Process.Active {
		// The ledger may have outlived the data that it describes.
		p.Volume.Ledger.Cluster.UUID = ""
	}
	p.Volume.Ledger.Cluster.Deployment, p.Volume.Ledger.Cluster.Name = p.Unit.Authority.Deployment(), p.Peers.Shared.Cluster.Name
	// A suspended node touches nothing, so it can still go back.
	newVersion := !p.Peers.Own.Suspended && p.admitVersion(used)
	if err := p.Volume.SaveLedger(); err != nil {
		// Without the ledger, data that the node writes would look like a
		// stranger's, or like that of an older version.
		p.Volume.MayStart = used && !newVersion
		p.Report("volume", err)
	}
	return nil
}

// JudgeVolume says why this unit's node must not start on its volume. That goes
// before the outage that it causes.
func (p *Part) JudgeVolume(used bool) error {
	deployment := p.Unit.Authority.Deployment()
	const cure = "attach it to a deployment of its own, or delete its claim and its pod"
	mine, wanted := p.Volume.Ledger.Cluster, p.Peers.Shared.Cluster
	switch {
	case used && mine.UUID == "" && mine.Deployment != deployment:
		return juju.Blocked("the volume holds data of an unknown cluster: create %s to use it here; or %s", workload.AdoptFile, cure).Urgent()
	case used && mine.UUID != "" && mine.UUID == wanted.Former:
		if p.Volume.Detached() {
			return nil
		}
		return juju.Blocked("the volume is from before unsafe-bootstrap: run opensearch-node detach-cluster on the suspended unit, "+
			"and create %s, to keep its shards; or %s; the volume belongs to cluster %s (%s)", workload.DetachedFile, cure, mine.Name, mine.UUID).Urgent()
	case used && mine.UUID != "" && mine.UUID != wanted.UUID && (mine.Former != wanted.UUID || mine.Deployment != deployment):
		return juju.Blocked("the volume is another cluster's: %s; the volume belongs to cluster %s (%s), not to %s (%s)",
			cure, mine.Name, mine.UUID, wanted.Name, cmp.Or(wanted.UUID, "new")).Urgent()
	case used || wanted.UUID == "":
		return nil
	}
	silent := false
	for _, unit := range p.Peers.EveryUnit() {
		volume := p.Peers.Others[unit].Volume
		// Juju no longer shows the databag of a leaving unit, which may be waiting
		// to hand its data to this one.
		if volume != nil && volume.UUID == wanted.UUID || volume == nil && unit != p.Juju.Unit && slices.Contains(p.Peers.FleetGoal.Leaving, unit) {
			return nil
		}
		silent = silent || volume == nil && unit != p.Juju.Unit
	}
	if silent {
		return juju.Waiting("the volume is empty: waiting for a unit that has the data of cluster %s", wanted.Name)
	}
	return juju.Blocked("no unit has the cluster's data: bring back its volumes, or deploy anew and restore a backup; "+
		"the volume is empty, and the cluster is %s (%s)",
		wanted.Name, wanted.UUID).Urgent()
}

// reportStaleIndices tells of indices that came back with an old volume. They are
// neither imported nor wiped: only the operator knows why they were deleted.
func (p *Part) reportStaleIndices(ctx context.Context) error {
	if !p.Volume.Ledger.Left || !p.Live.Joined || p.Unit.Draining {
		return nil
	}
	stale, err := p.Live.Local.DanglingIndices(ctx)
	if err != nil {
		return err
	}
	if len(stale) > 0 {
		return juju.Active("an old volume brought indices back: import or delete them with the _dangling API: %s", cluster.Some(stale))
	}
	p.Volume.Ledger.Left = false
	return p.Volume.SaveLedger()
}
