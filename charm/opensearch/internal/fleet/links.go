package fleet

import (
	"opensearch-charm/charm/opensearch/internal/unit"
	"opensearch-charm/internal/peer"
	"opensearch-charm/internal/stored"
	"opensearch-charm/juju"
	"opensearch-charm/relations"
)

// links is the handler of one side of the interface peer_cluster. It hears In from
// each related application, and says Out.
type links[In, Out stored.Format] struct {
	relations.Handler
	unit.Base
}

// link is one relation, with what the other side says on it.
type link[T stored.Format] struct {
	relation juju.Relation
	app      string
	// data is nil until the other side has spoken.
	data *T
}

// Context implements relations.Handler.
func (l links[In, Out]) Context() (any, error) { return l.read() }

// read reports a relation that cannot be read, and counts it as silent.
func (l links[In, Out]) read() ([]link[In], error) {
	related, err := l.Juju.Relations(l.Endpoint())
	if err != nil {
		return nil, err
	}
	var all []link[In]
	for _, relation := range related {
		bag, err := relations.RemoteBag(l.Juju, relation)
		if err != nil {
			return nil, err
		}
		found := link[In]{relation: relation}
		// RemoteBag has dealt with the errors of this call.
		found.app, _ = l.Juju.RemoteApp(relation)
		if data, err := stored.Decode[In]([]byte(bag[peer.Key])); err != nil {
			l.Report(l.Endpoint(), juju.Blocked("cannot read the data of %s: %v", found.app, err).Urgent())
		} else if bag[peer.Key] != "" {
			found.data = &data
		}
		all = append(all, found)
	}
	return all, nil
}

func (l links[In, Out]) write(relation juju.Relation, data Out) error {
	return relations.Publish(l.Juju, relation, juju.Bag{peer.Key: string(stored.Encode(data))})
}
