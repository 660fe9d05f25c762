package unit

import (
	"context"
	"errors"
	"maps"
	"slices"

	"opensearch-charm/internal/peer"
	"opensearch-charm/internal/stored"
	"opensearch-charm/juju"
)

// LeftKey marks, in the unit's state, that the first of its two storages has seen
// the drain through.
const LeftKey = "left-v1"

// AnnounceVersion has the leader show a version in juju status.
func (u *Unit) AnnounceVersion(version string) error {
	if !u.Leader || u.Peers.Shared.Version == version {
		return nil
	}
	u.Peers.Shared.Version = version
	return u.Juju.SetVersion(version)
}

// Read starts a pass with what Juju knows.
func (u *Unit) Read(context.Context) error {
	u.pass, *u.Peers = pass{}, Peers{self: u.Juju.Unit}
	for _, reset := range u.resets {
		reset()
	}
	var err error
	if u.Options, err = readOptions(u.Juju); err != nil {
		return err
	}
	if err := u.ReadGoal(); err != nil {
		return err
	}
	if u.Peers.Leaving() && !u.Draining {
		return juju.Maintenance("leaving the cluster")
	}
	// A leaving unit may hold the lease, but its hook can take half an hour, and
	// would commit what it decided only then.
	if !u.Draining && u.Peers.NoGoal == nil {
		if u.Leader, err = u.Juju.IsLeader(); err != nil {
			return err
		}
	}
	return u.readPeers()
}

// ReadGoal asks Juju which units stay. That can fail for as long as the remains of
// a cross-model relation are in the model (juju/juju#23212), and a node must
// start and stop all the same. So then the peers stand in for the goal state, and the
// leader, whose work depends on knowing who is leaving, does none.
func (u *Unit) ReadGoal() error {
	if u.Peers.Goal, u.Peers.NoGoal = u.Juju.Plan(); u.Peers.NoGoal == nil {
		return nil
	}
	u.Report("unit", juju.Blocked("changes wait until Juju gives the goal state; remove what is left of any cross-model relation: %v", u.Peers.NoGoal))
	bags, peersErr := u.Charm.Peers.UnitData()
	state, stateErr := u.Juju.State()
	delete(bags, u.Juju.Unit)
	u.Peers.Goal = juju.Plan{Staying: slices.Collect(maps.Keys(bags))}
	if u.Draining || state[LeftKey] != "" || u.Juju.Event.Kind == juju.StorageDetaching {
		u.Peers.Goal.Leaving = []juju.Unit{u.Juju.Unit}
	} else {
		u.Peers.Goal.Staying = append(u.Peers.Goal.Staying, u.Juju.Unit)
	}
	slices.SortFunc(u.Peers.Goal.Staying, func(a, b juju.Unit) int { return a.Number() - b.Number() })
	return errors.Join(peersErr, stateErr)
}

func (u *Unit) readPeers() error {
	leaderData, err := u.Charm.Peers.LeaderData()
	if err != nil {
		return err
	}
	if u.Peers.Shared, err = stored.Decode[peer.Shared]([]byte(leaderData[peer.Key])); err != nil {
		return juju.Blocked("cannot read the leader's peer data: %v", err)
	}
	bags, err := u.Charm.Peers.UnitData()
	if err != nil {
		return err
	}
	u.Peers.Others = map[juju.Unit]peer.Unit{}
	for unit, bag := range bags {
		data, err := stored.Decode[peer.Unit]([]byte(bag[peer.Key]))
		switch {
		case unit == u.Juju.Unit && err != nil:
			return juju.Blocked("cannot read this unit's peer data: %v", err)
		case unit == u.Juju.Unit:
			u.Peers.Own = data
		case errors.Is(err, stored.ErrNewer):
			// The peer is ahead of us in a refresh. Until we follow, it is silent.
		case err != nil:
			return juju.Blocked("cannot read the peer data of %s: %v", unit, err)
		default:
			u.Peers.Others[unit] = data
		}
	}
	u.Peers.Joined = true
	u.Peers.AssembleFleet()
	return nil
}

// SavePeers publishes what the pass has changed.
func (u *Unit) SavePeers(context.Context) error {
	if !u.Peers.Joined || u.Draining {
		return nil
	}
	if err := u.Charm.Peers.SetUnitData(juju.Bag{peer.Key: string(stored.Encode(u.Peers.Own))}); err != nil || !u.Leader {
		return err
	}
	return u.Charm.Peers.SetLeaderData(juju.Bag{peer.Key: string(stored.Encode(u.Peers.Shared))})
}
