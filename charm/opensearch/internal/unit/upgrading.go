package unit

import (
	"maps"
	"slices"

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
	return p.Shared.Upgrade.Running() || p.MixedBuilds() || len(p.UpgradingApps()) > 0 || len(p.Versions()) > 1 ||
		len(p.StayingWhere(func(u peer.Unit) bool { return u.Release.Refused })) > 0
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
