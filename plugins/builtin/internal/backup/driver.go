// Package backup keeps a snapshot repository registered, and makes, restores
// and expires the backups in it. What is particular to one type of repository
// is in a Driver.
package backup

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"opensearch-charm/internal/api"
	"opensearch-charm/internal/stored"
	"opensearch-charm/juju"
	"opensearch-charm/plugins"
	"opensearch-charm/relations"
)

// Driver is one type of snapshot repository. It registers itself from its own file.
type Driver interface {
	// Its Data is nil while nothing is related. The error is a juju.Status if
	// the relation or the image will not do.
	plugins.DataProvider[Store]
	// Endpoint names the relation that brings the store.
	Endpoint() string
	// Keys declares the keystore entries of a Store.
	Keys() []plugins.Declaration
}

// Store is a place for backups.
type Store struct {
	// Type is OpenSearch's name for the type of repository.
	Type string
	// Plugin is the OpenSearch plugin that brings the type.
	Plugin string
	// Location names the place for people.
	Location string
	// Settings define the repository, and hold no secret.
	Settings map[string]string
	// Tuning names those of them, set or not, that follow the options of the plugin.
	Tuning []string
	// FailFast are the further settings that make a call fail quickly.
	FailFast map[string]string
	// Secrets are keystore entries.
	Secrets    map[string][]byte
	TrustedCAs []string
	// Patience is how long a call may take before the plugin's client, which cannot
	// be told to fail fast, gives its reason.
	Patience time.Duration
	// Diagnose names the fault behind an answer of OpenSearch, or behind its
	// silence if answer is nil. It returns nil if it does not know the answer.
	Diagnose func(answer *api.Error) *FaultError
}

// Drivers is several drivers as one provider.
type Drivers []Driver

var registered Drivers

// register adds a driver from its file's init function.
func register(driver Driver) {
	if slices.Contains(registered.Endpoints(), driver.Endpoint()) {
		panic(fmt.Sprintf("backup: two drivers are registered for %q", driver.Endpoint()))
	}
	registered = append(registered, driver)
}

// Registered returns every driver.
func Registered() Drivers { return registered }

// Endpoints names the relation of each driver.
func (all Drivers) Endpoints() (endpoints []string) {
	for _, driver := range all {
		endpoints = append(endpoints, driver.Endpoint())
	}
	return endpoints
}

// integrate tells the operator how to get a store.
func (all Drivers) integrate() string {
	return "integrate one of " + strings.Join(all.Endpoints(), ", ")
}

// Keys declares the keystore entries of all drivers.
func (all Drivers) Keys() (keys []plugins.Declaration) {
	for _, driver := range all {
		keys = append(keys, driver.Keys()...)
	}
	return keys
}

// Handlers implements plugins.DataProvider.
func (all Drivers) Handlers(client *juju.Client, configure relations.Callback) (handlers []relations.Handler) {
	for _, driver := range all {
		handlers = append(handlers, driver.Handlers(client, configure)...)
	}
	return handlers
}

// related returns the drivers that have a relation, the oldest first.
func (all Drivers) related(in plugins.Input) (Drivers, error) {
	byID := map[int]Driver{}
	for _, driver := range all {
		found, err := in.Juju.Relations(driver.Endpoint())
		if err != nil {
			return nil, err
		}
		if len(found) > 0 {
			byID[found[0].ID] = driver
		}
	}
	var related Drivers
	for _, id := range slices.Sorted(maps.Keys(byID)) {
		related = append(related, byID[id])
	}
	return related, nil
}

// Data implements plugins.DataProvider. The driver with the oldest relation answers,
// even with an error, so that a second relation never moves the backups.
func (all Drivers) Data(in plugins.Input) (*Store, error) {
	related, err := all.related(in)
	if len(related) == 0 {
		return nil, err
	}
	store, err := related[0].Data(in)
	if store != nil {
		store.addRates(in)
	}
	return store, err
}

// choice says how to choose between two related stores, or returns nil. It is
// as grave as the outcome of the pass, since the second store may be the way out.
func (all Drivers) choice(in plugins.Input, outcome error) error {
	related, _ := all.related(in) // The pass has reported a failure.
	if len(related) < 2 || !in.Enabled {
		return nil
	}
	choice := juju.Active("backups stay on %s, related first: remove that relation to move them, or remove %s", related[0].Endpoint(), related[1].Endpoint())
	if status, ok := errors.AsType[juju.Status](outcome); ok {
		choice.State = status.State
	}
	return choice.UntilEvent()
}

// Diff returns what the nodes need for the store. It names nothing while there is
// none, which deletes what it set before and leaves the names free for secure_settings.
func (all Drivers) Diff(in plugins.Input) (plugins.Diff, error) {
	store, err := Service{Drivers: all, In: in}.store()
	if err != nil {
		return plugins.Diff{}, err
	}
	// The last Diff stays until the leader has left its store, so that a backup which is running there can end.
	if m, err := stored.Decode[memory]([]byte(in.Remembered)); err == nil && m.leaves(store) {
		return plugins.Diff{}, juju.Maintenance("leaving the former store once the work in it ends, and the cluster is neither red nor upgrading").UntilEvent()
	}
	if store == nil {
		return plugins.Diff{}, nil
	}
	return plugins.Diff{Secrets: store.Secrets, TrustedCAs: store.TrustedCAs}, nil
}
