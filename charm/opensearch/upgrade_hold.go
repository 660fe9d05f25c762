package opensearch

import (
	"context"
	"fmt"
	"strings"
	"time"

	"opensearch-charm/internal/cluster"
	"opensearch-charm/juju"
)

// upgradeTurn starts the name of a hold that an upgrade has taken.
const upgradeTurn = "upgrade "

func (o *operator) upgradeTurnOf(pod cluster.Pod) string {
	return fmt.Sprintf("%s%s %d %s", upgradeTurn, o.Juju.Unit.App(), pod.Ordinal, o.shared.Upgrade.Revision)
}

func (o *operator) ownsHold(hold cluster.Hold) bool {
	return strings.HasPrefix(hold.Turn, upgradeTurn+o.Juju.Unit.App()+" ")
}

// holdFor keeps allocation down while a pod is away, and reports whether it is.
// It does so once for each pod, and not for one that is known to stay away.
func (o *operator) holdFor(ctx context.Context, pod cluster.Pod) (bool, error) {
	upgrade := &o.shared.Upgrade
	staysAway := pod.Refused || o.isSuspended(pod.Name)
	if o.cluster(ctx) == nil {
		return !staysAway && o.now().Sub(time.Unix(upgrade.HeldAt, 0)) < cluster.MaxHold, nil
	}
	settings, err := o.view.Settings(ctx)
	if err != nil {
		return false, err
	}
	hold, err := cluster.ReadHold(settings)
	switch {
	case err != nil:
		return false, err
	case o.ownsHold(hold) && !staysAway && o.now().Sub(hold.Since) < cluster.MaxHold:
		upgrade.Held, upgrade.HeldAt = hold.Turn, hold.Since.Unix()
		return true, o.clearArchived(ctx)
	case hold.Turn != "" || staysAway || upgrade.Held == o.upgradeTurnOf(pod):
		return false, o.releaseUpgradeHold(ctx)
	}
	return true, o.takeUpgradeHold(ctx, pod)
}

func (o *operator) takeUpgradeHold(ctx context.Context, pod cluster.Pod) error {
	turn := o.upgradeTurnOf(pod)
	err := o.amidArchived(ctx, func() error { return o.takeHold(ctx, turn) })
	if err == nil {
		o.shared.Upgrade.Held, o.shared.Upgrade.HeldAt = turn, o.now().Unix()
	}
	return err
}

func (o *operator) releaseUpgradeHold(ctx context.Context) error {
	if o.cluster(ctx) == nil {
		return nil
	}
	return o.amidArchived(ctx, func() error { return o.releaseHold(ctx, o.ownsHold) })
}

// amidArchived makes an update of the settings in a cluster whose manager may be
// new. With any update, that one archives the keys that it does not know, and
// from then on refuses all updates, the operator's too, until they are cleared.
func (o *operator) amidArchived(ctx context.Context, update func() error) error {
	if err := o.clearArchived(ctx); err != nil {
		return err
	}
	if err := update(); err != nil {
		return err
	}
	return o.clearArchived(ctx)
}

func (o *operator) clearArchived(ctx context.Context) error {
	keys, err := cluster.ClearArchived(ctx, &o.view)
	if err != nil {
		return fmt.Errorf("cannot clear the archived settings: %w", err)
	}
	o.noteArchived(keys)
	return nil
}

// yieldToUpgrade takes back the turn of a rolling restart. The units that asked
// for one keep asking, unless their new pod has done what they wanted.
func (o *operator) yieldToUpgrade(ctx context.Context) error {
	if turn := o.shared.Turn; turn != nil {
		o.Juju.Logf(juju.Info, "the rolling restart gives way to an upgrade")
		o.shared.Turn = nil
	}
	if o.cluster(ctx) == nil {
		return nil
	}
	return o.amidArchived(ctx, func() error {
		return o.releaseHold(ctx, func(hold cluster.Hold) bool { return !o.upgradeHolds(hold) })
	})
}

// upgradeHolds reports whether the main must leave a hold to the upgrade that
// took it. It may hear of a member's upgrade only after it has seen the hold.
func (o *operator) upgradeHolds(hold cluster.Hold) bool {
	if o.ownsHold(hold) {
		return o.shared.Upgrade.Running()
	}
	return strings.HasPrefix(hold.Turn, upgradeTurn) && o.now().Sub(hold.Since) < cluster.MaxHold
}
