package juju

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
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
type Status struct { //nolint:errname // It is a status first.
	State   State
	Message string

	untilEvent, urgent bool
}

// UntilEvent marks a status that nothing but an event of Juju can end, such as a
// mistake in an option. A charm need not wake itself to look at it again.
func (s Status) UntilEvent() Status {
	s.untilEvent = true
	return s
}

// Urgent marks a danger to data or to service, which is shown before any other status.
func (s Status) Urgent() Status {
	s.urgent = true
	return s
}

// IsUrgent reports whether Urgent has marked the status.
func (s Status) IsUrgent() bool { return s.urgent }

// NeedsLook reports whether what the status waits for may come with no event.
func (s Status) NeedsLook() bool {
	return s.State != StateActive && !s.untilEvent
}

func (s Status) Error() string {
	return s.Message
}

// Active returns a note about something that works.
func Active(format string, args ...any) Status {
	return Status{State: StateActive, Message: fmt.Sprintf(format, args...)}
}

// Maintenance returns a status that names the work in hand.
func Maintenance(format string, args ...any) Status {
	return Status{State: StateMaintenance, Message: fmt.Sprintf(format, args...)}
}

// Waiting returns a status that names what is awaited.
func Waiting(format string, args ...any) Status {
	return Status{State: StateWaiting, Message: fmt.Sprintf(format, args...)}
}

// Blocked returns a status that names the fix.
func Blocked(format string, args ...any) Status {
	return Status{State: StateBlocked, Message: fmt.Sprintf(format, args...)}
}

const maxStatus = 500

// SetStatus sets the unit's status at once, whatever becomes of the hook. Juju
// derives the application's status from those of its units.
func (c *Client) SetStatus(status Status) error {
	words := strings.FieldsFunc(status.Message, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	oneLine := clip(strings.Join(words, " "), maxStatus)
	_, err := c.run(nil, "status-set", string(status.State), "--", oneLine)
	return err
}

// Statuses returns this unit's status, and on the leader those of all units.
func (c *Client) Statuses() (map[Unit]Status, error) {
	type shown struct {
		Status  State  `json:"status"`
		Message string `json:"message"`
	}
	leader, err := c.IsLeader()
	if err != nil {
		return nil, err
	}
	var answer struct {
		shown
		Units map[Unit]shown `json:"units"`
	}
	if err := c.decode(&answer, "status-get", "--include-data", "--application="+strconv.FormatBool(leader)); err != nil {
		return nil, err
	}
	if !leader {
		answer.Units = map[Unit]shown{c.Unit: answer.shown}
	}
	statuses := map[Unit]Status{}
	for name, status := range answer.Units {
		statuses[name] = Status{State: status.Status, Message: status.Message}
	}
	return statuses, nil
}
