package model

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"
)

// secretFlags are those that secret-add and secret-set share.
type secretFlags struct{ label, description, expire, rotate, owner, file *string }

func (c *call) secretFlags() secretFlags {
	text := func(name string) *string { return c.flags.String(name, "", "") }
	return secretFlags{text("label"), text("description"), text("expire"), text("rotate"), text("owner"), text("file")}
}

// parseChange reads the flags and the content arguments into a change.
func (c *call) parseChange(f secretFlags, args []string) (secretChange, error) {
	change := secretChange{label: *f.label, description: *f.description, rotation: *f.rotate}
	if _, ok := rotatePeriods[*f.rotate]; !ok && *f.rotate != "" {
		return change, usagef("rotate policy %q not valid", *f.rotate)
	}
	if !slices.Contains([]string{"", "application", "unit"}, *f.owner) {
		return change, usagef("secret owner %q not valid", *f.owner)
	}
	if *f.expire != "" {
		var err error
		if change.expiry, err = time.Parse(time.RFC3339, *f.expire); err != nil {
			lifetime, err := time.ParseDuration(*f.expire)
			if err != nil || lifetime <= 0 {
				return change, usagef("expire time or duration %q not valid", *f.expire)
			}
			change.expiry = c.m.now().Add(lifetime)
		}
	}
	content, err := ParseSecretContent(args, *f.file, c.request.ReadFile)
	if err != nil {
		return change, usageError{err}
	}
	if len(content) > 0 {
		change.content = content
	}
	return change, nil
}

func (c *call) secretAdd() (any, error) {
	flags := c.secretFlags()
	if err := c.parse(anyNumber); err != nil {
		return nil, err
	}
	change, err := c.parseChange(flags, c.args)
	switch {
	case err != nil:
		return nil, err
	case change.content == nil:
		return nil, usagef("missing secret value or filename")
	case *flags.owner == "unit":
		change.owner = c.u.name
	case !c.isLeader():
		return nil, errNotLeader
	default:
		change.owner = c.u.app.name
	}
	for _, other := range c.secretChanges {
		if other.owner != "" && !other.remove && other.label != "" && other.label == change.label {
			return nil, fmt.Errorf("secret with label %q already exists", change.label)
		}
	}
	id := c.m.newSecretID()
	c.secretChanges[id] = &change
	return c.m.longURI(id), nil
}

// managedSecretArg is secretArg for a change. The agent knows only its own
// application's secrets, so any other passes here and fails at commit.
func (c *call) managedSecretArg() (string, error) {
	id, err := c.secretArg()
	if s := c.m.secrets[id]; s != nil && s.owner == c.u.app.name && !c.isLeader() {
		return "", errNotLeader
	}
	return id, err
}

func (c *call) secretSet() (any, error) {
	flags := c.secretFlags()
	if err := c.parse(anyNumber); err != nil {
		return nil, err
	}
	id, err := c.managedSecretArg()
	if err != nil {
		return nil, err
	}
	update, err := c.parseChange(flags, c.args[1:])
	if err != nil {
		return nil, err
	}
	change := c.secretChange(id)
	if update.content != nil {
		change.content = update.content
	}
	change.label = cmp.Or(update.label, change.label)
	change.description = cmp.Or(update.description, change.description)
	change.rotation = cmp.Or(update.rotation, change.rotation)
	change.expiry = cmp.Or(update.expiry, change.expiry)
	return nil, nil
}

func (c *call) secretRemove() (any, error) {
	revision := c.flags.Int("revision", 0, "")
	if err := c.parse(1); err != nil {
		return nil, err
	}
	id, err := c.managedSecretArg()
	if err != nil {
		return nil, err
	}
	if change := c.secretChange(id); *revision > 0 {
		change.removeRevisions = append(change.removeRevisions, *revision)
	} else {
		change.remove = true
	}
	return nil, nil
}

func (c *call) secretGrant() (any, error) {
	ref := c.relationFlag()
	unitName := c.flags.String("unit", "", "")
	if err := c.parse(1); err != nil {
		return nil, err
	}
	id, err := c.managedSecretArg()
	if err != nil {
		return nil, err
	}
	r, err := c.relation(*ref)
	if err != nil {
		return nil, err
	}
	s, app := c.ownedSecrets()[id], r.otherSide(c.u.app.name).app
	switch {
	case s == nil:
		return nil, fmt.Errorf("secret %q not found", id)
	case *unitName != "" && appOf(*unitName) != app:
		return nil, usagef("cannot specify unit %q in relation to application %q", *unitName, app)
	case slices.Contains(s.grants, grant{subject: app, relation: r.id}):
		return nil, nil
	case *unitName == "" && slices.ContainsFunc(s.grants, func(g grant) bool { return g.relation == r.id }):
		return nil, errors.New("any unit level grants need to be revoked before granting access to the corresponding application")
	}
	change := c.secretChange(id)
	change.grants = append(change.grants, grant{subject: cmp.Or(*unitName, app), relation: r.id})
	return nil, nil
}

func (c *call) secretRevoke() (any, error) {
	ref := c.relationFlag()
	app := c.flags.String("app", "", "")
	unitName := c.flags.String("unit", "", "")
	if err := c.parse(1); err != nil {
		return nil, err
	}
	id, err := c.managedSecretArg()
	if err != nil {
		return nil, err
	}
	subject := cmp.Or(*unitName, *app)
	if *ref == "" && subject == "" {
		return nil, usagef("missing relation or application or unit")
	}
	if *ref != "" {
		r, err := c.relation(*ref)
		if err != nil {
			return nil, err
		}
		subject = cmp.Or(subject, r.otherSide(c.u.app.name).app)
	}
	change := c.secretChange(id)
	change.grants = slices.DeleteFunc(change.grants, func(g grant) bool { return g.subject == subject })
	change.revokes = append(change.revokes, grant{subject: subject})
	return nil, nil
}
