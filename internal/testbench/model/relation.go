package model

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

const (
	peer     = "peer"
	provider = "provider"
	requirer = "requirer"
)

type endpoint struct {
	Endpoint
	app, name, role string
}

func (e endpoint) String() string { return e.app + ":" + e.name }

type relation struct {
	id int
	// sides holds the requirer and then the provider, or one peer endpoint.
	sides []endpoint
	dying bool
	// bags is keyed by unit or application name.
	bags map[string]bag
	// blankWhenBroken hides the remote application's bag in relation-broken,
	// where Juju does not promise it.
	blankWhenBroken bool
}

// bag is never changed in place, so a cache can share its data.
type bag struct {
	data    map[string]string
	version int
}

// scope is what one unit's agent knows of a relation that it has entered.
type scope struct {
	created     bool
	members     map[string]int // the bag version last announced
	appVersion  int
	owesChanged string
	cache       map[string]map[string]string
}

func (r *relation) isPeer() bool { return len(r.sides) == 1 }

func (r *relation) side(app string) endpoint {
	if r.sides[0].app == app {
		return r.sides[0]
	}
	return r.sides[len(r.sides)-1]
}

func (r *relation) otherSide(app string) endpoint {
	if r.sides[0].app == app {
		return r.sides[len(r.sides)-1]
	}
	return r.sides[0]
}

func (r *relation) key() string {
	if r.isPeer() {
		return r.sides[0].String()
	}
	return r.sides[0].String() + " " + r.sides[1].String()
}

func (m *Model) relationsOf(app *application) []*relation {
	var found []*relation
	for _, r := range inOrder(m.relations) {
		if r.side(app.name).app == app.name {
			found = append(found, r)
		}
	}
	return found
}

func (m *Model) relationsAt(e endpoint) []*relation {
	return slices.DeleteFunc(m.relationsOf(m.apps[e.app]), func(r *relation) bool { return r.side(e.app).name != e.name })
}

func (m *Model) addRelation(sides ...endpoint) int {
	r := &relation{id: m.nextRelation, sides: sides, bags: map[string]bag{}, blankWhenBroken: m.pick(2) == 1}
	m.nextRelation++
	m.relations[r.id] = r
	return r.id
}

func (m *Model) addPeerRelations(app *application) {
	for _, e := range app.charm().endpoints(app.name) {
		if e.role == peer && len(m.relationsAt(e)) == 0 {
			m.addRelation(e)
		}
	}
}

// Integrate relates two applications, each given as "app" or "app:endpoint",
// and returns the relation's id.
func (m *Model) Integrate(a, b string) (int, error) {
	defer m.change()()
	pairs, err := m.matchEndpoints(a, b)
	if err != nil {
		return 0, err
	}
	if len(pairs) != 1 {
		return 0, notOneRelation(a, b, pairs, "no endpoint of one provides an interface that the other requires")
	}
	wanted := pairs[0]
	if r := m.findRelation(wanted.key()); r != nil {
		if r.dying {
			return 0, fmt.Errorf("cannot add relation %q: it is dying but not yet removed; try again when it has gone", r.key())
		}
		return 0, fmt.Errorf("cannot add relation %q: it already exists", r.key())
	}
	for _, e := range wanted.sides {
		if _, err := m.liveApp(e.app); err != nil {
			return 0, err
		}
		if e.Limit > 0 && len(m.relationsAt(e)) >= e.Limit {
			return 0, fmt.Errorf("cannot add relation %q: %s is at its limit of %d; remove a relation first", wanted.key(), e, e.Limit)
		}
	}
	return m.addRelation(wanted.sides...), nil
}

// RemoveRelation starts the removal of a relation, named as for Integrate.
func (m *Model) RemoveRelation(a, b string) error {
	defer m.change()()
	pairs, err := m.matchEndpoints(a, b)
	if err != nil {
		return err
	}
	pairs = slices.DeleteFunc(pairs, func(r *relation) bool { return m.findRelation(r.key()) == nil })
	if len(pairs) != 1 {
		return notOneRelation(a, b, pairs, "they are not related")
	}
	m.findRelation(pairs[0].key()).dying = true
	return nil
}

func notOneRelation(a, b string, pairs []*relation, whyNone string) error {
	if len(pairs) == 0 {
		return fmt.Errorf("no relations found between %q and %q: %s", a, b, whyNone)
	}
	keys := make([]string, len(pairs))
	for i, r := range pairs {
		keys[i] = r.key()
	}
	return fmt.Errorf("ambiguous relation: name the endpoints, as one of %q", keys)
}

func (m *Model) findRelation(key string) *relation {
	for _, r := range m.relations {
		if r.key() == key {
			return r
		}
	}
	return nil
}

// matchEndpoints lists the relations that two names could mean.
func (m *Model) matchEndpoints(a, b string) ([]*relation, error) {
	var named []endpoint
	for _, text := range []string{a, b} {
		appName, name, _ := strings.Cut(text, ":")
		app, err := m.app(appName)
		if err != nil {
			return nil, err
		}
		if name != "" && !app.charm().hasEndpoint(name) {
			return nil, fmt.Errorf("application %q has no %q relation", appName, name)
		}
		for _, e := range app.charm().endpoints(appName) {
			if name == "" || name == e.name {
				named = append(named, e)
			}
		}
	}
	var pairs []*relation
	for _, req := range named {
		for _, prov := range named {
			if req.role == requirer && prov.role == provider && req.app != prov.app && req.Interface == prov.Interface {
				pairs = append(pairs, &relation{sides: []endpoint{req, prov}})
			}
		}
	}
	return pairs, nil
}

// collectRelations removes the dying relations that every unit has left, and
// the secret grants that depend on them.
func (m *Model) collectRelations() {
	for id, r := range m.relations {
		if !r.dying || slices.ContainsFunc(m.allUnits(), func(u *unit) bool { return u.scopes[id] != nil }) {
			continue
		}
		delete(m.relations, id)
		for _, s := range m.secrets {
			s.grants = slices.DeleteFunc(s.grants, func(g grant) bool { return g.relation == id })
		}
	}
}

// enterScopes joins a unit to its application's relations, with a fresh bag.
func (m *Model) enterScopes(u *unit) {
	for _, r := range m.relationsOf(u.app) {
		if r.dying || u.scopes[r.id] != nil {
			continue
		}
		u.scopes[r.id] = &scope{members: map[string]int{}, cache: map[string]map[string]string{}}
		r.bags[u.name] = bag{version: m.next(), data: map[string]string{
			"egress-subnets":  u.app.address + "/32",
			"ingress-address": u.app.address,
			"private-address": u.app.address,
		}}
	}
}

// counterparts gives the bag version of each unit that u should see joined.
func (m *Model) counterparts(u *unit, r *relation) map[string]int {
	versions := map[string]int{}
	for _, other := range m.apps[r.otherSide(u.app.name).app].units {
		if other != u && other.life == alive && other.scopes[r.id] != nil {
			versions[other.name] = r.bags[other.name].version
		}
	}
	return versions
}

func (m *Model) createdEvents(u *unit) []Event {
	var events []Event
	for _, r := range m.relationsOf(u.app) {
		if s := u.scopes[r.id]; !r.dying && (s == nil || !s.created) {
			events = append(events, r.event(u, RelationCreated, "", 0))
		}
	}
	return events
}

// relationEvents gives the next hook of each relation.
func (m *Model) relationEvents(u *unit) []Event {
	var events []Event
	for id, s := range inOrder(u.scopes) {
		if e, ok := m.relationEvent(u, m.relations[id], s); ok {
			events = append(events, e)
		}
	}
	return events
}

func (m *Model) relationEvent(u *unit, r *relation, s *scope) (Event, bool) {
	if s.owesChanged != "" {
		return r.event(u, RelationChanged, s.owesChanged, r.bags[s.owesChanged].version), true
	}
	leaving := r.dying || u.life != alive
	var present map[string]int
	if !leaving {
		present = m.counterparts(u, r)
		// The usual case, which needs none of the sorting below.
		if maps.Equal(present, s.members) && r.bags[r.otherSide(u.app.name).app].version == s.appVersion {
			return Event{}, false
		}
	}
	for name := range inOrder(s.members) {
		if _, ok := present[name]; !ok {
			e := r.event(u, RelationDeparted, name, 0)
			e.DepartingUnit = name
			if u.life != alive {
				e.DepartingUnit = u.name
			}
			return e, true
		}
	}
	if leaving {
		return r.event(u, RelationBroken, "", 0), !r.isPeer() || u.relationsFirst
	}
	if version := r.bags[r.otherSide(u.app.name).app].version; version != s.appVersion {
		return r.event(u, RelationChanged, "", version), true
	}
	for name, version := range inOrder(present) {
		if _, ok := s.members[name]; !ok {
			return r.event(u, RelationJoined, name, version), true
		}
	}
	for name, version := range inOrder(present) {
		if s.members[name] != version {
			return r.event(u, RelationChanged, name, version), true
		}
	}
	return Event{}, false
}

func (r *relation) event(u *unit, kind Kind, remoteUnit string, version int) Event {
	return Event{
		Kind: kind, Relation: r.id, Endpoint: r.side(u.app.name).name,
		RemoteApp: r.otherSide(u.app.name).app, RemoteUnit: remoteUnit, version: version,
	}
}

// relationSeen records that a relation hook has run.
func (u *unit) relationSeen(e Event) {
	s := u.scopes[e.Relation]
	switch {
	case e.Kind == RelationCreated:
		s.created = true
	case e.Kind == RelationBroken:
		delete(u.scopes, e.Relation)
	case e.Kind == RelationDeparted:
		delete(s.members, e.RemoteUnit)
	case e.Kind == RelationJoined:
		s.members[e.RemoteUnit], s.owesChanged = e.version, e.RemoteUnit
	case e.RemoteUnit == "":
		s.appVersion = e.version
	default:
		s.members[e.RemoteUnit], s.owesChanged = e.version, ""
	}
}

// merged applies changes to a copy of data. An empty value deletes its key.
func merged(data, changes map[string]string) map[string]string {
	result := copyOf(data)
	maps.Copy(result, changes)
	maps.DeleteFunc(result, func(_, value string) bool { return value == "" })
	return result
}

// RelationIDs lists the relations on an application's endpoint.
func (m *Model) RelationIDs(appName, endpointName string) []int {
	defer m.read()()
	if m.apps[appName] == nil {
		return nil
	}
	var ids []int
	for _, r := range m.relationsAt(endpoint{app: appName, name: endpointName}) {
		ids = append(ids, r.id)
	}
	return ids
}

// Bag returns the committed bag of a unit or an application in a relation.
func (m *Model) Bag(relationID int, owner string) map[string]string {
	defer m.read()()
	r := m.relations[relationID]
	if r == nil {
		return nil
	}
	return copyOf(r.bags[owner].data)
}
