// Package relations holds the contract between a charm and its relations, the
// generic handlers, and one file for each interface with its typed model.
package relations

import (
	"context"
	"errors"

	"opensearch-charm/juju"
)

// Callback is a handler's only way back to the charm.
type Callback func(ctx context.Context) error

// Handler owns the events of one endpoint.
type Handler interface {
	Endpoint() string
	// Handle reacts to an event of the endpoint, and ends by calling back.
	Handle(ctx context.Context, event juju.Event) error
	// Ready reports whether the relation's data is complete. For data that
	// is complete but wrong, the error is a blocked juju.Status.
	Ready() (bool, error)
	// Context returns the values for templates. It is called only when ready.
	Context() (any, error)
}

// SecretWatcher is a handler that also owns the events of some secrets.
type SecretWatcher interface {
	Watches(secret juju.SecretID) (bool, error)
}

// Publisher is a handler with data of its own to publish. The configure pass
// calls it, so a write that one hook lost is made by the next.
type Publisher interface {
	Publish() error
}

// base is the part of a handler that only calls back.
type base struct {
	client    *juju.Client
	endpoint  string
	configure Callback
}

// Endpoint implements Handler.
func (b base) Endpoint() string { return b.endpoint }

// Handle implements Handler.
func (b base) Handle(ctx context.Context, _ juju.Event) error { return b.configure(ctx) }

// provider returns the endpoint's one relation, or nil, and the other side's data.
func (b base) provider() (*juju.Relation, juju.Bag, error) {
	relations, err := b.client.Relations(b.endpoint)
	if err != nil || len(relations) == 0 {
		return nil, nil, err
	}
	bag, err := RemoteBag(b.client, relations[0])
	return &relations[0], bag, err
}

// RemoteBag reads the application databag on the other side of a relation. A
// relation that Juju is removing reads as empty.
func RemoteBag(client *juju.Client, relation juju.Relation) (juju.Bag, error) {
	app, err := client.RemoteApp(relation)
	if err != nil || app == "" {
		return nil, ignoreGone(err)
	}
	bag, err := client.AppBag(relation, app)
	return bag, ignoreGone(err)
}

// Publish merges values into our application's databag, on the leader. It does
// nothing on a relation that Juju is removing.
func Publish(client *juju.Client, relation juju.Relation, values juju.Bag) error {
	return ignoreGone(client.UpdateAppBag(relation, values))
}

// ignoreGone drops the errors that Juju gives for a relation which is already
// deleted on the controller, but whose broken hook has yet to run here.
func ignoreGone(err error) error {
	if errors.Is(err, juju.ErrNotFound) || errors.Is(err, juju.ErrPermissionDenied) {
		return nil
	}
	return err
}
