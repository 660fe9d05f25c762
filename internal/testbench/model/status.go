package model

import (
	"slices"
	"time"
)

// Status is the status of a workload, an agent or an application.
type Status struct {
	// State is like "active" or "blocked", or for an agent "idle" or "executing".
	State   string
	Message string
	Since   time.Time
}

// HistoryEntry is a status that a unit has had.
type HistoryEntry struct {
	Status
	// Type is "workload", or "juju-unit" for the agent.
	Type string
}

// ApplicationInfo is an application as the operator sees it.
type ApplicationInfo struct {
	Name     string
	Charm    string
	Revision int
	// Address is that of the application's Service.
	Address string
	Version string
	Status  Status
	Scale   int
	Trusted bool
	Dying   bool
	Units   []UnitInfo
}

// UnitInfo is a unit as the operator sees it.
type UnitInfo struct {
	Name string
	// Workload is "error" while a failed hook waits.
	Workload Status
	Agent    Status
	Leader   bool
	// Life is "alive", "dying" or "dead".
	Life    string
	Address string
	Ports   []string
	// Busy says that a hook is running or owed, or that the pod is going.
	Busy bool
}

// RelationInfo is a relation and its bags.
type RelationInfo struct {
	ID        int
	Interface string
	// Sides holds the requirer and then the provider, or one peer.
	Sides []RelationSide
	Dying bool
	// Bags is keyed by application, and by each unit that is in the relation.
	Bags map[string]map[string]string
}

// RelationSide is an application's endpoint in a relation.
type RelationSide struct{ App, Endpoint string }

// Snapshot is the model at one moment.
type Snapshot struct {
	// Version is Juju's.
	Version      string
	Name, UUID   string
	Time         time.Time
	Applications []ApplicationInfo
	Relations    []RelationInfo
}

// Snapshot returns what "juju status" and "juju show-unit" report.
func (m *Model) Snapshot() Snapshot {
	defer m.read()()
	s := Snapshot{Version: m.version(), Name: m.opts.Name, UUID: m.uuid, Time: m.now()}
	for _, app := range inOrder(m.apps) {
		info := ApplicationInfo{
			Name: app.name, Charm: app.charm().Name, Revision: app.revision, Address: app.address,
			Version: app.shownVersion(), Status: app.shownStatus(), Scale: app.scale, Trusted: app.trusted, Dying: app.dying,
		}
		for _, u := range app.units {
			info.Units = append(info.Units, m.describeUnit(u))
		}
		s.Applications = append(s.Applications, info)
	}
	for _, r := range inOrder(m.relations) {
		info := RelationInfo{ID: r.id, Interface: r.sides[0].Interface, Dying: r.dying, Bags: map[string]map[string]string{}}
		for _, e := range r.sides {
			info.Sides = append(info.Sides, RelationSide{App: e.app, Endpoint: e.name})
			info.Bags[e.app] = copyOf(r.bags[e.app].data)
			for _, u := range m.apps[e.app].units {
				if u.scopes[r.id] != nil {
					info.Bags[u.name] = copyOf(r.bags[u.name].data)
				}
			}
		}
		s.Relations = append(s.Relations, info)
	}
	return s
}

// Unit describes one unit. It is zero for a unit that does not exist.
func (m *Model) Unit(unitName string) UnitInfo {
	defer m.read()()
	u, err := m.unit(unitName)
	if err != nil {
		return UnitInfo{}
	}
	return m.describeUnit(u)
}

// History lists the statuses that units of this name have had, oldest first.
func (m *Model) History(unitName string) []HistoryEntry {
	defer m.read()()
	return slices.Clone(m.history[unitName])
}

func (m *Model) describeUnit(u *unit) UnitInfo {
	info := UnitInfo{
		Name: u.name, Workload: u.shownStatus(), Agent: u.agent, Leader: u.isLeader(),
		Life: [...]string{"alive", "dying", "dead"}[u.life], Address: u.pod.address, Ports: portList(u.ports, false),
		Busy: u.running != nil || u.pod.terminating || u.life == dead || u.app.heir != nil || len(m.owed(u)) > 0,
	}
	switch {
	case u.agent.State == "error":
		info.Agent = Status{State: "idle", Since: u.agent.Since}
	case u.agent.State == "idle" && info.Busy && u.life != dead:
		// A real agent starts on what it is owed faster than a client can ask.
		info.Agent.State = "executing"
	case u.agent.State == "executing" && !info.Busy:
		info.Agent = Status{State: "idle", Since: u.agent.Since}
	}
	return info
}

func (u *unit) shownStatus() Status {
	if u.agent.State == "error" {
		return u.agent
	}
	return u.workload
}

// shownStatus is the status that the leader set, or else the most severe of the units'.
func (app *application) shownStatus() Status {
	if app.status.State != "" {
		return app.status
	}
	severity := []string{"unknown", "terminated", "active", "waiting", "maintenance", "blocked", "error"}
	worst := Status{State: "unknown"}
	for _, u := range app.units {
		if s := u.shownStatus(); slices.Index(severity, s.State) > slices.Index(severity, worst.State) {
			worst = s
		}
	}
	return worst
}

func (m *Model) setWorkloadStatus(u *unit, state, message string) {
	m.setStatus(u, &u.workload, "workload", state, message)
}

func (m *Model) setAgentStatus(u *unit, state, message string) {
	m.setStatus(u, &u.agent, "juju-unit", state, message)
}

func (m *Model) setStatus(u *unit, status *Status, kind, state, message string) {
	if status.State != state || status.Message != message {
		*status = Status{State: state, Message: message, Since: m.now()}
		m.history[u.name] = append(m.history[u.name], HistoryEntry{Status: *status, Type: kind})
	}
}
