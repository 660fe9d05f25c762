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

// Merge leaves alone what the charm keeps and what OpenSearch comes with.
func Merge(backup, live Set, record Record) Merger {
	m := Merger{Bodies: Set{}, Skipped: map[ID]string{}}
	// Roles are ranked before all that asks about them.
	hasRole := func(name string) bool {
		id := ID{Roles, name}
		return m.Bodies[id] != nil || live[id] != nil && !madeForClient(live[id])
	}
	for _, id := range backup.ranked() {
		body := backup[id]
		if _, secures := securityKinds[id.Kind]; secures {
			body = mergeSecurity(id.Kind, fieldsOf(body), fieldsOf(live[id]), hasRole).encode()
		}
		reason := whyLeft(id, backup[id], live[id], record)
		if reason == "" && id.Kind == RoleMappings && !hasRole(id.Name) {
			reason = "its role is not restored"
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

func whyLeft(id ID, then, now json.RawMessage, record Record) string {
	note, noted := record.Notes[id]
	_, secures := securityKinds[id.Kind]
	flags := fieldsOf(now)
	switch {
	case noted && !note.Shared:
		return "declared"
	case !secures:
		return ""
	case id == ID{Users, "admin"}:
		return "the charm's"
	case madeForClient(then) || madeForClient(now) || strings.HasPrefix(id.Name, clientPrefix):
		return "a client's"
	case flags["static"] == true || flags["reserved"] == true:
		return "reserved"
	}
	return ""
}

// mergeSecurity returns the body to write.
func mergeSecurity(kind string, then, now fields, hasRole func(string) bool) fields {
	body := writable(kind, then)
	switch kind {
	case Users:
		// The API refuses a user with a role that does not exist.
		body[userRoles] = slices.DeleteFunc(then.texts(userRoles), func(role string) bool { return !hasRole(role) })
	case RoleMappings:
		// Whoever has a role keeps it. A client of this cluster may have the name of one of the backup's.
		mappings := kindOf(kind)
		old := mappings.entriesOf(then)
		old["users"] = slices.DeleteFunc(old["users"], func(user string) bool { return strings.HasPrefix(user, clientPrefix) })
		body = mappings.withEntries(body, old.plus(mappings.entriesOf(now)))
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
