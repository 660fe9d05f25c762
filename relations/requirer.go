package relations

import (
	"maps"
	"slices"

	"opensearch-charm/juju"
)

// Request is what a requirer asks for.
type Request struct {
	// Send goes into our application's databag.
	Send juju.Bag
	// Need lists the keys that a complete answer has. With none, any answer
	// is complete.
	Need []string
}

// Requirer is the requiring side of an interface that uses application
// databags. Its context is the provider's databag.
type Requirer struct {
	base
	request Request
}

var (
	_ Handler   = (*Requirer)(nil)
	_ Publisher = (*Requirer)(nil)
)

// NewRequirer returns a handler that asks for request.
func NewRequirer(client *juju.Client, endpoint string, request Request, configure Callback) *Requirer {
	return &Requirer{base{client, endpoint, configure}, request}
}

// Publish implements Publisher.
func (r *Requirer) Publish() error {
	if len(r.request.Send) == 0 {
		return nil
	}
	leader, err := r.client.IsLeader()
	if err != nil || !leader {
		return err
	}
	relations, err := r.client.Relations(r.endpoint)
	if err != nil {
		return err
	}
	for _, relation := range relations {
		if err := Publish(r.client, relation, r.request.Send); err != nil {
			return err
		}
	}
	return nil
}

// Ready implements Handler.
func (r *Requirer) Ready() (bool, error) {
	answer, err := r.answer()
	return answer != nil, err
}

// Context implements Handler.
func (r *Requirer) Context() (any, error) { return r.answer() }

// answer returns the first complete answer, or nil.
func (r *Requirer) answer() (juju.Bag, error) {
	relations, err := r.client.Relations(r.endpoint)
	if err != nil {
		return nil, err
	}
	for _, relation := range relations {
		bag, err := RemoteBag(r.client, relation)
		if err != nil {
			return nil, err
		}
		if len(bag) > 0 && !slices.ContainsFunc(r.request.Need, func(key string) bool { return bag[key] == "" }) {
			return maps.Clone(bag), nil
		}
	}
	return nil, nil
}
