package workload

import (
	"context"
	"errors"
	"net"
	"slices"
	"strconv"
	"time"

	"opensearch-charm/containers"
	"opensearch-charm/internal/api"
	"opensearch-charm/internal/helper"
	"opensearch-charm/internal/node"
	"opensearch-charm/internal/stored"
	"opensearch-charm/juju"
)

// Alarm brings the next pass, through the watcher.
type Alarm struct {
	Base
	// Health is what the status goes by. The watcher wakes the charm when it changes.
	Health api.Health
}

// How soon a unit first looks again for what neither Juju nor the watcher tells of.
// The watcher then lets the pauses grow.
const (
	whileWaiting = 10 * time.Second
	// The watcher sees a node boot and join. And a pass spends its timeouts on a node
	// that hangs: Juju runs the hook of a notice before most others, so passes back
	// to back would crowd those out.
	whileSilent = 90 * time.Second
)

// Wake asks for a pass after this hook. If the container is down, its
// pebble-ready hook will be that pass.
func (a *Alarm) Wake() {
	if !a.lives() || a.container.Notify(node.WakeNotice) == nil {
		return
	}
	if err := a.container.Notify(node.WakeNotice); err != nil {
		a.Juju.Logf(juju.Warning, "%v", err)
	}
}

// lives asks a container that has not answered once more, because no pebble-ready
// follows for one that has only missed a call.
func (a *Alarm) lives() bool {
	if !a.container.Reachable() {
		a.container.Forget()
	}
	return a.container.Reachable()
}

// ArmForAction sets the alarm at once, since an action has no pass to end with,
// and may be killed with work left for the leader to finish.
func (a *Alarm) ArmForAction(at time.Time) {
	watch, err := readRecord[node.Watch](a.container, node.WatchFile)
	if err == nil {
		if watch.Relay = true; watch.At.IsZero() || at.Before(watch.At) {
			watch.At = at.UTC()
		}
		err = writeRecord(a.container, node.WatchFile, watch)
	}
	if err != nil {
		a.Juju.Logf(juju.Warning, "cannot set the alarm: %v", err)
	}
}

// relayAlarm wakes the leader for an action that ran on this unit.
func (a *Alarm) relayAlarm(context.Context) error {
	watch, err := readRecord[node.Watch](a.container, node.WatchFile)
	if watch.Relay && !a.Unit.Leader {
		a.Peers.Own.Nudges++
	}
	return err
}

// setAlarm ends every pass. If a fault keeps it from instructing the watcher,
// nothing else would bring another pass, so it asks for one itself: a few times
// only, since the fault may last.
func (a *Alarm) setAlarm(context.Context) error {
	const (
		stateKey = "alarm-failures-v1"
		maxTries = 6
	)
	if a.Unit.Draining || !a.Peers.Joined {
		return nil
	}
	answered := a.container.Reachable()
	if !a.lives() {
		return nil
	}
	var failure error
	if a.Node.Image.Version != "" {
		failure = a.instructWatcher()
	}
	if failure == nil && (a.Node.Image.Version != "" || answered && a.Charm.Status().State == juju.StateBlocked) {
		return a.Juju.SetState(stateKey, "")
	}
	state, err := a.Juju.State()
	if tries, _ := strconv.Atoi(state[stateKey]); err == nil && tries < maxTries {
		a.Wake()
		err = a.Juju.SetState(stateKey, strconv.Itoa(tries+1))
	}
	return errors.Join(failure, err)
}

// instructWatcher keeps the watcher running beside the node, and tells it when
// the next pass is due even if it sees no change.
func (a *Alarm) instructWatcher() error {
	if a.Unit.WakeNow {
		a.Wake()
	}
	watch := node.Watch{At: a.Unit.WakeAt.UTC(), Health: a.Health.Status, Nodes: a.Health.Nodes}
	if a.Unit.Authority != nil {
		watch.Authorities = a.Node.Roots()
	}
	awaited := slices.Clone(a.Unit.Awaited)
	for _, component := range a.Charm.Components() {
		if component.Status.NeedsLook() {
			awaited = append(awaited, component.Label, string(component.Status.State))
		}
	}
	// It is never empty, so the watcher cannot take the record for a missing one.
	watch.Awaited = stored.Digest(awaited)
	// Stale indices wait for the operator, whose answer the watcher cannot see.
	if len(awaited) > 0 || a.Volume.Ledger.Left {
		watch.Every = whileWaiting
		starting := a.Node.Process.Active && !a.Node.Process.Up() || a.Live.Local != nil && !a.Live.Joined
		if silence, ok := errors.AsType[net.Error](a.Live.Silence); starting || ok && silence.Timeout() {
			watch.Every = whileSilent
		}
	}
	if err := writeRecord(a.container, node.WatchFile, watch); err != nil {
		// The disk may be full. With no record, the watcher wakes us now and then.
		return errors.Join(err, a.container.Remove(node.WatchFile))
	}
	if err := a.Files.writeHelper(); err != nil {
		return err
	}
	err := a.container.SetLayer(node.WatcherService, containers.Layer{Services: map[string]containers.Service{
		// It runs as Pebble's user, whose notices are the ones that Juju sees.
		node.WatcherService: {Command: node.Helper + " " + helper.Watch, Startup: "disabled", BackoffLimit: 5 * time.Second},
	}})
	if err != nil {
		return err
	}
	return a.container.Start(node.WatcherService)
}
