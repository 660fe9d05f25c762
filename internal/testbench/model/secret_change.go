package model

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// secretChange is what one hook has asked of one secret.
type secretChange struct {
	// owner is set if the hook adds the secret.
	owner string

	content                      map[string]string
	label, description, rotation string
	expiry                       time.Time
	trackLatest                  bool

	grants, revokes []grant
	remove          bool
	removeRevisions []int
}

func (h *Hook) secretChange(id string) *secretChange {
	if h.secretChanges[id] == nil {
		h.secretChanges[id] = &secretChange{}
	}
	return h.secretChanges[id]
}

// draftSecret returns a secret as it would be after the hook, or nil if it
// would not exist.
func (h *Hook) draftSecret(id string) *secret {
	c, s := h.secretChanges[id], h.m.secrets[id]
	switch {
	case c == nil:
		return s
	case c.remove || s == nil && c.owner == "":
		return nil
	case s == nil:
		s = newSecret(id, c.owner)
	default:
		s = s.clone()
	}
	c.applyContent(s, h.m.now())
	if c.trackLatest {
		r := s.readers[h.u.name]
		r.tracked, r.announced = s.latest, s.latest
		s.readers[h.u.name] = r
	}
	for _, revoked := range c.revokes {
		s.grants = slices.DeleteFunc(s.grants, func(g grant) bool { return g.subject == revoked.subject })
	}
	for _, g := range c.grants {
		s.allow(g)
	}
	for _, number := range c.removeRevisions {
		delete(s.revisions, number)
	}
	if len(s.revisions) == 0 {
		return nil
	}
	s.latest = slices.Max(sortedKeys(s.revisions))
	return s
}

func (c *secretChange) applyContent(s *secret, now time.Time) {
	if c.content != nil {
		s.revise(c.content, now)
	}
	if c.label != "" {
		s.label = c.label
	}
	if c.description != "" {
		s.description = c.description
	}
	if c.rotation != "" && c.rotation != s.rotation {
		s.rotation, s.rotateAt = c.rotation, time.Time{}
		if period := rotatePeriods[c.rotation]; period > 0 {
			s.rotateAt = now.Add(period)
		}
	}
	if r := s.revisions[s.latest]; !c.expiry.IsZero() && !c.expiry.Equal(r.expiry) {
		r.expiry, r.expiredHookAt = c.expiry, c.expiry
		s.revisions[s.latest] = r
	}
}

// draftSecrets makes the checks that Juju leaves until the hook has ended.
func (h *Hook) draftSecrets() (map[string]*secret, error) {
	drafts := map[string]*secret{}
	for id, c := range inOrder(h.secretChanges) {
		s := h.m.secrets[id]
		if c.owner != "" {
			s = newSecret(id, c.owner)
		}
		switch {
		case s == nil:
			return nil, fmt.Errorf("secret %q not found", id)
		case !s.managedBy(h.u):
			return nil, fmt.Errorf("secret %q: %w", id, errPermission)
		}
		drafts[id] = h.draftSecret(id)
	}
	all := copyOf(h.m.secrets)
	maps.Copy(all, drafts)
	for _, draft := range inOrder(drafts) {
		for _, other := range all {
			if labelsClash(draft, other) {
				return nil, fmt.Errorf("secret with label %q already exists", draft.label)
			}
		}
	}
	return drafts, nil
}

// labelsClash reports whether some unit would know two secrets by one label.
func labelsClash(s, other *secret) bool {
	if s == nil || other == nil || s.id == other.id || s.label == "" {
		return false
	}
	for name, r := range other.readers {
		if r.label == s.label && (name == s.owner || appOf(name) == s.owner) {
			return true
		}
	}
	bothUnits := strings.Contains(s.owner, "/") && strings.Contains(other.owner, "/")
	return s.label == other.label && (s.owner == other.owner || !bothUnits && appOf(s.owner) == appOf(other.owner))
}
