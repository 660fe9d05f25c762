package juju

import (
	"fmt"
	"strings"
)

// State is the coarse part of a status.
type State string

// The states that a charm may set. Blocked needs a person, waiting needs
// another party, and maintenance is the charm's own work.
const (
	StateActive      State = "active"
	StateMaintenance State = "maintenance"
	StateWaiting     State = "waiting"
	StateBlocked     State = "blocked"
)

// Status is what juju status shows. It is an error too, so that code which
// cannot finish says why by returning one.
type Status struct {
	State   State
	Message string
}

func (s Status) Error() string {
	return s.Message
}

// Active returns a note about something that works.
func Active(format string, args ...any) Status {
	return Status{StateActive, fmt.Sprintf(format, args...)}
}

// Maintenance returns a status that names the work in hand.
func Maintenance(format string, args ...any) Status {
	return Status{StateMaintenance, fmt.Sprintf(format, args...)}
}

// Waiting returns a status that names what is awaited.
func Waiting(format string, args ...any) Status {
	return Status{StateWaiting, fmt.Sprintf(format, args...)}
}

// Blocked returns a status that names the fix.
func Blocked(format string, args ...any) Status {
	return Status{StateBlocked, fmt.Sprintf(format, args...)}
}

const maxStatus = 500

// SetStatus sets the unit's status at once, whatever becomes of the hook.
func (c *Client) SetStatus(status Status) error {
	return c.setStatus(status)
}

// SetAppStatus sets the application's status, on the leader.
func (c *Client) SetAppStatus(status Status) error {
	return c.setStatus(status, "--application=true")
}

func (c *Client) setStatus(status Status, flags ...string) error {
	oneLine := clip(strings.Join(strings.Fields(status.Message), " "), maxStatus)
	_, err := c.run(nil, "status-set", append(flags, string(status.State), "--", oneLine)...)
	return err
}
