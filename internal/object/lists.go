package object

import (
	"maps"
	"slices"
)

// entries holds the items of an object's lists by field, each in order and none empty.
type entries map[string][]string

func (k Kind) entriesOf(body fields) entries {
	all := entries{}
	for _, field := range k.Lists {
		all = all.plus(entries{field: body.texts(field)})
	}
	return all
}

func (e entries) plus(other entries) entries {
	sum := entries{}
	maps.Copy(sum, e)
	for field, items := range other {
		if len(items) > 0 {
			sum[field] = slices.Compact(slices.Sorted(slices.Values(slices.Concat(e[field], items))))
		}
	}
	return sum
}

func (e entries) minus(other entries) entries {
	rest := entries{}
	for field, items := range e {
		if items = slices.DeleteFunc(slices.Clone(items), func(item string) bool { return slices.Contains(other[field], item) }); len(items) > 0 {
			rest[field] = items
		}
	}
	return rest
}

// withEntries returns a body in which these take the place of its lists.
func (k Kind) withEntries(body fields, all entries) fields {
	body = maps.Clone(body)
	for _, field := range k.Lists {
		body[field] = append([]string{}, all[field]...)
	}
	return body
}

// onlyLists reports whether a body can be added to another's, and taken out again.
func (k Kind) onlyLists(body fields) bool {
	for field, value := range body {
		if _, isList := value.([]any); field != "description" && (!isList || !slices.Contains(k.Lists, field)) {
			return false
		}
	}
	return len(k.Lists) > 0
}

// unite joins what two sources want of one object. It reports false if they differ
// in more than their lists.
func (k Kind) unite(a, b fields) (fields, bool) {
	united := maps.Clone(a)
	for field, value := range b {
		other, both := a[field]
		_, isList := value.([]any)
		_, otherIsList := other.([]any)
		if both && (!isList || !otherIsList || !slices.Contains(k.Lists, field)) &&
			string(fields{"": value}.encode()) != string(fields{"": other}.encode()) {
			return nil, false
		}
		united[field] = value
	}
	for field, items := range k.entriesOf(a).plus(k.entriesOf(b)) {
		united[field] = items
	}
	return united, true
}

// grantsNothing reports whether a body has no entry in any list.
func grantsNothing(body fields) bool {
	body = fieldsOf(body.encode())
	for field := range body {
		if len(body.texts(field)) > 0 {
			return false
		}
	}
	return true
}
