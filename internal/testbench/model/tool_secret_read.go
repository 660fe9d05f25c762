package model

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"time"
)

// secretArg reads a URI from the first argument.
func (c *call) secretArg() (string, error) {
	if c.arg(0) == "" {
		return "", usagef("missing secret URI")
	}
	id, err := secretID(c.arg(0))
	if err != nil {
		return "", usageError{err}
	}
	return id, nil
}

// ownedSecrets gives the secrets of the unit and its application, as they would
// be after the hook.
func (c *call) ownedSecrets() map[string]*secret {
	owned := map[string]*secret{}
	for _, ids := range [][]string{sortedKeys(c.m.secrets), sortedKeys(c.secretChanges)} {
		for _, id := range ids {
			if s := c.draftSecret(id); s != nil && s.ownedBy(c.u) {
				owned[id] = s
			}
		}
	}
	return owned
}

func (c *call) secretByLabel(label string) (string, bool) {
	for _, secrets := range []map[string]*secret{c.ownedSecrets(), c.m.secrets} {
		for id, s := range inOrder(secrets) {
			if s.labelFor(c.u) == label {
				return id, true
			}
		}
	}
	return "", false
}

func (c *call) secretGet() (any, error) {
	label := c.flags.String("label", "", "")
	peek := c.flags.Bool("peek", false, "")
	refresh := c.flags.Bool("refresh", false, "")
	if err := c.parseQuery(2); err != nil {
		return nil, err
	}
	var id string
	var err error
	switch {
	case *peek && *refresh:
		err = usagef("specify one of --peek or --refresh but not both")
	case c.arg(0) != "":
		id, err = c.secretArg()
	case *label == "":
		err = usagef("require either a secret URI or label")
	default:
		var found bool
		if id, found = c.secretByLabel(*label); !found {
			err = fmt.Errorf("consumer label %q not found", *label)
		}
		*label = ""
	}
	if err != nil {
		return nil, err
	}
	content, err := c.readSecret(id, *label, *peek, *refresh)
	if err != nil || c.arg(1) == "" {
		return content, err
	}
	key, encode := strings.CutSuffix(c.arg(1), "#base64")
	value, ok := content[key]
	if !ok {
		return nil, fmt.Errorf("secret key value %q not found", key)
	}
	if encode {
		value = base64.StdEncoding.EncodeToString([]byte(value))
	}
	return value, nil
}

// readSecret changes the unit's label and tracked revision at once, unless it
// answers from what the hook has yet to commit.
func (c *call) readSecret(id, label string, peek, refresh bool) (map[string]string, error) {
	if change := c.secretChanges[id]; change != nil && change.content != nil && (change.owner != "" || peek || refresh) {
		change.trackLatest = change.trackLatest || refresh
		if label != "" {
			change.label = label
		}
		return change.content, nil
	}
	s := c.m.secrets[id]
	if s == nil {
		return nil, fmt.Errorf("secret %q not found", id)
	}
	if !s.readableBy(c.u) {
		return nil, c.m.errNoGrant(c.u)
	}
	r, known := s.readers[c.u.name]
	if label != "" && label != s.labelFor(c.u) {
		other, taken := c.secretByLabel(label)
		switch {
		case taken && other != id:
			return nil, fmt.Errorf("secret with label %q already exists", label)
		case s.managedBy(c.u):
			s.label = label
		case s.ownedBy(c.u):
			return nil, errors.New("only unit leaders can update an application owned secret label")
		default:
			r.label = label
		}
	}
	if !known {
		r.announced = s.latest
	}
	if !known || refresh {
		r.tracked = s.latest
	}
	s.readers[c.u.name] = r
	if peek {
		return s.content(), nil
	}
	tracked, ok := s.revisions[r.tracked]
	if !ok {
		return nil, fmt.Errorf("secret revision \"%s/%d\" not found", id, r.tracked)
	}
	return tracked.content, nil
}

func (c *call) secretIDs() (any, error) {
	if err := c.parseQuery(0); err != nil {
		return nil, err
	}
	return sortedKeys(c.ownedSecrets()), nil
}

type secretInfo struct {
	Revision    int            `json:"revision"`
	Label       string         `json:"label"`
	Owner       string         `json:"owner"`
	Description string         `json:"description,omitempty"`
	Rotation    string         `json:"rotation,omitempty"`
	Expiry      time.Time      `json:"expiry,omitzero"`
	Rotates     time.Time      `json:"rotates,omitzero"`
	Access      []secretAccess `json:"access,omitempty"`
}

type secretAccess struct {
	Target string `json:"target"`
	Scope  string `json:"scope"`
	Role   string `json:"role"`
}

func (c *call) secretInfoGet() (any, error) {
	label := c.flags.String("label", "", "")
	if err := c.parseQuery(1); err != nil {
		return nil, err
	}
	var id string
	var err error
	switch {
	case *label == "" && c.arg(0) == "":
		err = usagef("require either a secret URI or label")
	case *label == "":
		id, err = c.secretArg()
	case c.arg(0) != "":
		err = usagef("specify either a secret URI or label but not both")
	default:
		id, _ = c.secretByLabel(*label)
	}
	if err != nil {
		return nil, err
	}
	s := c.ownedSecrets()[id]
	if s == nil {
		return nil, fmt.Errorf("secret %q not found", *label+c.arg(0))
	}
	info := secretInfo{
		Revision: s.latest, Label: s.label, Owner: "application", Description: s.description, Rotation: s.rotation,
		Expiry: s.revisions[s.latest].expiry.UTC().Truncate(time.Second), Rotates: s.rotateAt.UTC().Truncate(time.Second),
	}
	if committed := c.m.secrets[id]; committed != nil {
		info.Revision = committed.latest
	}
	if s.owner == c.u.name {
		info.Owner = "unit"
	}
	for _, g := range s.grants {
		scope := "relation-" + strings.NewReplacer(":", ".", " ", "#").Replace(c.m.relations[g.relation].key())
		info.Access = append(info.Access, secretAccess{Target: Tag(g.subject), Scope: scope, Role: "view"})
	}
	return map[string]secretInfo{id: info}, nil
}
