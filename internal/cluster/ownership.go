package cluster

import (
	"cmp"
	"maps"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"opensearch-charm/internal/api"
	"opensearch-charm/internal/setting"
	"opensearch-charm/internal/stored"
)

const (
	ownershipKey   = RecordPrefix + "settings"
	archivedPrefix = "archived."
)

// ownership records the persistent settings that the charm has set, so that it
// undoes those and no others.
type ownership struct {
	Keys map[string]ownedKey `json:"keys"`
}

// FormatVersion implements stored.Format.
func (ownership) FormatVersion() int { return 1 }

type ownedKey struct {
	// Digest is that of the value that the charm set.
	Digest string `json:"digest"`
	// Default is what was in force before, if that was the default.
	Default *setting.Value `json:"default,omitempty"`
}

// KnownDefaults returns the defaults that were learned before keys were set.
func KnownDefaults(settings api.Settings) (setting.Map, error) {
	owned, err := readRecord[ownership](settings, ownershipKey)
	defaults := setting.Map{}
	for key, entry := range owned.Keys {
		if entry.Default != nil {
			defaults[key] = *entry.Default
		}
	}
	return defaults, err
}

// DoubtHidden returns the persistent settings with a record by which the next pass sets
// again the keys that the API does not show, since something may have replaced them.
func DoubtHidden(settings api.Settings) (setting.Map, error) {
	owned, err := readRecord[ownership](settings, ownershipKey)
	persistent := maps.Clone(settings.Persistent)
	for key, entry := range owned.Keys {
		if _, shown := persistent[key]; !shown {
			entry.Digest = ""
			owned.Keys[key] = entry
			persistent[ownershipKey] = *recordValue(owned)
		}
	}
	return persistent, err
}

// holds reports whether the persistent value of a key is the given one.
func (a *applier) holds(key string, value setting.Value) bool {
	if current, shown := a.current.Persistent[key]; shown {
		return current.Equal(value)
	}
	return a.verdicts[key] == setting.Hidden && a.owned.Keys[key].Digest == stored.Digest(value)
}

// update works out the update, and the dropped keys that need no restart.
func (a *applier) update(wanted setting.Map, held map[string]bool) (api.Update, []string) {
	update := api.Update{Persistent: api.Change{}, Transient: api.Change{}}
	next := ownership{Keys: map[string]ownedKey{}}
	own := func(key string, value setting.Value, fallback *setting.Value) {
		next.Keys[key] = ownedKey{Digest: stored.Digest(value), Default: fallback}
		if !a.holds(key, value) {
			update.Persistent.Set(key, value)
		}
	}
	for key, value := range wanted {
		entry, ours := a.owned.Keys[key]
		if learned, ok := a.defaults[key]; ok && !ours && a.showsDefault(key) {
			entry.Default = &learned
		}
		own(key, value, entry.Default)
		if _, hides := a.current.Transient[key]; hides {
			update.Transient[key] = nil
		}
	}

	var covered []string
	dropped := sets.KeySet(a.owned.Keys).Union(sets.KeySet(a.wanted.Booted)).Difference(sets.KeySet(wanted))
	for _, key := range sets.List(dropped) {
		entry, ours := a.owned.Keys[key]
		if held[key] {
			if ours {
				next.Keys[key] = entry
			}
			continue
		}
		current, shown := a.current.Persistent[key]
		fallback := cmp.Or(entry.Default, a.wanted.Default(key))
		switch {
		case a.unknown[key]:
			// It leaves the record, and that change has the manager archive it.
		case shown && stored.Digest(current) != entry.Digest:
			// Somebody else has set it, and it is theirs.
			if a.wanted.Booted[key] {
				covered = append(covered, key)
			}
		case a.wanted.Booted[key] && fallback != nil && !a.unpinnable[key] && a.verdicts[key] != setting.Static:
			// Deleting it would uncover the value that a node booted with, so
			// hold it at its default until no such node runs.
			own(key, *fallback, fallback)
			covered = append(covered, key)
		case shown, ours && a.verdicts[key] == setting.Hidden && !a.unpinnable[key]:
			update.Persistent[key] = nil
		}
	}

	// While an archived key is there, OpenSearch may refuse every other update.
	if len(archivedKeys(a.current)) > 0 {
		update.Persistent[archivedPrefix+"*"], update.Transient[archivedPrefix+"*"] = nil, nil
	}
	var record *setting.Value
	if len(next.Keys) > 0 {
		record = recordValue(next)
	}
	want(update.Persistent, a.current, ownershipKey, record)
	return update, covered
}

func archivedKeys(settings api.Settings) []string {
	var keys []string
	for _, key := range sets.List(sets.KeySet(settings.Persistent).Union(sets.KeySet(settings.Transient))) {
		if name, archived := strings.CutPrefix(key, archivedPrefix); archived {
			keys = append(keys, name)
		}
	}
	return keys
}
