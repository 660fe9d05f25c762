package unit

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"opensearch-charm/juju"
)

// LeftKey marks, in the unit's state, that a hook has seen the drain through.
const LeftKey = "left-v1"

// ReadGoal asks Juju which units stay. That can fail for as long as the remains of
// a cross-model relation are in the model (juju/juju#23212), and on Juju 4.0 while
// a unit goes. A node must start and stop all the same. So then the goal is a guess,
// and the leader, whose work depends on knowing who is leaving, does none.
func (u *Unit) ReadGoal() error {
	if u.Peers.Goal, u.Peers.NoGoal = u.Juju.Plan(); u.Peers.NoGoal == nil {
		return nil
	}
	if strings.Contains(u.Peers.NoGoal.Error(), `unit "`) {
		u.Report("unit", awaitGoal(u.Peers.NoGoal))
	} else {
		u.Report("unit", juju.Blocked("changes wait until Juju gives the goal state; remove what is left of any cross-model relation: %v", u.Peers.NoGoal))
	}
	self := u.Juju.Unit
	state, err := u.Juju.State()
	if state[LeftKey] != "" || u.ToldToLeave() {
		// The highest units leave first, so only the lower ones may stay.
		u.Peers.Goal = juju.Plan{Leaving: []juju.Unit{self}}
		for number := range self.Number() {
			u.Peers.Goal.Staying = append(u.Peers.Goal.Staying, juju.Unit(fmt.Sprintf("%s/%d", self.App(), number)))
		}
		return err
	}
	bags, peersErr := u.Charm.Peers.UnitData()
	delete(bags, self)
	u.Peers.Goal = juju.Plan{Staying: append(slices.Collect(maps.Keys(bags)), self)}
	slices.SortFunc(u.Peers.Goal.Staying, func(a, b juju.Unit) int { return a.Number() - b.Number() })
	return errors.Join(peersErr, err)
}

// FreshGoal asks Juju again, for a step that must act on no guess and no old answer.
func (u *Unit) FreshGoal() (juju.Plan, error) {
	u.Juju.ForgetPlan()
	goal, err := u.Juju.Plan()
	if err != nil {
		return goal, awaitGoal(err)
	}
	return goal, nil
}

func awaitGoal(cause error) error {
	return juju.Waiting("waiting for Juju to say which units stay: %v", cause)
}

// ToldToLeave reports whether this hook is one that a unit gets as it is removed.
// When its application is, the relation hooks may come before storage-detaching,
// which then finds the peer relation gone.
func (u *Unit) ToldToLeave() bool {
	event := u.Juju.Event
	return event.Kind == juju.StorageDetaching || event.DepartingUnit == u.Juju.Unit ||
		event.Kind == juju.RelationBroken && event.Relation.Endpoint == u.Charm.Peers.Endpoint()
}

// JujuDeletesClaims reports whether a removed unit loses its claims whatever the policy.
func (u *Unit) JujuDeletesClaims() bool {
	return strings.HasPrefix(u.Juju.Version, "4.")
}
