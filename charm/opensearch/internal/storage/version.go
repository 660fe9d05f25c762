package storage

import (
	"context"
	"errors"
	"fmt"

	"opensearch-charm/charm"
	"opensearch-charm/internal/node"
	"opensearch-charm/juju"
)

// forceRefreshStart is the force-refresh-start action.
func (p *Part) forceRefreshStart(ctx context.Context) (map[string]string, error) {
	if err := p.needs.Read(ctx); err != nil {
		return nil, err
	}
	fault, _, faultErr := p.versionFault()
	used, usedErr := p.Volume.HasData()
	if err := errors.Join(faultErr, usedErr); err != nil {
		return nil, err
	}
	if fault == "" {
		return nil, errors.New("no version check holds this unit back: run the action on a unit whose status names it")
	}
	p.admitVersion(used)
	if err := p.Volume.SaveLedger(); err != nil {
		return nil, err
	}
	p.Juju.Logf(juju.Warning, "starting by force, although %s", fault)
	p.Alarm.Wake()
	return map[string]string{"result": fmt.Sprintf("OpenSearch %s will start on this unit, although %s", p.Node.Image.Version, fault)}, nil
}

// versionFault says why the image may not start on the volume, and the cure.
func (p *Part) versionFault() (fault, cure string, err error) {
	if p.Volume.Ledger.Cluster.Version == p.Node.Image.Version {
		return "", "", nil
	}
	used, err := p.Volume.HasData()
	if used || err != nil {
		return node.VersionFault(p.Volume.Ledger.Highest, p.Node.Image.Version), "refresh back to " + p.Volume.Ledger.Highest, err
	}
	// An empty node can join while any node of its version is left.
	oldest := ""
	for _, unit := range p.Peers.FleetGoal.Staying {
		volume := p.Peers.Others[unit].Volume
		if volume != nil && volume.UUID != "" && volume.UUID == p.Peers.Shared.Cluster.UUID && (oldest == "" || node.CompareVersions(volume.Version, oldest) < 0) {
			oldest = volume.Version
		}
	}
	return node.VersionFault(oldest, p.Node.Image.Version), "refresh to the cluster's " + oldest, nil
}

// checkVersion refuses an image that cannot follow what the data has had.
func (p *Part) checkVersion(context.Context) error {
	fault, cure, err := p.versionFault()
	if err != nil {
		return charm.Halt(err)
	}
	if fault == "" {
		p.Node.AcceptImage()
		return nil
	}
	return p.Node.RefuseImage(p.Node.Image, juju.Blocked("%s: %s, or run force-refresh-start on this unit; the node has not started, and its data is untouched", fault, cure))
}

// admitVersion notes in the ledger that the image's version gets the data, and
// reports whether that is news.
func (p *Part) admitVersion(used bool) bool {
	if p.Volume.Ledger.Cluster.Version == p.Node.Image.Version {
		return false
	}
	p.Volume.Ledger.Admit(p.Node.Image.Version, used)
	if good := p.Volume.Ledger.Good; good != nil {
		*good = p.needs.ForThisVersion(*good)
	}
	return true
}
