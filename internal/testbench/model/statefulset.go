package model

import (
	"crypto/sha256"
	"fmt"
)

// StatefulSet is an application as Kubernetes sees it.
type StatefulSet struct {
	// Name is the application's, and ID differs for each deployment.
	Name, ID  string
	Trusted   bool
	Replicas  int
	Partition int
	OnDelete  bool
	// UpdateRevision names the newest pod template. CurrentRevision follows it
	// once every pod has it and is ready.
	CurrentRevision, UpdateRevision string
	// Charm must not be changed.
	Charm *Charm
	Pods  []Pod
}

// StatefulSets lists every application's StatefulSet, by name.
func (m *Model) StatefulSets() []StatefulSet {
	defer m.read()()
	var sets []StatefulSet
	for _, app := range inOrder(m.apps) {
		set := StatefulSet{
			Name: app.name, ID: app.id, Trusted: app.trusted, Partition: app.partition, OnDelete: app.onDelete, Charm: app.charm(),
			CurrentRevision: app.revisionOf(app.previous), UpdateRevision: app.revisionOf(app.template),
		}
		for _, u := range app.units {
			// Juju lowers the number only once every leaving unit is dead.
			if u.life != dead || !u.pod.terminating {
				set.Replicas++
			}
			if !u.pod.gone {
				set.Pods = append(set.Pods, m.describePod(u))
			}
		}
		sets = append(sets, set)
	}
	return sets
}

// revisionOf names a template. Juju counts refreshes in the template, so going
// back to an earlier charm or image does not bring back its revision.
func (app *application) revisionOf(t *template) string {
	digest := sha256.Sum256(fmt.Append(nil, app.id, t.refreshes))
	return fmt.Sprintf("%s-%x", app.name, digest[:5])
}
