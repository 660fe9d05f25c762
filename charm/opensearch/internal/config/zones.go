package config

import (
	"context"
	"errors"
	"slices"

	"opensearch-charm/charm/opensearch/internal/unit"
	"opensearch-charm/charm/opensearch/internal/workload"
	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/setting"
	"opensearch-charm/juju"
)

// unzoned lists the units whose node neither runs with its zone, nor would start with it.
func unzoned(peers *unit.Peers) []juju.Unit {
	return slices.DeleteFunc(peers.EveryUnit(), func(name juju.Unit) bool {
		place := peers.Of(name).Place
		return place.Zone != "" && !place.Pending
	})
}

// wantAwareness adds the source of zone_awareness, once every node has its zone. It waits
// for a cluster too, since a key with no verdict would make a node that boots start over.
func wantAwareness(ctx context.Context, b workload.Base, wanted map[string]cluster.Source) {
	if b.Unit.Options.ZoneAwareness && (b.Peers.Shared.Accepted.Aware() || len(unzoned(b.Peers)) == 0 && b.Live.Cluster(ctx) != nil) {
		wanted[cluster.ZoneSource] = cluster.Source{Settings: setting.Map{cluster.AwarenessKey: setting.Text(cluster.ZoneAttribute)}}
	}
}

// acceptZoneAwareness tells every unit whether its node needs its zone.
func (p *Part) acceptZoneAwareness(context.Context) error {
	if p.Peers.Upgrading() {
		return nil
	}
	aware := p.Peers.Shared.Accepted.Aware()
	p.Peers.Shared.ZoneAware = p.Unit.Options.ZoneAwareness || aware
	if late := unzoned(p.Peers); p.Peers.Shared.ZoneAware && !aware && len(late) > 0 {
		return juju.Waiting("%s waits until every node has its zone: %s", cluster.ZoneSource, cluster.Some(unit.NodeNames(late))).UntilEvent()
	}
	return nil
}

// besideZones also refuses the keys that zone_awareness sets, while it is on.
func besideZones(on bool, harmful func(string, setting.Value) error) func(string, setting.Value) error {
	return func(key string, value setting.Value) error {
		if on && (key == cluster.ZoneKey || key == cluster.AwarenessKey) {
			return errors.New("remove it, since zone_awareness sets it")
		}
		return harmful(key, value)
	}
}
