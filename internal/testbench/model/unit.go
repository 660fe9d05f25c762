package model

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

type life int

const (
	alive life = iota
	dying
	dead
)

// unit holds a unit's record on the controller and what its agent has seen.
type unit struct {
	app     *application
	name    string
	life    life
	pod     *pod
	state   map[string]string
	ports   map[port]bool
	storage []*volume

	// relationsFirst says that a dying unit leaves its relations before its storage.
	// Then goal-state shows it as dying only from markedAt.
	relationsFirst bool
	markedAt       time.Time

	workload  Status
	agent     Status
	statusSet bool
	// versionAt orders the units by when they were added or changed their version.
	version   string
	versionAt int

	installed          bool
	started            bool
	owesUpgrade        bool
	upgraded           bool // config-changed must come next
	configSeen         string
	configAnnounced    string // by the latest config-changed to begin
	knowsLeader        bool
	leaderSettingsSeen int
	updateStatusAt     time.Time
	scopes             map[int]*scope

	running    *Hook
	last       *Event
	again      *Event // was killed, and runs before any other
	failed     *Event
	retryAt    time.Time
	retryDelay time.Duration
	resolved   bool
	failCommit bool
}

// Volume is one storage instance of a unit.
type Volume struct {
	// Name is the storage's name in the charm, and ID is like "data/0".
	Name, ID string
	// Location is the mount point in the charm container.
	Location string
	// Claim is the name that Juju gives the PersistentVolumeClaim.
	Claim string
}

type volume struct {
	Volume
	attached bool
}

func (m *Model) addUnit(app *application) {
	u := &unit{
		app: app, name: fmt.Sprintf("%s/%d", app.name, len(app.units)), leaderSettingsSeen: -1, versionAt: m.next(),
		state: map[string]string{}, ports: map[port]bool{}, scopes: map[int]*scope{},
	}
	for name, s := range inOrder(app.charm().Storage) {
		claim := app.claimName(name, len(app.units))
		if app.storageIDs[claim] == "" {
			app.storageIDs[claim] = m.newStorageID(name)
		}
		location := cmp.Or(s.Location, "/var/lib/juju/storage/"+name+"/0")
		u.storage = append(u.storage, &volume{Volume: Volume{Name: name, ID: app.storageIDs[claim], Location: location, Claim: claim}})
	}
	m.newPod(u, len(app.units))
	app.units = append(app.units, u)
	m.setWorkloadStatus(u, "waiting", "installing agent")
	m.setAgentStatus(u, "allocating", "")
}

// buryUnits marks as dead the dying units that have nothing left to run. Their
// pods go only when no unit is still dying.
func (m *Model) buryUnits(app *application) {
	for _, u := range app.units {
		if u.life == dying && !u.installed && u.running == nil && u.failed == nil {
			u.life, app.lastDead, app.lastDeadAt = dead, u.name, m.now()
			clear(u.scopes)
			m.forgetSecretsOf(u.name)
			m.cancelTasks(u)
		}
	}
	if slices.ContainsFunc(app.units, func(u *unit) bool { return u.life == dying }) {
		return
	}
	for _, u := range app.units {
		if u.life == dead {
			u.pod.terminating = true
		}
	}
}

// unit finds a unit by its name, or as "<application>/leader".
func (m *Model) unit(name string) (*unit, error) {
	appName, number, ok := strings.Cut(name, "/")
	if !ok {
		return nil, fmt.Errorf("%q is not a unit name: use the form %s/0 or %s/leader", name, name, name)
	}
	app, err := m.app(appName)
	if err != nil {
		return nil, err
	}
	names := map[string]bool{}
	for _, u := range app.units {
		if u.name == name || number == "leader" && u == app.leader {
			return u, nil
		}
		names[u.name] = true
	}
	return nil, fmt.Errorf("unit %q not found (the application has: %s)", name, listOf(names))
}

// withUnit runs an operation on a unit, if it exists.
func (m *Model) withUnit(name string, operation func(*unit) error) error {
	defer m.change()()
	u, err := m.unit(name)
	if err != nil {
		return err
	}
	return operation(u)
}

func (m *Model) allUnits() []*unit {
	var units []*unit
	for _, app := range inOrder(m.apps) {
		units = append(units, app.units...)
	}
	return units
}

// Units names an application's units, lowest first, until their pods have gone.
func (m *Model) Units(appName string) []string {
	defer m.read()()
	var names []string
	if app := m.apps[appName]; app != nil {
		for _, u := range app.units {
			names = append(names, u.name)
		}
	}
	return names
}

// UnitState returns what a unit has committed with state-set.
func (m *Model) UnitState(unitName string) map[string]string {
	defer m.read()()
	u, err := m.unit(unitName)
	if err != nil {
		return nil
	}
	return copyOf(u.state)
}

func appOf(unitName string) string {
	app, _, _ := strings.Cut(unitName, "/")
	return app
}

// PodName is the name of a unit's pod, and so its host name: "db-0".
func PodName(unitName string) string { return strings.ReplaceAll(unitName, "/", "-") }

// Tag is how paths and logs name a unit or an application: "unit-db-0" or
// "application-db".
func Tag(name string) string {
	if !strings.Contains(name, "/") {
		return "application-" + name
	}
	return "unit-" + PodName(name)
}

// AgentDir is the agent's folder in a unit's charm container.
func AgentDir(unitName string) string { return "/var/lib/juju/agents/" + Tag(unitName) }
