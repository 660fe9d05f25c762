package model

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// relationFlag declares -r, which defaults to the hook's own relation.
func (c *call) relationFlag() *string {
	own := ""
	if c.event.isRelation() {
		own = strconv.Itoa(c.event.Relation)
	}
	return c.flags.StringP("relation", "r", own, "")
}

// relation finds one that the unit is in, by "endpoint:3" or "3".
func (c *call) relation(ref string) (*relation, error) {
	if ref == "" {
		return nil, usagef("no relation id specified")
	}
	id, err := strconv.Atoi(ref[strings.LastIndex(ref, ":")+1:])
	if err != nil {
		return nil, usagef("invalid value %q for option -r: invalid relation id", ref)
	}
	if c.u.scopes[id] == nil {
		return nil, usagef("invalid value %q for option -r: relation not found", ref)
	}
	return c.m.relations[id], nil
}

func (c *call) about(r *relation, kind Kind) bool {
	return c.event.Kind == kind && c.event.Relation == r.id
}

// members counts a unit from the start of its joined hook to the start of its
// departed hook.
func (c *call) members(r *relation) []string {
	members := copyOf(c.u.scopes[r.id].members)
	switch {
	case c.about(r, RelationJoined):
		members[c.event.RemoteUnit] = 0
	case c.about(r, RelationDeparted):
		delete(members, c.event.RemoteUnit)
	case c.about(r, RelationBroken):
		clear(members)
	}
	return sortedKeys(members)
}

func (c *call) relationIDs() (any, error) {
	if err := c.parseQuery(1); err != nil {
		return nil, err
	}
	name := cmp.Or(c.arg(0), c.event.Endpoint)
	if name == "" {
		return nil, usagef("no endpoint name specified")
	}
	ids := []string{}
	for id := range c.u.scopes {
		if r := c.m.relations[id]; r.side(c.u.app.name).name == name && (r.isPeer() || !c.about(r, RelationBroken)) {
			ids = append(ids, fmt.Sprintf("%s:%d", name, id))
		}
	}
	slices.Sort(ids)
	return ids, nil
}

func (c *call) relationList() (any, error) {
	ref := c.relationFlag()
	app := c.flags.Bool("app", false, "")
	if err := c.parseQuery(0); err != nil {
		return nil, err
	}
	r, err := c.relation(*ref)
	switch {
	case err != nil:
		return nil, err
	case *app:
		return r.otherSide(c.u.app.name).app, nil
	}
	return c.members(r), nil
}

func (c *call) relationModelGet() (any, error) {
	ref := c.relationFlag()
	if err := c.parseQuery(0); err != nil {
		return nil, err
	}
	if _, err := c.relation(*ref); err != nil {
		return nil, err
	}
	return map[string]string{"uuid": c.m.uuid}, nil
}

func (c *call) relationGet() (any, error) {
	ref := c.relationFlag()
	app := c.flags.Bool("app", false, "")
	if err := c.parseQuery(2); err != nil {
		return nil, err
	}
	r, err := c.relation(*ref)
	if err != nil {
		return nil, err
	}
	owner := cmp.Or(c.arg(1), c.event.RemoteUnit)
	var data map[string]string
	switch {
	case *app && cmp.Or(owner, c.event.RemoteApp) != "":
		data, err = c.appBag(r, appOf(cmp.Or(owner, c.event.RemoteApp)))
	case owner == "":
		err = usagef("no unit or application specified")
	case !strings.Contains(owner, "/"):
		err = usagef("expected unit name, got application name %q", owner)
	default:
		data, err = c.unitBag(r, owner)
	}
	return lookup(data, c.arg(0)), err
}

// readOnce returns a bag as the hook first saw it, with the hook's own writes.
func (c *call) readOnce(r *relation, owner string) map[string]string {
	key := bagKey{r.id, owner}
	if _, ok := c.bagsRead[key]; !ok {
		c.bagsRead[key] = r.bags[owner].data
	}
	return merged(c.bagsRead[key], c.bagChanges[key])
}

func (c *call) appBag(r *relation, app string) (map[string]string, error) {
	switch own := c.u.app.name; {
	case app == own && (r.isPeer() || c.isLeader()):
	case app != r.otherSide(own).app:
		return nil, errPermission
	case c.about(r, RelationBroken) && r.blankWhenBroken:
		return map[string]string{}, nil
	}
	return c.readOnce(r, app), nil
}

func (c *call) unitBag(r *relation, name string) (map[string]string, error) {
	b, exists := r.bags[name]
	switch {
	case name == c.u.name:
	case appOf(name) != r.otherSide(c.u.app.name).app:
		return nil, errPermission
	case !exists:
		return nil, fmt.Errorf("cannot read settings for unit %q in relation %q: unit %q: settings not found", name, r.key(), name)
	case slices.Contains(c.members(r), name):
		// The cache lasts until the member's next joined or changed hook.
		cache := c.u.scopes[r.id].cache
		if _, ok := cache[name]; !ok {
			cache[name] = b.data
		}
		return cache[name], nil
	}
	return c.readOnce(r, name), nil
}

func (c *call) relationSet() (any, error) {
	ref := c.relationFlag()
	app := c.flags.Bool("app", false, "")
	file := c.flags.String("file", "", "")
	if err := c.parse(anyNumber); err != nil {
		return nil, err
	}
	r, err := c.relation(*ref)
	if err != nil {
		return nil, err
	}
	changes, err := c.keyValues(*file)
	if err != nil {
		return nil, err
	}
	key := bagKey{r.id, c.u.name}
	if *app {
		if !c.isLeader() {
			return nil, errors.New("cannot write relation settings: permission denied")
		}
		key.owner = c.u.app.name
	}
	if c.bagChanges[key] == nil {
		c.bagChanges[key] = map[string]string{}
	}
	maps.Copy(c.bagChanges[key], changes)
	return nil, nil
}
