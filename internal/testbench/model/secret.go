package model

import (
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"
)

const (
	maxSecret = 1_000_000 // after base64
	// noRelation is the scope of a grant that the operator made.
	noRelation = -1
	// secretHookRepeat is the pause before an ignored expiry or rotation returns.
	secretHookRepeat = 5 * time.Minute
)

var (
	errPermission  = errors.New("permission denied")
	validSecretKey = regexp.MustCompile(`^[a-z](-?[a-z0-9]){2,}$`)
	validSecretURI = regexp.MustCompile(`^(?:secret:(?://[0-9a-f-]{36}/)?)?([0-9a-v]{20})$`)

	rotatePeriods = map[string]time.Duration{
		"never": 0, "hourly": time.Hour, "daily": 24 * time.Hour, "weekly": 7 * 24 * time.Hour,
		"monthly": 30 * 24 * time.Hour, "quarterly": 91 * 24 * time.Hour, "yearly": 365 * 24 * time.Hour,
	}
)

type secret struct {
	id string
	// owner is a unit or an application, or empty for a user secret.
	owner       string
	label       string // a user secret's name
	description string
	rotation    string
	rotateAt    time.Time
	latest      int
	revisions   map[int]revision
	grants      []grant
	readers     map[string]reader
}

type revision struct {
	content       map[string]string
	created       time.Time
	expiry        time.Time
	expiredHookAt time.Time
	offered       bool // to the owner, with secret-remove
}

type grant struct {
	subject  string
	relation int
}

// reader is a unit that has read a secret.
type reader struct {
	label     string
	tracked   int
	announced int
	// notified says that it has run secret-changed for the secret.
	notified bool
}

// Secret describes a secret and its latest content.
type Secret struct {
	// URI is like "secret:<ID>".
	URI, ID string
	// Owner is a unit or an application, or empty for a user secret.
	Owner string
	// Label is the owner's label, or a user secret's name.
	Label       string
	Description string
	Rotation    string
	// Revision is the latest of Revisions, which lists those not removed.
	Revision         int
	Revisions        []int
	Content          map[string]string
	Created, Updated time.Time
	// Grants names the applications and units that were granted access.
	Grants []string
}

func secretID(uri string) (string, error) {
	match := validSecretURI.FindStringSubmatch(uri)
	if match == nil {
		return "", fmt.Errorf("secret URI %q not valid", uri)
	}
	return match[1], nil
}

func (m *Model) newSecretID() string { return m.randomText(20, "0123456789abcdefghijklmnopqrstuv") }

func (m *Model) longURI(id string) string { return "secret://" + m.uuid + "/" + id }

func newSecret(id, owner string) *secret {
	return &secret{id: id, owner: owner, revisions: map[int]revision{}, readers: map[string]reader{}}
}

func (s *secret) clone() *secret {
	c := *s
	c.revisions, c.grants, c.readers = copyOf(s.revisions), slices.Clone(s.grants), copyOf(s.readers)
	return &c
}

func (s *secret) content() map[string]string { return s.revisions[s.latest].content }

// revise makes a new revision, unless the content is that of the latest.
func (s *secret) revise(content map[string]string, now time.Time) {
	if !maps.Equal(content, s.content()) {
		s.latest++
		s.revisions[s.latest] = revision{content: copyOf(content), created: now}
	}
}

func (s *secret) ownedBy(u *unit) bool { return s.owner == u.name || s.owner == u.app.name }

func (s *secret) managedBy(u *unit) bool {
	return s.owner == u.name || s.owner == u.app.name && u.isLeader()
}

func (s *secret) readableBy(u *unit) bool {
	return s.ownedBy(u) || slices.ContainsFunc(s.grants, func(g grant) bool {
		return g.subject == u.name || g.subject == u.app.name
	})
}

func (s *secret) labelFor(u *unit) string {
	if s.ownedBy(u) {
		return s.label
	}
	return s.readers[u.name].label
}

// allow makes up for nothing: Juju drops the news of a revision that a unit may
// not read, and a grant brings no hook.
func (s *secret) allow(g grant) {
	if !slices.ContainsFunc(s.grants, func(old grant) bool { return old.subject == g.subject }) {
		for name, r := range s.readers {
			if name == g.subject || appOf(name) == g.subject {
				r.announced = s.latest
				s.readers[name] = r
			}
		}
	}
	if !slices.Contains(s.grants, g) {
		s.grants = append(s.grants, g)
	}
}

func checkSecretContent(content map[string]string) error {
	total := 0
	for key, value := range inOrder(content) {
		if !validSecretKey.MatchString(key) {
			return fmt.Errorf("key %q not valid: use 3 or more lower-case letters and digits, with single hyphens", key)
		}
		total += base64.StdEncoding.EncodedLen(len(value))
	}
	if total > maxSecret {
		return fmt.Errorf("secret content too large: %d bytes after base64, and the limit is %d", total, maxSecret)
	}
	return nil
}

// storeSecret commits a draft, which is nil for a secret that goes.
func (m *Model) storeSecret(id string, draft *secret) {
	old := m.secrets[id]
	if draft == nil {
		delete(m.secrets, id)
	} else {
		m.secrets[id] = draft
	}
	if !reflect.DeepEqual(old, draft) {
		m.writes++
	}
}

// forgetSecretsOf removes the secrets, grants and tracking of a unit or an
// application that has gone.
func (m *Model) forgetSecretsOf(name string) {
	for id, s := range m.secrets {
		if s.owner == name {
			delete(m.secrets, id)
		}
		delete(s.readers, name)
		s.grants = slices.DeleteFunc(s.grants, func(g grant) bool { return g.subject == name })
	}
}

// skipSecretChanges is what an agent does as it starts: of each secret for which
// it has ever run secret-changed, it takes the latest revision as seen.
func (m *Model) skipSecretChanges(u *unit) {
	for _, s := range m.secrets {
		if r := s.readers[u.name]; r.notified {
			r.announced = s.latest
			s.readers[u.name] = r
		}
	}
}

func (m *Model) secretEvents(u *unit) []Event {
	var events []Event
	for _, s := range inOrder(m.secrets) {
		add := func(kind Kind, revision int) {
			events = append(events, Event{
				Kind: kind, Secret: "secret:" + s.id, SecretLabel: s.labelFor(u), SecretRevision: revision, version: s.latest,
			})
		}
		if r, ok := s.readers[u.name]; ok && r.announced < s.latest && s.readableBy(u) {
			add(SecretChanged, 0)
		}
		if !s.managedBy(u) {
			continue
		}
		if !s.rotateAt.IsZero() && m.due(s.rotateAt) {
			add(SecretRotate, 0)
		}
		for number, r := range inOrder(s.revisions) {
			if !r.expiredHookAt.IsZero() && m.due(r.expiredHookAt) {
				add(SecretExpired, number)
			}
			if number < s.latest && !r.offered && !s.tracked(number) {
				add(SecretRemove, number)
			}
		}
	}
	return events
}

func (s *secret) tracked(number int) bool {
	for _, r := range s.readers {
		if r.tracked == number {
			return true
		}
	}
	return false
}

func (m *Model) secretSeen(u *unit, e Event) {
	s := m.secrets[strings.TrimPrefix(e.Secret, "secret:")]
	if s == nil {
		return
	}
	r, exists := s.revisions[e.SecretRevision]
	switch {
	case e.Kind == SecretChanged:
		reader := s.readers[u.name]
		reader.announced, reader.notified = max(reader.announced, e.version), true
		s.readers[u.name] = reader
	case e.Kind == SecretRotate && rotatePeriods[s.rotation] > 0:
		s.rotateAt = m.now().Add(secretHookRepeat)
		if s.latest > e.version {
			s.rotateAt = m.now().Add(rotatePeriods[s.rotation])
		}
	case e.Kind == SecretExpired && exists && m.due(r.expiredHookAt):
		r.expiredHookAt = m.now().Add(secretHookRepeat)
		s.revisions[e.SecretRevision] = r
	case e.Kind == SecretRemove && exists:
		r.offered = true
		s.revisions[e.SecretRevision] = r
	}
}

func (s *secret) describe() Secret {
	numbers := sortedKeys(s.revisions)
	described := Secret{
		URI: "secret:" + s.id, ID: s.id, Owner: s.owner, Label: s.label, Description: s.description, Rotation: s.rotation,
		Revision: s.latest, Revisions: numbers, Content: copyOf(s.content()),
		Created: s.revisions[numbers[0]].created, Updated: s.revisions[s.latest].created,
	}
	for _, g := range s.grants {
		described.Grants = append(described.Grants, g.subject)
	}
	return described
}

// Secrets lists every secret, by ID.
func (m *Model) Secrets() []Secret {
	defer m.read()()
	var all []Secret
	for _, s := range inOrder(m.secrets) {
		all = append(all, s.describe())
	}
	return all
}

// Secret finds a secret by URI, by name, or by its owner's label.
func (m *Model) Secret(ref string) (Secret, error) {
	defer m.read()()
	s, err := m.findSecret(ref)
	if err != nil {
		return Secret{}, err
	}
	return s.describe(), nil
}

// findSecret prefers a user secret's name to a charm's label.
func (m *Model) findSecret(ref string) (*secret, error) {
	if id, err := secretID(ref); err == nil && m.secrets[id] != nil {
		return m.secrets[id], nil
	}
	var found *secret
	for _, s := range inOrder(m.secrets) {
		if ref != "" && s.label == ref && (found == nil || s.owner == "") {
			found = s
		}
	}
	if found == nil {
		return nil, fmt.Errorf("secret %q not found", ref)
	}
	return found, nil
}
