package object

import (
	"maps"

	"opensearch-charm/internal/api"
	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/setting"
	"opensearch-charm/internal/stored"
	"opensearch-charm/juju"
)

const recordKey = cluster.RecordPrefix + "objects"

// Record says which objects are the charm's. It is a persistent setting, so that it
// shares the fate of the objects and not that of a hook. An object is noted before it
// is first written, and forgotten after it is deleted.
type Record struct {
	Notes map[ID]Note `json:"notes,omitempty"`
	// Apps holds, by source, the Reconciler.App that declared its objects.
	Apps map[string]string `json:"apps,omitempty"`
	// Left is a digest of the work that the last pass could not do, while a note is Refused.
	Left string `json:"left,omitempty"`
}

// FormatVersion implements stored.Format.
func (Record) FormatVersion() int { return 1 }

// Note is what is known of one object.
type Note struct {
	// By names the sources that have declared it.
	By []string `json:"by"`
	// Mark is a keyed digest of what was written, secrets included, and of what the API
	// showed right after. While both are the same, the object is in force, whatever
	// OpenSearch adds to a body, rewrites in it or hides of it. It is empty until the
	// object has been seen in the cluster.
	Mark string `json:"mark,omitempty"`
	// Refused says that it was never written. So one that has the name is somebody else's.
	Refused bool `json:"refused,omitempty"`
	// Outdated says that it stays in an earlier form, since OpenSearch refuses the declared one.
	Outdated bool `json:"outdated,omitempty"`
	// Shared says that of the object only Added is the charm's: entries of its lists, by field.
	Shared bool    `json:"shared,omitempty"`
	Added  entries `json:"added,omitempty"`
}

// unmarked is the Mark of an object that a hook may have written just before it died.
const unmarked = "?"

// ReadRecord returns the record that the cluster's settings hold.
func ReadRecord(settings api.Settings) (Record, error) {
	record, err := stored.Decode[Record]([]byte(settings.Persistent[recordKey].String()))
	if err != nil {
		return record, juju.Blocked("cannot read cluster setting %s: %v", recordKey, err)
	}
	return record, nil
}

// Has reports whether the charm has written an object, and not yet deleted it.
func (r Record) Has(id ID) bool { return r.Notes[id].Mark != "" }

// update returns what makes the settings hold the record, which is nothing if they do.
func (r Record) update(settings api.Settings) api.Update {
	used, refused := map[string]bool{}, false
	for _, note := range r.Notes {
		for _, source := range note.By {
			used[source] = true
		}
		refused = refused || note.Refused
	}
	r.Apps = maps.Clone(r.Apps)
	maps.DeleteFunc(r.Apps, func(source, _ string) bool { return !used[source] })
	if !refused {
		r.Left = ""
	}
	have, present := settings.Persistent[recordKey]
	switch value := setting.Text(string(stored.Encode(r))); {
	case len(r.Notes) == 0 && present:
		return api.Update{Persistent: api.Change{recordKey: nil}}
	case len(r.Notes) > 0 && !have.Equal(value):
		return api.Update{Persistent: api.Change{recordKey: &value}}
	}
	return api.Update{}
}
