// Package backup keeps a snapshot repository registered, and makes, restores
// and expires the backups in it. What is particular to one type of repository
// is in a Driver.
package backup

import (
	"cmp"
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

// configurable is a Driver that adds options to the plugin.
type configurable interface {
	options() []plugins.Option
	// checkOptions finds the mistakes that Data would, with no need of a relation.
	checkOptions(in plugins.Input) error
}

// option returns an option of the plugin, or "".
func option(in plugins.Input, name string) string {
	if value := in.Option(name); value != nil {
		return strings.TrimSpace(value.String())
	}
	return ""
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
	// Patience is how long a call may take before the plugin's client, which cannot
	// be told to fail fast, gives its reason.
	Patience time.Duration
	// Diagnose names the fault behind an answer of OpenSearch, or behind its
	// silence if answer is nil. It returns nil if it does not know the answer.
	Diagnose func(answer *api.Error) *FaultError

	// endpoint brings this store, and unused another that is related too.
	endpoint, unused string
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

// Options returns the plugin's options.
func (all Drivers) Options() []plugins.Option {
	options := slices.Clone(rates)
	for _, driver := range all {
		if c, ok := driver.(configurable); ok {
			options = append(options, c.options()...)
		}
	}
	return options
}

func (all Drivers) checkOptions(in plugins.Input) (err error) {
	for _, driver := range all {
		if c, ok := driver.(configurable); ok {
			err = cmp.Or(err, c.checkOptions(in))
		}
	}
	return err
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
	if store == nil {
		return nil, err
	}
	store.endpoint = related[ids[0]].Endpoint()
	if len(ids) > 1 {
		store.unused = related[ids[1]].Endpoint()
	}
	setRates(store.Settings, in)
	return store, nil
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
		return plugins.Diff{}, juju.Active("keeping the keys of the former store until the work there ends")
	}
	if store == nil {
		return plugins.Diff{}, nil
	}
	return plugins.Diff{Secrets: store.Secrets, TrustedCAs: store.TrustedCAs}, nil
}
