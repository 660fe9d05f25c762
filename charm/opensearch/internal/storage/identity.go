package storage

import (
	"cmp"
	"context"
	"slices"

	"opensearch-charm/charm/opensearch/internal/unit"
	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/peer"
	"opensearch-charm/juju"
)

// identifyCluster decides, once, which cluster the application is: that of the
// volumes that it was given, or else a new one. Then it follows the UUID.
func (p *Part) identifyCluster(context.Context) error {
	identity := &p.Peers.Shared.Cluster
	if identity.Name == "" {
		// One volume with data is enough to make founding a cluster wrong.
		if silent := p.Peers.OwnWhere(func(u peer.Unit) bool { return u.Volume == nil }); len(silent) > 0 {
			return juju.Waiting("waiting for the volume of %s", cluster.Some(unit.NodeNames(silent)))
		}
		if !p.needs.OptionsValid() {
			return nil
		}
		identity.Name = cmp.Or(p.Unit.Options.ClusterName, p.Juju.Unit.App()+"-"+p.Unit.Authority.Deployment()[:4])
		if kept := p.Peers.OwnWhere(func(u peer.Unit) bool { return u.Volume.UUID != "" }); len(kept) > 0 {
			volume := p.Peers.Of(kept[0]).Volume
			identity.Name, identity.UUID = volume.Name, volume.UUID
			p.Juju.Logf(juju.Info, "adopting cluster %s (%s) from the volume of %s", volume.Name, volume.UUID, kept[0])
		} else {
			founders := slices.Concat(p.Peers.OwnWhere(func(u peer.Unit) bool { return !u.Suspended }), p.Peers.Goal.Staying)
			identity.Founder = founders[0].Pod()
		}
		// If this hook failed to commit, another leader could name another founder.
		p.identityIsNew = true
		return nil
	}
	if identity.UUID == "" && !slices.Contains(unit.NodeNames(p.Peers.EveryUnit()), identity.Founder) {
		// The founder was removed before anything was heard of a cluster.
		identity.Founder, p.identityIsNew, p.Unit.WakeNow = p.Peers.Goal.Staying[0].Pod(), true, true
	}
	for _, unit := range p.Peers.FleetGoal.Staying {
		volume := p.Peers.Of(unit).Volume
		if volume != nil && volume.UUID != "" && volume.Deployment == p.Unit.Authority.Deployment() && volume.Former == identity.UUID {
			identity.UUID, identity.Former, identity.Founder = volume.UUID, volume.Former, ""
		}
	}
	return nil
}
