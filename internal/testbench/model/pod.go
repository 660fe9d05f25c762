package model

import (
	"fmt"
	"net/netip"
	"slices"
)

// pod holds what a unit loses when its pod is re-created.
type pod struct {
	id          int
	address     string
	template    *template
	terminating bool
	gone        bool // only the pod of a dead unit is not replaced
	unready     bool
	silent      bool // its uniter has exited
	owesStart   bool
	pebble      []Event
	notices     []Event // delivered, and replayed when the agent loses its place
	booted      map[string]bool
}

// Pod describes the pod that a unit should have.
type Pod struct {
	App, Unit string
	// ID differs for each pod, also for a unit's next one.
	ID      int
	Address string
	// Hostname is like "db-0", and FQDN is its name in the headless Service.
	Hostname, FQDN string
	// Revision names the template that the pod was made from.
	Revision string
	// Charm must not be changed.
	Charm     *Charm
	Resources map[string]string
	Memory    int64
	Volumes   []Volume
	// Ready says that the unit has started and the readiness probes pass.
	Ready bool
	// Silent says that it runs no hook and no action: see [Model.RestartAgent].
	Silent bool
	// Terminating says that the containers get SIGTERM now.
	Terminating bool
	// Finished says that the pod is terminating and its agent has no more to
	// run. It remains until [Model.PodGone].
	Finished bool
}

func (m *Model) newPod(u *unit, ordinal int) {
	t := u.app.template
	if ordinal < u.app.partition && !u.app.onDelete {
		t = u.app.previous
	}
	u.pod = &pod{id: m.next(), address: m.newAddress(), template: t, booted: map[string]bool{}}
	m.checkCharmVersion(u)
	m.scheduleUpdateStatus(u)
}

func (m *Model) describePod(u *unit) Pod {
	p, host := u.pod, PodName(u.name)
	described := Pod{
		App: u.app.name, Unit: u.name, ID: p.id, Address: p.address, Hostname: host,
		FQDN:  fmt.Sprintf("%s.%s-endpoints.%s.svc.cluster.local", host, u.app.name, m.opts.Name),
		Charm: p.template.charm, Resources: copyOf(p.template.resources), Memory: p.template.memory,
		Revision: u.app.revisionOf(p.template), Ready: u.ready(), Silent: p.silent,
		Terminating: p.terminating, Finished: p.terminating && u.running == nil && !u.owesStop(),
	}
	for _, v := range u.storage {
		described.Volumes = append(described.Volumes, v.Volume)
	}
	return described
}

// Pods lists every pod, by application and ordinal.
func (m *Model) Pods() []Pod {
	defer m.read()()
	var pods []Pod
	for _, u := range m.allUnits() {
		if !u.pod.gone {
			pods = append(pods, m.describePod(u))
		}
	}
	return pods
}

// Pod returns a unit's pod. The name may be "<application>/leader".
func (m *Model) Pod(unitName string) (Pod, error) {
	defer m.read()()
	u, err := m.unit(unitName)
	if err != nil {
		return Pod{}, err
	}
	if u.pod.gone {
		return Pod{}, fmt.Errorf("unit %q has been removed", unitName)
	}
	return m.describePod(u), nil
}

// DeletePod starts the graceful termination of a pod: a started unit that is
// not in error is owed stop.
func (m *Model) DeletePod(unitName string) error {
	return m.withUnit(unitName, func(u *unit) error {
		u.pod.terminating = true
		return nil
	})
}

// PodGone says that a pod no longer exists. Before the pod has finished, that
// is a lost node or the end of the grace period: stop is skipped, and a running
// hook fails. A dead unit goes with its pod. Any other has a new pod at once,
// with a new address, and is owed upgrade-charm, config-changed and start, unless
// the partition has made it from an old template: then it is silent.
func (m *Model) PodGone(unitName string) error {
	return m.withUnit(unitName, func(u *unit) error {
		m.podGone(u)
		return nil
	})
}

func (m *Model) podGone(u *unit) {
	u.interrupt()
	m.skipSecretChanges(u)
	if u.life == dead {
		u.pod.gone = true
		m.releaseStorage(u)
		// Units stay indexed by ordinal, so they are dropped from the top.
		for n := len(u.app.units); n > 0 && u.app.units[n-1].pod.gone; n-- {
			u.app.units = u.app.units[:n-1]
		}
		return
	}
	belongsToPod := func(e *Event) bool { return e != nil && (e.Container != "" || e.Kind == Stop && u.life == alive) }
	if belongsToPod(u.failed) {
		u.failed = nil
		m.setAgentStatus(u, "idle", "")
	}
	if belongsToPod(u.again) {
		u.again = nil
	}
	if u.life == alive {
		u.started, u.owesUpgrade = false, u.installed
	}
	u.retryAt, u.retryDelay = m.now(), 0
	m.newPod(u, slices.Index(u.app.units, u))
}

// interrupt ends the agent's process, and with it the bags that it has cached.
func (u *unit) interrupt() {
	if u.running != nil {
		u.running.fail("the agent stopped")
	}
	for _, s := range u.scopes {
		clear(s.cache)
	}
}

// SetReady reports the outcome of the readiness probes of a pod's workload
// containers. They pass until it says otherwise.
func (m *Model) SetReady(unitName string, ready bool) error {
	return m.withUnit(unitName, func(u *unit) error {
		u.pod.unready = !ready
		return nil
	})
}

func (u *unit) ready() bool { return u.started && !u.pod.unready && !u.pod.terminating }

// SetPartition keeps the pods below an ordinal on the template from before a
// refresh, as a StatefulSet's rollingUpdate.partition does.
func (m *Model) SetPartition(appName string, partition int) error {
	defer m.change()()
	app, err := m.app(appName)
	if err == nil {
		app.partition, app.onDelete = partition, false
	}
	return err
}

// SetOnDelete is the update strategy OnDelete, until the next SetPartition: no pod
// is replaced unasked, and each one that is deleted gets the newest template.
func (m *Model) SetOnDelete(appName string) error {
	defer m.change()()
	app, err := m.app(appName)
	if err == nil {
		app.partition, app.onDelete = 0, true
	}
	return err
}

// CountUnavailable makes rolling updates those of Kubernetes 1.35.0 to 1.35.3,
// which replace no pod while any is not ready (kubernetes/kubernetes#137409).
func (m *Model) CountUnavailable() {
	defer m.change()()
	m.countsUnavailable = true
}

// roll takes the next step of a StatefulSet's rolling update.
func (m *Model) roll(app *application) {
	if app.onDelete || m.countsUnavailable && slices.ContainsFunc(app.units, func(u *unit) bool { return u.life == alive && !u.ready() }) {
		return
	}
	for ordinal, u := range slices.Backward(app.units) {
		switch {
		case ordinal < app.partition:
			return
		case u.life != alive:
		case u.pod.template != app.template:
			u.pod.terminating = true
			return
		case !u.ready():
			return
		}
	}
	app.previous = app.template
}

func (m *Model) controllerAddress() netip.Addr { return m.opts.Network.Masked().Addr().Next() }

// checkRoom keeps an address spare, for a pod that is re-created.
func (m *Model) checkRoom(more int) error {
	free := 1<<min(32-m.opts.Network.Bits(), 24) - 3
	for _, app := range m.apps {
		free -= 1 + max(app.scale, len(app.units))
	}
	if more > free {
		return fmt.Errorf("cannot add that many units: network %s has %d free addresses", m.opts.Network, free)
	}
	return nil
}

// newAddress goes round the network, so that an address is reused late.
func (m *Model) newAddress() string {
	used := map[string]bool{}
	for _, app := range m.apps {
		used[app.address] = true
		for _, u := range app.units {
			used[u.pod.address] = true
		}
	}
	for {
		if m.lastAddress = m.lastAddress.Next(); !m.opts.Network.Contains(m.lastAddress) {
			m.lastAddress = m.controllerAddress().Next()
		}
		if address := m.lastAddress.String(); !used[address] {
			return address
		}
	}
}
