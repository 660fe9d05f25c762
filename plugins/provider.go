package plugins

import (
	"errors"
	"slices"

	"opensearch-charm/internal/usersecret"
	"opensearch-charm/juju"
	"opensearch-charm/relations"
)

// DataProvider gives a plugin its data and hides where that came from. A plugin
// that embeds one is Related.
type DataProvider[T any] interface {
	Related
	// Data returns nil while there is no data to be had. An error keeps the
	// plugin's last good Diff if the plugin returns it.
	Data(in Input) (*T, error)
}

// FromRelation returns a provider that reads the application databag on the
// other side of an endpoint. It calls parse once that has all the keys in need,
// and watches each secret that the databag names.
func FromRelation[T any](endpoint string, need []string, parse func(*juju.Client, juju.Bag) (*T, error)) DataProvider[T] {
	return relationProvider[T]{endpoint, need, parse}
}

type relationProvider[T any] struct {
	endpoint string
	need     []string
	parse    func(*juju.Client, juju.Bag) (*T, error)
}

func (p relationProvider[T]) Handlers(client *juju.Client, configure relations.Callback) []relations.Handler {
	requirer := relations.NewRequirer(client, p.endpoint, relations.Request{Need: p.need}, configure)
	return []relations.Handler{watchingRequirer{requirer, client}}
}

func (p relationProvider[T]) Data(in Input) (*T, error) {
	bag, related, err := remoteBag(in.Juju, p.endpoint)
	if err != nil || !related {
		return nil, err
	}
	if at := slices.IndexFunc(p.need, func(key string) bool { return bag[key] == "" }); at >= 0 {
		return nil, juju.Waiting("waiting for %s from the %s relation", p.need[at], p.endpoint)
	}
	return p.parse(in.Juju, bag)
}

// FromRequest is FromRelation for a provider that is asked first, and whose data must
// not outlast it: while the answer is incomplete there is no data, and no error.
func FromRequest[T any](endpoint string, request func(*juju.Client) relations.Request, parse func(*juju.Client, juju.Bag) (*T, error)) DataProvider[T] {
	return requestProvider[T]{endpoint, request, parse}
}

type requestProvider[T any] struct {
	endpoint string
	request  func(*juju.Client) relations.Request
	parse    func(*juju.Client, juju.Bag) (*T, error)
}

func (p requestProvider[T]) Handlers(client *juju.Client, configure relations.Callback) []relations.Handler {
	return []relations.Handler{watchingRequirer{relations.NewRequirer(client, p.endpoint, p.request(client), configure), client}}
}

func (p requestProvider[T]) Data(in Input) (*T, error) {
	bag, _, err := remoteBag(in.Juju, p.endpoint)
	if err != nil || !answers(bag, p.request(in.Juju)) {
		return nil, err
	}
	return p.parse(in.Juju, bag)
}

func answers(bag juju.Bag, request relations.Request) bool {
	return len(bag) > 0 && !slices.ContainsFunc(request.Need, func(key string) bool { return bag[key] == "" })
}

// FromEach returns a provider of every complete answer on an endpoint, by the ID of its relation.
// Its Data has the sound answers even when it returns the juju.Status of a faulty one.
func FromEach[T any](endpoint string, request relations.Request, parse func(*juju.Client, juju.Bag) (*T, error)) DataProvider[map[int]T] {
	return eachProvider[T]{endpoint, request, parse}
}

type eachProvider[T any] struct {
	endpoint string
	request  relations.Request
	parse    func(*juju.Client, juju.Bag) (*T, error)
}

func (p eachProvider[T]) Handlers(client *juju.Client, configure relations.Callback) []relations.Handler {
	return []relations.Handler{relations.NewRequirer(client, p.endpoint, p.request, configure)}
}

func (p eachProvider[T]) Data(in Input) (*map[int]T, error) {
	all, err := in.Juju.Relations(p.endpoint)
	if err != nil {
		return nil, err
	}
	var faults []error
	found := map[int]T{}
	for _, relation := range all {
		bag, err := relations.RemoteBag(in.Juju, relation)
		if err == nil && answers(bag, p.request) {
			var data *T
			if data, err = p.parse(in.Juju, bag); data != nil {
				found[relation.ID] = *data
			}
		}
		if err != nil && !errors.As(err, new(juju.Status)) {
			return nil, err
		}
		faults = append(faults, err)
	}
	if len(found) == 0 {
		return nil, errors.Join(faults...)
	}
	return &found, errors.Join(faults...)
}

// remoteBag reads the oldest relation of an endpoint.
func remoteBag(client *juju.Client, endpoint string) (bag juju.Bag, related bool, err error) {
	all, err := client.Relations(endpoint)
	if err != nil || len(all) == 0 {
		return nil, false, err
	}
	bag, err = relations.RemoteBag(client, all[0])
	return bag, true, err
}

type watchingRequirer struct {
	*relations.Requirer
	client *juju.Client
}

var _ relations.SecretWatcher = watchingRequirer{}

func (w watchingRequirer) Watches(secret juju.SecretID) (bool, error) {
	bag, _, err := remoteBag(w.client, w.Endpoint())
	for _, value := range bag {
		if usersecret.IsURI(value) && secret.Is(juju.SecretID(value)) {
			return true, nil
		}
	}
	return false, err
}
