package relations

import (
	"fmt"

	"opensearch-charm/juju"
)

const leaderReadyKey = "leader_ready"

// Peers is the handler of a peer relation. Its context is the leader's data.
type Peers struct{ base }

var _ Handler = (*Peers)(nil)

// NewPeers returns the handler of a peer endpoint.
func NewPeers(client *juju.Client, endpoint string, configure Callback) *Peers {
	return &Peers{base{client, endpoint, configure}}
}

// Ready implements Handler. Juju creates the relation after the install hook.
func (p *Peers) Ready() (bool, error) {
	relations, err := p.relations()
	return len(relations) > 0, err
}

// relations includes the one that this hook breaks, whose data can still be read.
// Juju may break a peer relation as it removes the unit or the application.
func (p *Peers) relations() ([]juju.Relation, error) {
	if event := p.client.Event; event.Kind == juju.RelationBroken && event.Relation.Endpoint == p.endpoint {
		return []juju.Relation{event.Relation}, nil
	}
	return p.client.Relations(p.endpoint)
}

// Context implements Handler.
func (p *Peers) Context() (any, error) { return p.LeaderData() }

func (p *Peers) relation() (juju.Relation, error) {
	relations, err := p.relations()
	if err != nil {
		return juju.Relation{}, err
	}
	if len(relations) == 0 {
		return juju.Relation{}, juju.Waiting("waiting for Juju to create the %q relation", p.endpoint)
	}
	return relations[0], nil
}

// LeaderData returns what the leader shares with every unit.
func (p *Peers) LeaderData() (juju.Bag, error) {
	relation, err := p.relation()
	if err != nil {
		return nil, err
	}
	return p.client.AppBag(relation, p.client.Unit.App())
}

// SetLeaderData merges values into the leader's data, on the leader.
func (p *Peers) SetLeaderData(values juju.Bag) error {
	relation, err := p.relation()
	if err != nil {
		return err
	}
	return p.client.UpdateAppBag(relation, values)
}

// LeaderReady reports whether the leader has done what other units wait for.
func (p *Peers) LeaderReady() (bool, error) {
	data, err := p.LeaderData()
	return data[leaderReadyKey] == "true", err
}

// SetLeaderReady lets the other units go on, on the leader.
func (p *Peers) SetLeaderReady() error {
	return p.SetLeaderData(juju.Bag{leaderReadyKey: "true"})
}

// UnitData returns the databag of this unit and of each peer that has joined.
// A peer's is as old as its last joined or changed hook here.
func (p *Peers) UnitData() (map[juju.Unit]juju.Bag, error) {
	relation, err := p.relation()
	if err != nil {
		return nil, err
	}
	units, err := p.client.RemoteUnits(relation)
	if err != nil {
		return nil, err
	}
	bags := make(map[juju.Unit]juju.Bag, len(units)+1)
	for _, unit := range append(units, p.client.Unit) {
		bag, err := p.client.UnitBag(relation, unit)
		if ignoreGone(err) != nil {
			return nil, fmt.Errorf("cannot read the peer data of %s: %w", unit, err)
		}
		bags[unit] = bag
	}
	return bags, nil
}

// SetUnitData merges values into this unit's databag.
func (p *Peers) SetUnitData(values juju.Bag) error {
	relation, err := p.relation()
	if err != nil {
		return err
	}
	return p.client.UpdateUnitBag(relation, values)
}
