package relations

import (
	"context"

	"opensearch-charm/juju"
)

// Requested is what one requirer asked of us.
type Requested struct {
	Relation juju.Relation
	// Bag is the requirer's application databag. It is empty before the
	// requirer has asked, and once the relation is broken.
	Bag juju.Bag
}

// Provider is the providing side of an interface that uses application
// databags. Its context is the list of requests.
type Provider struct {
	client    *juju.Client
	endpoint  string
	onRequest func(context.Context, Requested) error
}

var _ Handler = (*Provider)(nil)

// NewProvider returns a handler that calls back with the request of the
// relation that an event concerns.
func NewProvider(client *juju.Client, endpoint string, onRequest func(context.Context, Requested) error) *Provider {
	return &Provider{client: client, endpoint: endpoint, onRequest: onRequest}
}

// Endpoint implements Handler.
func (p *Provider) Endpoint() string { return p.endpoint }

// Handle implements Handler.
func (p *Provider) Handle(ctx context.Context, event juju.Event) error {
	request := Requested{Relation: event.Relation}
	if event.Kind != juju.RelationBroken {
		var err error
		if request.Bag, err = RemoteBag(p.client, event.Relation); err != nil {
			return err
		}
	}
	return p.onRequest(ctx, request)
}

// Ready implements Handler. A provider waits for nobody.
func (p *Provider) Ready() (bool, error) { return true, nil }

// Context implements Handler.
func (p *Provider) Context() (any, error) { return p.Requests() }

// Requests returns the request of each relation, oldest first.
func (p *Provider) Requests() ([]Requested, error) {
	relations, err := p.client.Relations(p.endpoint)
	if err != nil {
		return nil, err
	}
	requests := make([]Requested, len(relations))
	for i, relation := range relations {
		requests[i].Relation = relation
		if requests[i].Bag, err = RemoteBag(p.client, relation); err != nil {
			return nil, err
		}
	}
	return requests, nil
}

// Answer merges values into our application's databag, on the leader.
func (p *Provider) Answer(relation juju.Relation, values juju.Bag) error {
	return Publish(p.client, relation, values)
}
