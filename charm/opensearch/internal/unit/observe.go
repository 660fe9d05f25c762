package unit

import (
	"context"
	"errors"
	"net"

	"opensearch-charm/internal/peer"
	"opensearch-charm/internal/stored"
	"opensearch-charm/juju"
)

// AnnounceVersion has the leader choose the version that juju status shows.
func (u *Unit) AnnounceVersion(version string) {
	if u.Leader {
		u.Peers.Shared.Version = version
	}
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
	u.Peers.Address = net.ParseIP(bags[u.Juju.Unit]["ingress-address"])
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
