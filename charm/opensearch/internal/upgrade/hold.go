package upgrade

import (
	"context"
	"time"

	"opensearch-charm/internal/cluster"
)

func (p *Part) upgradeTurnOf(pod cluster.Pod) string {
	return cluster.UpgradeTurn(p.Juju.Unit.App(), pod.Ordinal, p.record().Revision)
}

// holdFor keeps allocation down while a pod is away, and reports whether it is.
// It does so once for each pod, and not for one that is known to stay away.
func (p *Part) holdFor(ctx context.Context, pod cluster.Pod) (bool, error) {
	upgrade := p.record()
	staysAway := pod.Refused || p.Unit.IsSuspended(pod.Name)
	if p.Live.Cluster(ctx) == nil {
		return !staysAway && p.Now().Sub(time.Unix(upgrade.HeldAt, 0)) < cluster.MaxHold, nil
	}
	switch hold, _, err := p.Live.Hold(ctx); {
	case err != nil:
		return false, err
	case hold.OfUpgrade(p.Juju.Unit.App()) && !staysAway && p.Now().Sub(hold.Since) < cluster.MaxHold:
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
		p.record().Held, p.record().HeldAt = turn, p.Now().Unix()
	}
	return err
}

// releaseUpgradeHold also ends the hold of a rolling restart that the upgrade has
// cut short, which a silent leader would leave in place.
func (p *Part) releaseUpgradeHold(ctx context.Context) error {
	if p.Live.Cluster(ctx) == nil {
		return nil
	}
	over := func(hold cluster.Hold) bool { return !hold.LeftToUpgrade(p.Juju.Unit.App(), false, p.Now()) }
	return p.Live.AmidArchived(ctx, func() error { return p.Live.ReleaseHold(ctx, over) })
}
