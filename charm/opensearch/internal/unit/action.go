package unit

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"text/tabwriter"
)

// RequireLeader fails an action that only the leader can serve.
func (u *Unit) RequireLeader() error {
	leader, err := u.Juju.IsLeader()
	if err == nil && leader {
		// The leader does no work without the goal state. See ReadGoal.
		_, err = u.Juju.Plan()
	}
	if err != nil || leader {
		return err
	}
	return fmt.Errorf("this unit is not the leader: use juju run %s/leader %s", u.Juju.Unit.App(), u.Juju.Event.Name)
}

// Change is one line of what the plan action shows.
type Change struct {
	Source, Key, From, To, Effect string
}

// Plan is what one part of the charm would change, with the mistakes that it finds
// and what it cannot check.
type Plan struct {
	Changes   []Change
	Faults    []error
	Unchecked []string
}

// Table aligns rows for a terminal.
func Table(rows [][]string) string {
	var out strings.Builder
	writer := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = strings.Join(strings.Fields(cell), " ")
		}
		_, _ = fmt.Fprintln(writer, strings.Join(row, "\t"))
	}
	_ = writer.Flush()
	return regexp.MustCompile(`(?m) +$`).ReplaceAllString(out.String(), "")
}

// RequireMain fails an action that only the main application can serve.
func (u *Unit) RequireMain() error {
	if !u.Peers.Shared.Fleet.Member {
		return nil
	}
	return fmt.Errorf("%s is a member of a larger cluster: use juju run %s/leader %s", u.Juju.Unit.App(), cmp.Or(u.Peers.Shared.Fleet.Main, "MAIN"), u.Juju.Event.Name)
}
