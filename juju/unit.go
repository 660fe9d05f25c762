package juju

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// Unit is the name of a unit, such as "app/0".
type Unit string

// App returns the name of the unit's application.
func (u Unit) App() string {
	app, _, _ := strings.Cut(string(u), "/")
	return app
}

// Number returns the unit's number, or -1 if u is no unit name.
func (u Unit) Number() int {
	_, digits, _ := strings.Cut(string(u), "/")
	number, err := strconv.ParseUint(digits, 10, 31)
	if err != nil {
		return -1
	}
	return int(number)
}

// Pod returns the name of the unit's pod, such as "app-0".
func (u Unit) Pod() string {
	return strings.Replace(string(u), "/", "-", 1)
}

func sortUnits(units []Unit) {
	slices.SortFunc(units, func(a, b Unit) int {
		return cmp.Or(cmp.Compare(a.App(), b.App()), cmp.Compare(a.Number(), b.Number()))
	})
}

// IsLeader reports whether this unit leads its application.
func (c *Client) IsLeader() (bool, error) {
	return read[bool](c, "is-leader")
}

// Plan says which units of an application Juju intends to have.
type Plan struct {
	// Staying and Leaving are in order of unit number. A staying unit may not
	// have run a hook yet.
	Staying, Leaving []Unit
	// Related holds the plans of the related applications by name. That of one
	// in another model is empty.
	Related map[string]Plan
}

// goals holds the state of units, and in a relation that of applications too.
type goals map[Unit]struct {
	Status string `json:"status"`
}

func (g goals) plan(app string) Plan {
	var plan Plan
	for unit, state := range g {
		switch {
		case unit.App() != app || unit.Number() < 0:
		case state.Status == "dying":
			plan.Leaving = append(plan.Leaving, unit)
		default:
			plan.Staying = append(plan.Staying, unit)
		}
	}
	sortUnits(plan.Staying)
	sortUnits(plan.Leaving)
	return plan
}

// Plan returns the application's goal state.
func (c *Client) Plan() (Plan, error) {
	goal, err := read[struct {
		Units     goals            `json:"units"`
		Relations map[string]goals `json:"relations"`
	}](c, "goal-state")
	plan := goal.Units.plan(c.Unit.App())
	for _, related := range goal.Relations {
		for name := range related {
			if _, known := plan.Related[name.App()]; known {
				continue
			}
			if plan.Related == nil {
				plan.Related = map[string]Plan{}
			}
			plan.Related[name.App()] = related.plan(name.App())
		}
	}
	return plan, err
}

// ForgetPlan makes the next call of Plan ask Juju again. It is for a hook that
// waits, since Juju marks the units of a scale-down one after another.
func (c *Client) ForgetPlan() {
	c.forget("goal-state")
}

// SetPorts makes the given TCP ports the only ones open.
func (c *Client) SetPorts(ports ...int) error {
	open, err := read[[]string](c, "opened-ports")
	if err != nil {
		return err
	}
	wanted := make([]string, len(ports))
	for i, port := range ports {
		wanted[i] = strconv.Itoa(port) + "/tcp"
	}
	change := func(tool string, these, butNot []string) error {
		for _, port := range these {
			if slices.Contains(butNot, port) {
				continue
			}
			c.forget("opened-ports")
			if _, err := c.run(nil, tool, port); err != nil {
				return err
			}
		}
		return nil
	}
	if err := change("close-port", open, wanted); err != nil {
		return err
	}
	return change("open-port", wanted, open)
}

// SetVersion sets the workload version that juju status shows.
func (c *Client) SetVersion(version string) error {
	_, err := c.run(nil, "application-version-set", "--", version)
	return err
}

// State returns what this unit keeps on the controller.
func (c *Client) State() (map[string]string, error) {
	return read[map[string]string](c, "state-get")
}

// SetState keeps a value on the controller once the hook succeeds. An empty
// value deletes the key.
func (c *Client) SetState(key, value string) error {
	state, err := c.State()
	if err != nil || state[key] == value {
		return err
	}
	c.forget("state-get")
	if value == "" {
		_, err = c.run(nil, "state-delete", "--", key)
		return err
	}
	return c.runWithInput(map[string]string{key: value}, "state-set")
}

// Resource returns the path of a resource in the charm container.
func (c *Client) Resource(name string) (string, error) {
	out, err := c.once("resource-get", name)
	return strings.TrimSpace(string(out)), err
}
