// Package backup keeps a snapshot repository registered, and makes, restores
// and expires the backups in it. What is particular to one type of repository
// is in a Driver.
package backup

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"opensearch-charm/internal/api"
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
	// FailFast are the further settings that make a call fail quickly.
	FailFast map[string]string
	// Secrets are keystore entries.
	Secrets    map[string][]byte
	TrustedCAs []string
	// Diagnose names the fault behind an answer of OpenSearch, or behind its
	// silence if answer is nil. It returns nil if it does not know the answer.
	Diagnose func(answer *api.Error) *FaultError

	// unused is the endpoint of another store that is related too.
	unused string
}

// FaultError is a failure of the store that the operator can put right.
type FaultError struct {
	// Message names the cause and the fix.
	Message string
	// Restart is set if the fault may last until the nodes restart. It differs
	// for each cause that deserves a restart of its own.
	Restart string
}

func (f *FaultError) Error() string { return f.Message }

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
	return `integrate a provider on "` + strings.Join(all.Endpoints(), `" or "`) + `"`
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

// Data implements plugins.DataProvider. The driver with the oldest relation answers,
// even with an error, so that a second relation never moves the backups.
func (all Drivers) Data(in plugins.Input) (*Store, error) {
	related := map[int]Driver{}
	for _, driver := range all {
		found, err := in.Juju.Relations(driver.Endpoint())
		if err != nil {
			return nil, err
		}
		if len(found) > 0 {
			related[found[0].ID] = driver
		}
	}
	ids := slices.Sorted(maps.Keys(related))
	if len(ids) == 0 {
		return nil, nil
	}
	store, err := related[ids[0]].Data(in)
	if store != nil && len(ids) > 1 {
		store.unused = related[ids[1]].Endpoint()
	}
	return store, err
}
