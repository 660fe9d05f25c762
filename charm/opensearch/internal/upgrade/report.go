package upgrade

import (
	"context"
	"strings"

	"opensearch-charm/internal/cluster"
	"opensearch-charm/juju"
)

// reportUpgrade shows an upgrade on every unit, and the version once it is over.
func (p *Part) reportUpgrade(context.Context) error {
	upgrade := p.Peers.Upgrade()
	if p.Unit.Leader {
		// Another unit's record may be from before its pod went away.
		upgrade = p.Peers.Shared.Upgrade
	}
	if !upgrade.Running() && !p.Peers.MixedBuilds() && !p.Peers.Own.Release.Refused {
		p.Unit.AnnounceVersion(p.Node.Image.Version)
	}
	switch versions := p.Peers.Versions(); {
	case !p.Peers.Upgrading():
		return nil
	case upgrade.Paused:
		return juju.Blocked("paused: check the refreshed unit, then run juju run %s resume-upgrade; %s", p.Peers.Refreshed(), changesWait)
	case upgrade.Running() || p.Peers.MixedBuilds():
		return juju.Maintenance("in progress; %s", changesWait)
	case len(p.Peers.UpgradingApps()) > 0:
		return juju.Maintenance("in progress in %s; %s", cluster.Some(p.Peers.UpgradingApps()), changesWait)
	case len(versions) > 1:
		return juju.Waiting("the cluster has OpenSearch %s: refresh every application to %s; %s",
			strings.Join(versions, " and "), versions[len(versions)-1], changesWait)
	}
	return juju.Waiting("a unit refuses its image; %s", changesWait)
}
