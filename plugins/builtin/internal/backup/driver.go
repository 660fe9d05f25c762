// Package backup keeps a snapshot repository registered, and makes, restores
// and expires the backups in it. What is particular to one type of repository
// is in a Driver.
package backup

import (
	"fmt"

	"opensearch-charm/internal/api"
	"opensearch-charm/juju"
	"opensearch-charm/plugins"
	"opensearch-charm/relations"
)

// Driver is one type of snapshot repository.
type Driver interface {
	// Endpoint names the relation that brings the store.
	Endpoint() string
	// Keys declares the keystore entries of a Store.
	Keys() []plugins.Declaration
	Handler(client *juju.Client, configure relations.Callback) relations.Handler
	// Store returns the place for backups, or nil if nothing is related. The
	// error is a juju.Status if the relation or the image will not do.
	Store(in plugins.Input) (*Store, error)
}

// Store is a place for backups.
type Store struct {
	// Type is OpenSearch's name for the type of repository.
	Type string
	// Location names the place for people.
	Location string
	// Settings define the repository, and hold no secret.
	Settings map[string]string
	// Impatient are the further settings that make a call fail quickly.
	Impatient map[string]string
	// Secrets are keystore entries.
	Secrets    map[string][]byte
	TrustedCAs []string
	// Diagnose names the fault behind an answer of OpenSearch, or behind its
	// silence if answer is nil. It returns nil if it does not know the answer.
	Diagnose func(answer *api.Error) *FaultError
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

var drivers = map[string]Driver{}

// register adds a driver from its file's init function.
func register(name string, driver Driver) {
	if _, taken := drivers[name]; taken {
		panic(fmt.Sprintf("backup: driver %q is registered twice", name))
	}
	drivers[name] = driver
}

// DriverNamed returns the driver of a type of repository, such as "s3".
func DriverNamed(name string) (Driver, error) {
	driver, ok := drivers[name]
	if !ok {
		return nil, fmt.Errorf("cannot find a driver for repositories of type %q", name)
	}
	return driver, nil
}
