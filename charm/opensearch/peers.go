package opensearch

import (
	"context"
	"errors"
	"maps"
	"slices"

	"opensearch-charm/internal/peer"
	"opensearch-charm/internal/stored"
	"opensearch-charm/juju"
)

func (o *operator) surveyRelations(context.Context) error {
	return o.Juju.SurveyRelations(o.Metadata)
}

// observeUnit starts a pass with what Juju knows.
func (o *operator) observeUnit(context.Context) error {
	o.pass = pass{}
	var err error
	if o.options, err = readOptions(o.Juju); err != nil {
		return err
	}
	if err := o.readPlan(); err != nil {
		return err
	}
	if o.leaving() && !o.draining {
		return juju.Maintenance("leaving the cluster")
	}
	// A leaving unit may hold the lease, but its hook can take half an hour, and
	// would commit what it decided only then.
	if !o.draining && o.noPlan == nil {
		if o.leader, err = o.Juju.IsLeader(); err != nil {
			return err
		}
	}
	return o.readPeers()
}

// readPlan asks Juju which units stay. That can fail for as long as the remains of
// a cross-model relation are in the model (juju/juju#23212), and a node must
// start and stop all the same. So then the peers stand in for the plan, and the
// leader, whose work depends on knowing who is leaving, does none.
func (o *operator) readPlan() error {
	if o.plan, o.noPlan = o.Juju.Plan(); o.noPlan == nil {
		return nil
	}
	o.Report("unit", juju.Blocked("changes wait until Juju gives the goal state; remove what is left of any cross-model relation: %v", o.noPlan))
	bags, peersErr := o.Peers.UnitData()
	state, stateErr := o.Juju.State()
	delete(bags, o.Juju.Unit)
	o.plan = juju.Plan{Staying: slices.Collect(maps.Keys(bags))}
	if o.draining || state[leftKey] != "" || o.Juju.Event.Kind == juju.StorageDetaching {
		o.plan.Leaving = []juju.Unit{o.Juju.Unit}
	} else {
		o.plan.Staying = append(o.plan.Staying, o.Juju.Unit)
	}
	slices.SortFunc(o.plan.Staying, func(a, b juju.Unit) int { return a.Number() - b.Number() })
	return errors.Join(peersErr, stateErr)
}

func (o *operator) leaving() bool {
	return !slices.Contains(o.plan.Staying, o.Juju.Unit)
}

func (o *operator) readPeers() error {
	leaderData, err := o.Peers.LeaderData()
	if err != nil {
		return err
	}
	if o.shared, err = stored.Decode[peer.Shared]([]byte(leaderData[peer.Key])); err != nil {
		return juju.Blocked("cannot read the leader's peer data: %v", err)
	}
	bags, err := o.Peers.UnitData()
	if err != nil {
		return err
	}
	o.units = map[juju.Unit]peer.Unit{}
	for unit, bag := range bags {
		data, err := stored.Decode[peer.Unit]([]byte(bag[peer.Key]))
		switch {
		case unit == o.Juju.Unit && err != nil:
			return juju.Blocked("cannot read this unit's peer data: %v", err)
		case unit == o.Juju.Unit:
			o.own = data
		case errors.Is(err, stored.ErrNewer):
			// The peer is ahead of us in a refresh. Until we follow, it is silent.
		case err != nil:
			return juju.Blocked("cannot read the peer data of %s: %v", unit, err)
		default:
			o.units[unit] = data
		}
	}
	o.joinedPeers = true
	o.assembleFleet()
	return nil
}

// report returns what a unit has told its peers.
func (o *operator) report(unit juju.Unit) peer.Unit {
	if unit == o.Juju.Unit {
		return o.own
	}
	return o.units[unit]
}

// everyUnit lists the cluster's staying units, then its leaving ones.
func (o *operator) everyUnit() []juju.Unit {
	return slices.Concat(o.fleet.Staying, o.fleet.Leaving)
}

// ownUnits is everyUnit for this application alone.
func (o *operator) ownUnits() []juju.Unit {
	return slices.Concat(o.plan.Staying, o.plan.Leaving)
}

// stayingWhere lists the cluster's staying units whose report passes a test.
func (o *operator) stayingWhere(test func(peer.Unit) bool) []juju.Unit {
	return slices.DeleteFunc(slices.Clone(o.fleet.Staying), func(unit juju.Unit) bool { return !test(o.report(unit)) })
}

// ownWhere is stayingWhere for this application alone.
func (o *operator) ownWhere(test func(peer.Unit) bool) []juju.Unit {
	return slices.DeleteFunc(slices.Clone(o.plan.Staying), func(unit juju.Unit) bool { return !test(o.report(unit)) })
}

// savePeers publishes what the pass has changed.
func (o *operator) savePeers(context.Context) error {
	if !o.joinedPeers || o.draining {
		return nil
	}
	if err := o.Peers.SetUnitData(juju.Bag{peer.Key: string(stored.Encode(o.own))}); err != nil || !o.leader {
		return err
	}
	return o.Peers.SetLeaderData(juju.Bag{peer.Key: string(stored.Encode(o.shared))})
}

// nodeNames returns the names that the units' nodes have in the cluster.
func nodeNames(units []juju.Unit) []string {
	names := make([]string, len(units))
	for i, unit := range units {
		names[i] = unit.Pod()
	}
	return names
}
