package opensearch

import (
	"cmp"
	"context"
	"time"

	"opensearch-charm/containers"
	"opensearch-charm/internal/helper"
	"opensearch-charm/internal/node"
	"opensearch-charm/juju"
)

// How often a unit that is not active looks again at what the watcher cannot see.
const (
	whileWaiting = 10 * time.Second
	whileBlocked = 20 * time.Second
)

// wakeBy asks for a pass no later than the given time.
func (o *operator) wakeBy(at time.Time) {
	if o.wakeAt.IsZero() || at.Before(o.wakeAt) {
		o.wakeAt = at
	}
}

// wake asks for a pass after this hook. If the container is down, its
// pebble-ready hook will be that pass.
func (o *operator) wake() {
	if o.container.Reachable() {
		if err := o.container.Notify(node.WakeNotice); err != nil {
			o.Juju.Logf(juju.Warning, "%v", err)
		}
	}
}

// armForAction sets the alarm at once, since an action has no pass to end with,
// and may be killed with work left for the leader to finish.
func (o *operator) armForAction(at time.Time) {
	orders, err := readRecord[node.Watch](o.container, node.WatchFile)
	if err == nil {
		if orders.Relay = true; orders.At.IsZero() || at.Before(orders.At) {
			orders.At = at.UTC()
		}
		err = writeRecord(o.container, node.WatchFile, orders)
	}
	if err != nil {
		o.Juju.Logf(juju.Warning, "cannot set the alarm: %v", err)
	}
}

// relayAlarm wakes the leader for an action that ran on this unit.
func (o *operator) relayAlarm(context.Context) error {
	orders, err := readRecord[node.Watch](o.container, node.WatchFile)
	if orders.Relay && !o.leader {
		o.own.Nudges++
	}
	return err
}

// setAlarm ends every pass. It keeps the watcher running beside the node, and
// tells it when the next pass is due even if it sees no change.
func (o *operator) setAlarm(ctx context.Context) error {
	if o.image.Version == "" || o.draining {
		return nil
	}
	if o.wakeNow {
		o.wake()
	}
	orders := node.Watch{At: o.wakeAt.UTC()}
	if o.authority != nil {
		orders.Authorities = o.trusted()
	}
	for _, component := range o.Components() {
		switch component.Status.State {
		case juju.StateWaiting, juju.StateMaintenance:
			orders.Every = whileWaiting
		case juju.StateBlocked:
			orders.Every = cmp.Or(orders.Every, whileBlocked)
		case juju.StateActive:
		}
	}
	if err := writeRecord(o.container, node.WatchFile, orders); err != nil {
		return err
	}
	if err := o.writeHelper(ctx); err != nil {
		return err
	}
	err := o.container.SetLayer(node.WatcherService, containers.Layer{Services: map[string]containers.Service{
		// It runs as Pebble's user, whose notices are the ones that Juju sees.
		node.WatcherService: {Command: node.Helper + " " + helper.Watch, Startup: "disabled", BackoffLimit: 5 * time.Second},
	}})
	if err != nil {
		return err
	}
	return o.container.Start(node.WatcherService)
}
