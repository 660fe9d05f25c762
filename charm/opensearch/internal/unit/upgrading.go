package unit

import (
	"maps"
	"slices"

	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/node"
	"opensearch-charm/internal/peer"
	"opensearch-charm/juju"
)

// Upgrading reports whether any application of the cluster is between releases.
// It needs no trust, and a re-created pod does not count.
func (p *Peers) Upgrading() bool {
	if p.Shared.Cluster.Name == "" {
		return false
	}
	return p.Shared.Upgrade.Running() || p.Own.Upgrade.Running() || p.MixedBuilds() || len(p.UpgradingApps()) > 0 || len(p.Versions()) > 1 ||
		len(p.StayingWhere(func(u peer.Unit) bool { return u.Release.Refused })) > 0
}

// Upgrade returns the record of this application's refresh: that of the highest
// unit that keeps one, or else the leader's, which is stale if the leader is silent.
func (p *Peers) Upgrade() cluster.Upgrade {
	if units := p.OwnWhere(func(u peer.Unit) bool { return u.Upgrade.Running() }); len(units) > 0 {
		return p.Of(units[len(units)-1]).Upgrade
	}
	return p.Shared.Upgrade
}

// Highest is the unit that a refresh reaches first, or this one if none stays.
func (p *Peers) Highest() juju.Unit {
	if len(p.Goal.Staying) == 0 {
		return p.self
	}
	return p.Goal.Staying[len(p.Goal.Staying)-1]
}

// Refreshed is the highest unit that the refresh has reached, or else Highest.
func (p *Peers) Refreshed() juju.Unit {
	revision := p.Upgrade().Revision
	if units := p.OwnWhere(func(u peer.Unit) bool { return revision != "" && u.PodRevision == revision }); len(units) > 0 {
		return units[len(units)-1]
	}
	return p.Highest()
}

// MixedBuilds reports whether this application's units differ in charm or image.
func (p *Peers) MixedBuilds() bool {
	return len(p.OwnWhere(func(u peer.Unit) bool { return u.Release.Version != "" && u.Release != p.Own.Release })) > 0
}

// UpgradingApps names the other applications whose pods are being replaced. One
// with no unit left has no leader to say that its upgrade is over.
func (p *Peers) UpgradingApps() []string {
	apps := p.Shared.Fleet.Apps
	return slices.DeleteFunc(slices.Sorted(maps.Keys(apps)), func(name string) bool {
		return !apps[name].Upgrade.Running() || !slices.ContainsFunc(p.FleetGoal.Staying, func(unit juju.Unit) bool { return unit.App() == name })
	})
}

// Versions lists those of the cluster's images, from the oldest.
func (p *Peers) Versions() []string {
	var versions []string
	for _, unit := range p.StayingWhere(func(u peer.Unit) bool { return u.Release.Version != "" }) {
		versions = append(versions, p.Of(unit).Release.Version)
	}
	slices.SortFunc(versions, node.CompareVersions)
	return slices.Compact(versions)
}
