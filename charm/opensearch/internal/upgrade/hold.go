package upgrade

import (
	"context"
	"time"

	"opensearch-charm/internal/cluster"
)

func (p *Part) upgradeTurnOf(pod cluster.Pod) string {
	return cluster.UpgradeTurn(p.Juju.Unit.App(), pod.Ordinal, p.Peers.Shared.Upgrade.Revision)
}

func (p *Part) ownsHold(hold cluster.Hold) bool {
	return hold.OfUpgrade(p.Juju.Unit.App())
}

// holdFor keeps allocation down while a pod is away, and reports whether it is.
// It does so once for each pod, and not for one that is known to stay away.
func (p *Part) holdFor(ctx context.Context, pod cluster.Pod) (bool, error) {
	upgrade := &p.Peers.Shared.Upgrade
	staysAway := pod.Refused || p.Unit.IsSuspended(pod.Name)
	if p.Live.Cluster(ctx) == nil {
		return !staysAway && p.Now().Sub(time.Unix(upgrade.HeldAt, 0)) < cluster.MaxHold, nil
	}
	settings, err := p.Live.Settings(ctx)
	if err != nil {
		return false, err
	}
	hold, err := cluster.ReadHold(settings)
	switch {
	case err != nil:
		return false, err
	case p.ownsHold(hold) && !staysAway && p.Now().Sub(hold.Since) < cluster.MaxHold:
		upgrade.Held, upgrade.HeldAt = hold.Turn, hold.Since.Unix()
		return true, p.Live.ClearArchived(ctx)
	case hold.Turn != "" || staysAway || upgrade.Held == p.upgradeTurnOf(pod):
		return false, p.releaseUpgradeHold(ctx)
	}
	return true, p.takeUpgradeHold(ctx, pod)
}

func (p *Part) takeUpgradeHold(ctx context.Context, pod cluster.Pod) error {
	turn := p.upgradeTurnOf(pod)
	err := p.Live.AmidArchived(ctx, func() error { return p.Live.TakeHold(ctx, turn) })
	if err == nil {
		p.Peers.Shared.Upgrade.Held, p.Peers.Shared.Upgrade.HeldAt = turn, p.Now().Unix()
	}
	return err
}

func (p *Part) releaseUpgradeHold(ctx context.Context) error {
	if p.Live.Cluster(ctx) == nil {
		return nil
	}
	return p.Live.AmidArchived(ctx, func() error { return p.Live.ReleaseHold(ctx, p.ownsHold) })
}
