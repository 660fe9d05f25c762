package object

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
)

// Merger is how a backup's objects join those of a cluster. It deletes none.
type Merger struct {
	// Created and Replaced are the objects to write, each after those that it may refer to.
	Created, Replaced []ID
	Bodies            Set
	// Skipped says why an object is left out, although the cluster lacks it or has another.
	Skipped map[ID]string
	// Unchanged counts those that the cluster has as they are.
	Unchanged int
}

// Writes lists Created and Replaced together, in the order of writing.
func (m Merger) Writes() []ID { return m.Bodies.ranked() }

// Merge leaves alone what the charm keeps and what OpenSearch comes with. The option
// may name objects that the record lacks, since they wait for a file or a secret.
func Merge(backup, live Set, record Record, option Option) Merger {
	m := Merger{Bodies: Set{}, Skipped: map[ID]string{}}
	s := sides{backup, live, m.Bodies}
	for _, id := range backup.ranked() {
		body := backup[id]
		if _, secures := securityKinds[id.Kind]; secures {
			body = s.mergeSecurity(id).encode()
		}
		note, noted := record.Notes[id]
		_, named := option.Objects[id]
		reason := whyLeft(id, backup[id], live[id])
		switch {
		case noted && !note.Shared, !noted && named && !slices.Contains(kindOf(id.Kind).Stock, id.Name):
			reason = "declared"
		case reason != "" || id.Kind != RoleMappings:
		case !s.hasRole(id.Name):
			reason = "its role is not restored"
		case live[id] == nil && grantsNothing(fieldsOf(body)):
			reason = "it would map nobody"
		}
		switch {
		case live[id] != nil && same(id.Kind, body, live[id]):
			m.Unchanged++
		case reason != "":
			m.Skipped[id] = reason
		case live[id] == nil:
			m.Bodies[id], m.Created = body, append(m.Created, id)
		default:
			m.Bodies[id], m.Replaced = body, append(m.Replaced, id)
		}
	}
	return m
}

func whyLeft(id ID, then, now json.RawMessage) string {
	_, secures := securityKinds[id.Kind]
	flags := fieldsOf(now)
	switch {
	case !secures:
		return ""
	case id == ID{Users, "admin"}:
		return "the charm's"
	case madeForClient(then) || madeForClient(now) || strings.HasPrefix(id.Name, clientPrefix):
		return "a client's"
	case flags["static"] == true || flags["reserved"] == true || flags["hidden"] == true:
		return "reserved"
	}
	return ""
}

// sides are the backup's objects, the cluster's, and those that are to be written so far.
type sides struct{ backup, live, writes Set }

// hasRole holds for all that is ranked after the roles.
func (s sides) hasRole(name string) bool {
	id := ID{Roles, name}
	return s.writes[id] != nil || s.live[id] != nil && !madeForClient(s.live[id])
}

// withheld returns the entries of a mapping that do not come back: the names of clients,
// and what sign-in has unmapped, or would, since a token or a provider's group may bear it.
func (s sides) withheld(role string) entries {
	id := ID{RoleMappings, role}
	then, now := kindOf(id.Kind).entriesOf(fieldsOf(s.backup[id])), kindOf(id.Kind).entriesOf(fieldsOf(s.live[id]))
	barred := entries{"users": slices.DeleteFunc(slices.Clone(then["users"]), func(name string) bool {
		user := ID{Users, name}
		return name != "kibanaserver" && !strings.HasPrefix(name, clientPrefix) && !madeForClient(s.backup[user]) && !madeForClient(s.live[user])
	})}
	if role == "all_access" && slices.Contains(then["backend_roles"], "admin") {
		barred["backend_roles"] = []string{"admin"}
	}
	return barred.minus(now)
}

// mergeSecurity returns the body to write.
func (s sides) mergeSecurity(id ID) fields {
	then, now := fieldsOf(s.backup[id]), fieldsOf(s.live[id])
	body := writable(id.Kind, then)
	switch id.Kind {
	case Users:
		// A user keeps, as its own, a role that it had by an entry which is withheld.
		roles := then.texts(userRoles)
		for _, role := range []string{"all_access", "kibana_server"} {
			gone := s.withheld(role)
			if !slices.Contains(roles, role) && (slices.Contains(gone["users"], id.Name) ||
				slices.ContainsFunc(then.texts("backend_roles"), func(group string) bool { return slices.Contains(gone["backend_roles"], group) })) {
				roles = append(roles, role)
			}
		}
		// The API refuses a user with a role that does not exist.
		body[userRoles] = slices.DeleteFunc(roles, func(role string) bool { return !s.hasRole(role) })
	case RoleMappings:
		// Whoever has a role keeps it.
		mappings := kindOf(id.Kind)
		body = mappings.withEntries(body, mappings.entriesOf(then).minus(s.withheld(id.Name)).plus(mappings.entriesOf(now)))
		if all := now.texts("and_backend_roles"); len(all) > 0 {
			body["and_backend_roles"] = all
		}
	}
	return body
}

// same reports whether writing one body over the other would change nothing.
func same(kind string, a, b json.RawMessage) bool {
	plain := func(body json.RawMessage) json.RawMessage {
		all := fieldsOf(body)
		if _, secures := securityKinds[kind]; secures {
			all = fieldsOf(kindOf(kind).withEntries(writable(kind, all), kindOf(kind).entriesOf(all)).encode())
			all = fields{"": pruned(map[string]any(all))}
		}
		return all.encode()
	}
	return bytes.Equal(plain(a), plain(b))
}
