package model

import (
	"errors"
	"fmt"
	"slices"
)

// AddSecret adds a user secret and returns its URI.
func (m *Model) AddSecret(name string, content map[string]string) (string, error) {
	defer m.change()()
	if len(content) == 0 {
		return "", errors.New("missing secret value or filename: give key=value")
	}
	if err := errors.Join(checkSecretContent(content), m.checkSecretName(name)); err != nil {
		return "", err
	}
	s := newSecret(m.newSecretID(), "")
	s.label = name
	s.revise(content, m.now())
	m.secrets[s.id] = s
	return "secret:" + s.id, nil
}

func (m *Model) checkSecretName(name string) error {
	if s, err := m.findSecret(name); err == nil && s.owner == "" {
		return fmt.Errorf("secret with name %q already exists: choose another, or use update-secret", name)
	}
	return nil
}

// UpdateSecret replaces the content of a user secret, given by name or URI.
func (m *Model) UpdateSecret(ref string, content map[string]string) error {
	return m.withUserSecret(ref, func(s *secret) error {
		if len(content) == 0 {
			return errors.New("missing secret value or filename: give key=value")
		}
		if err := checkSecretContent(content); err != nil {
			return err
		}
		s.revise(content, m.now())
		return nil
	})
}

// DescribeSecret sets the description of a user secret.
func (m *Model) DescribeSecret(ref, description string) error {
	return m.withUserSecret(ref, func(s *secret) error {
		s.description = description
		return nil
	})
}

// RemoveSecret removes a user secret. No hook fires.
func (m *Model) RemoveSecret(ref string) error {
	return m.withUserSecret(ref, func(s *secret) error {
		delete(m.secrets, s.id)
		return nil
	})
}

// GrantSecret lets an application read a user secret. No hook fires.
func (m *Model) GrantSecret(ref, appName string) error {
	return m.withUserSecret(ref, func(s *secret) error {
		_, err := m.app(appName)
		if err == nil {
			s.allow(grant{subject: appName, relation: noRelation})
		}
		return err
	})
}

// RevokeSecret undoes GrantSecret. No hook fires.
func (m *Model) RevokeSecret(ref, appName string) error {
	return m.withUserSecret(ref, func(s *secret) error {
		_, err := m.app(appName)
		s.grants = slices.DeleteFunc(s.grants, func(g grant) bool { return g.subject == appName })
		return err
	})
}

func (m *Model) withUserSecret(ref string, operation func(*secret) error) error {
	defer m.change()()
	s, err := m.findSecret(ref)
	if err != nil {
		return err
	}
	if s.owner != "" {
		return fmt.Errorf("cannot change secret %q: it belongs to %s", ref, s.owner)
	}
	return operation(s)
}
