package opensearch

import (
	"cmp"
	"context"
	"errors"
	"net"
	"strconv"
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
	// A pass spends its timeouts on a node that hangs. Juju runs the hook of a
	// notice before most others, so passes back to back would crowd those out.
	whileSilent = 90 * time.Second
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
	if !o.lives() || o.container.Notify(node.WakeNotice) == nil {
		return
	}
	if err := o.container.Notify(node.WakeNotice); err != nil {
		o.Juju.Logf(juju.Warning, "%v", err)
	}
}

// lives asks a container that has not answered once more, because no pebble-ready
// follows for one that has only missed a call.
func (o *operator) lives() bool {
	if !o.container.Reachable() {
		o.container.Forget()
	}
	return o.container.Reachable()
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

// setAlarm ends every pass. If a fault keeps it from instructing the watcher,
// nothing else would bring another pass, so it asks for one itself: a few times
// only, since the fault may last.
func (o *operator) setAlarm(ctx context.Context) error {
	const (
		stateKey = "alarm-failures-v1"
		maxTries = 3
	)
	if o.draining || !o.joinedPeers {
		return nil
	}
	answered := o.container.Reachable()
	if !o.lives() {
		return nil
	}
	var failure error
	if o.image.Version != "" {
		failure = o.instructWatcher(ctx)
	}
	if failure == nil && (o.image.Version != "" || answered && o.Status().State == juju.StateBlocked) {
		return o.Juju.SetState(stateKey, "")
	}
	state, err := o.Juju.State()
	if tries, _ := strconv.Atoi(state[stateKey]); err == nil && tries < maxTries {
		o.wake()
		err = o.Juju.SetState(stateKey, strconv.Itoa(tries+1))
	}
	return errors.Join(failure, err)
}

// instructWatcher keeps the watcher running beside the node, and tells it when
// the next pass is due even if it sees no change.
func (o *operator) instructWatcher(ctx context.Context) error {
	if o.wakeNow {
		o.wake()
	}
	orders := node.Watch{At: o.wakeAt.UTC(), Health: o.reported.Status, Nodes: o.reported.Nodes}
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
	if o.ledger.Left {
		// Stale indices wait for the operator, whose answer the watcher cannot see.
		orders.Every = cmp.Or(orders.Every, whileBlocked)
	}
	if silence, ok := errors.AsType[net.Error](o.view.silence); orders.Every > 0 && ok && silence.Timeout() {
		orders.Every = whileSilent
	}
	if err := writeRecord(o.container, node.WatchFile, orders); err != nil {
		// The disk may be full. With no orders, the watcher wakes us now and then.
		return errors.Join(err, o.container.Remove(node.WatchFile))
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
