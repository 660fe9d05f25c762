package model

import (
	"fmt"
	"slices"
)

func (c *call) statusSet() (any, error) {
	forApp := c.flags.Bool("application", false, "")
	if err := c.parse(2); err != nil {
		return nil, err
	}
	state, message := c.arg(0), c.arg(1)
	settable := []string{"maintenance", "blocked", "waiting", "active"}
	switch app := c.u.app; {
	case len(c.args) == 0:
		return nil, usagef("invalid args, require <status> [message]")
	case !slices.Contains(settable, state):
		return nil, usagef("invalid status %q, expected one of %v", state, settable)
	case !*forApp:
		c.u.statusSet = true
		c.m.setWorkloadStatus(c.u, state, message)
	case !c.isLeader() || !c.u.isLeader():
		return nil, errNotLeader
	case app.status.State != state || app.status.Message != message:
		app.status = Status{State: state, Message: message, Since: c.m.now()}
	}
	return nil, nil
}

type statusDetails struct {
	Message string   `json:"message"`
	Status  string   `json:"status"`
	Data    struct{} `json:"status-data"`
}

func (c *call) statusGet() (any, error) {
	forApp := c.flags.Bool("application", false, "")
	includeData := c.flags.Bool("include-data", false, "")
	if err := c.parseQuery(0); err != nil {
		return nil, err
	}
	show := func(s Status) any {
		switch {
		case *includeData:
			return statusDetails{Message: s.Message, Status: s.State}
		case c.format == "smart":
			return s.State
		}
		return map[string]string{"status": s.State}
	}
	if !*forApp {
		return show(c.u.workload), nil
	}
	if !c.isLeader() {
		return nil, fmt.Errorf("finding application status: %w", errNotLeader)
	}
	units := map[string]any{}
	for _, u := range c.u.app.units {
		units[u.name] = show(u.workload)
	}
	return map[string]any{"application-status": show(c.u.app.shownStatus()), "units": units}, nil
}

func (c *call) applicationVersionSet() (any, error) {
	if err := c.parse(1); err != nil {
		return nil, err
	}
	if len(c.args) == 0 {
		return nil, usagef("no version specified")
	}
	if c.u.version != c.arg(0) {
		c.u.version, c.u.versionAt = c.arg(0), c.m.next()
	}
	return nil, nil
}

type goal struct {
	Status string `json:"status"`
	Since  string `json:"since"`
}

func goalOf(s Status) goal {
	return goal{Status: s.State, Since: s.Since.UTC().Format("2006-01-02 15:04:05Z")}
}

func (m *Model) addGoals(app *application, goals map[string]goal) error {
	for _, u := range app.units {
		switch {
		case u.life == dead:
		case u.life == alive || !m.due(u.markedAt):
			goals[u.name] = goalOf(u.shownStatus())
		default:
			goals[u.name] = goalOf(Status{State: "dying", Since: u.workload.Since})
		}
	}
	return m.lookUpUnits(app)
}

func (c *call) goalState() (any, error) {
	if err := c.parseQuery(0); err != nil {
		return nil, err
	}
	units, relations := map[string]goal{}, map[string]map[string]goal{}
	if err := c.m.addGoals(c.u.app, units); err != nil {
		return nil, err
	}
	for _, r := range c.m.relationsOf(c.u.app) {
		if r.isPeer() {
			continue
		}
		name, other := r.side(c.u.app.name).name, c.m.apps[r.otherSide(c.u.app.name).app]
		relations[name] = copyOf(relations[name])
		relations[name][other.name] = goalOf(Status{State: "joined", Since: c.m.now()})
		if err := c.m.addGoals(other, relations[name]); err != nil {
			return nil, err
		}
	}
	return map[string]any{"units": units, "relations": relations}, nil
}

// shownVersion is that of the unit with the latest. Juju keeps one for each unit,
// and a new unit's is empty.
func (app *application) shownVersion() string {
	var latest unit
	for _, u := range app.units {
		if u.versionAt > latest.versionAt {
			latest = *u
		}
	}
	return latest.version
}
