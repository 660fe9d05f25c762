package juju

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Relation identifies one relation on an endpoint.
type Relation struct {
	Endpoint string
	ID       int
}

func (r Relation) String() string {
	return r.Endpoint + ":" + strconv.Itoa(r.ID)
}

func parseRelation(text string) (Relation, error) {
	endpoint, digits, _ := strings.Cut(text, ":")
	id, err := strconv.Atoi(digits)
	if err != nil {
		return Relation{}, fmt.Errorf("%q is not a relation id", text)
	}
	return Relation{Endpoint: endpoint, ID: id}, nil
}

// Bag is the content of a databag.
type Bag map[string]string

// Relations lists an endpoint's relations, oldest first. It leaves out the one
// that this hook breaks.
func (c *Client) Relations(endpoint string) ([]Relation, error) {
	ids, err := read[[]string](c, "relation-ids", endpoint)
	if err != nil {
		return nil, err
	}
	var relations []Relation
	for _, id := range ids {
		relation, err := parseRelation(id)
		if err != nil {
			return nil, fmt.Errorf("cannot list the relations of %q: %w", endpoint, err)
		}
		if c.Event.Kind != RelationBroken || relation != c.Event.Relation {
			relations = append(relations, relation)
		}
	}
	slices.SortFunc(relations, func(a, b Relation) int { return cmp.Compare(a.ID, b.ID) })
	return relations, nil
}

// RemoteUnits lists the other units whose joined hook has begun on this one.
func (c *Client) RemoteUnits(r Relation) ([]Unit, error) {
	units, err := read[[]Unit](c, "relation-list", "-r", r.String())
	sortUnits(units)
	return units, err
}

// RemoteApp returns the name of the application on the other side.
func (c *Client) RemoteApp(r Relation) (string, error) {
	return read[string](c, "relation-list", "-r", r.String(), "--app")
}

// UnitBag reads a unit's databag.
func (c *Client) UnitBag(r Relation, unit Unit) (Bag, error) {
	return read[Bag](c, "relation-get", "-r", r.String(), "-", string(unit))
}

// AppBag reads an application's databag. Outside a peer relation, only the
// leader may read that of its own application.
func (c *Client) AppBag(r Relation, app string) (Bag, error) {
	return read[Bag](c, "relation-get", "-r", r.String(), "--app", "-", app)
}

// UpdateUnitBag merges values into this unit's databag. An empty value deletes
// its key, and nothing is written if nothing differs.
func (c *Client) UpdateUnitBag(r Relation, values Bag) error {
	current, err := c.UnitBag(r, c.Unit)
	if err != nil {
		return err
	}
	return c.updateBag(current, values, string(c.Unit), "-r", r.String())
}

// UpdateAppBag is UpdateUnitBag for the application's databag, on the leader.
func (c *Client) UpdateAppBag(r Relation, values Bag) error {
	current, err := c.AppBag(r, c.Unit.App())
	if err != nil {
		return err
	}
	return c.updateBag(current, values, c.Unit.App(), "-r", r.String(), "--app")
}

func (c *Client) updateBag(current, values Bag, owner string, where ...string) error {
	changed := Bag{}
	for key, value := range values {
		if current[key] != value {
			changed[key] = value
		}
	}
	if len(changed) == 0 {
		return nil
	}
	c.forget(slices.Concat([]string{"relation-get"}, where, []string{"-", owner})...)
	return c.runWithInput(changed, "relation-set", where...)
}

// SurveyRelations asks for the relations of each endpoint that the charm provides or requires.
//
// Deprecated: Relations alone takes no longer.
func (c *Client) SurveyRelations(meta Metadata) error {
	for _, endpoint := range slices.Concat(slices.Sorted(maps.Keys(meta.Provides)), slices.Sorted(maps.Keys(meta.Requires))) {
		if _, err := c.Relations(endpoint); err != nil {
			return err
		}
	}
	return nil
}
