// Package charm is a base for Kubernetes sidecar charms. It routes each event
// to the handler that owns it, and every handler calls back into one configure
// pass, which brings the unit from what it finds to what is wanted.
package charm

import (
	"context"
	"fmt"
	"io/fs"
	"os"

	"opensearch-charm/containers"
	"opensearch-charm/juju"
	"opensearch-charm/relations"
	"opensearch-charm/templates"
)

// Environment is all that a charm touches outside itself.
type Environment struct {
	Juju *juju.Client
	// Dir is the charm's folder.
	Dir fs.FS
	// Pebble connects to one of the charm's containers.
	Pebble func(container string) (containers.Pebble, error)
}

// Charm is one run of a charm. New gives it default handlers and steps, and the
// charm's author replaces or adds to them before Dispatch.
type Charm struct {
	Juju     *juju.Client
	Metadata juju.Metadata
	// Templates is where config files come from: by default the folder
	// "templates" of the charm.
	Templates templates.Set
	// Ports are the TCP ports to open.
	Ports []int
	// Steps make up the configure pass.
	Steps []Step
	// Peers handles the charm's peer relation, and is nil if it has none.
	Peers *relations.Peers

	status     pool
	pebbles    map[string]*containers.Container
	containers map[string]containers.Handler
	relations  map[string]relations.Handler
	contexts   map[string]func() (any, error)
	hooks      map[juju.Kind]func(context.Context) error
	actions    map[string]Action
}

// New returns a charm with a handler for each endpoint and container in
// metadata.yaml, and with its options as the context "options".
func New(env Environment) (*Charm, error) {
	meta, err := juju.ReadMetadata(env.Dir)
	if err != nil {
		return nil, err
	}
	folder, err := fs.Sub(env.Dir, "templates")
	if err != nil {
		return nil, fmt.Errorf("cannot open the charm's templates: %w", err)
	}
	c := &Charm{
		Juju:       env.Juju,
		Metadata:   meta,
		Templates:  templates.Set{FS: folder},
		pebbles:    map[string]*containers.Container{},
		containers: map[string]containers.Handler{},
		relations:  map[string]relations.Handler{},
		contexts:   map[string]func() (any, error){},
		hooks:      map[juju.Kind]func(context.Context) error{},
		actions:    map[string]Action{},
	}
	c.Steps = c.defaultSteps()
	c.AddConfigContext("options")
	for _, endpoint := range sorted(meta.Peers) {
		peers := relations.NewPeers(c.Juju, endpoint, c.Configure)
		c.SetRelation(peers)
		if c.Peers == nil {
			c.Peers = peers
		}
	}
	for endpoint := range meta.Requires {
		c.SetRelation(relations.NewRequirer(c.Juju, endpoint, relations.Request{}, c.Configure))
	}
	for endpoint := range meta.Provides {
		c.SetRelation(relations.NewProvider(c.Juju, endpoint, func(ctx context.Context, _ relations.Requested) error {
			return c.Configure(ctx)
		}))
	}
	for name := range meta.Containers {
		pebble, err := env.Pebble(name)
		if err != nil {
			return nil, err
		}
		c.pebbles[name] = containers.NewContainer(pebble)
		c.SetContainer(containers.NewHandler(name, c.pebbles[name], containers.Spec{}, c.Configure))
	}
	return c, nil
}

// SetRelation replaces the handler of an endpoint.
func (c *Charm) SetRelation(handler relations.Handler) {
	c.relations[handler.Endpoint()] = handler
}

// SetContainer replaces the handler of a container.
func (c *Charm) SetContainer(handler containers.Handler) {
	c.containers[handler.Name()] = handler
}

// Container returns a container of metadata.yaml, or nil.
func (c *Charm) Container(name string) *containers.Container {
	return c.pebbles[name]
}

// Main runs the hook that Juju started this process for, and exits.
func Main(build func(Environment) (*Charm, error)) {
	if err := run(context.Background(), build); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func run(ctx context.Context, build func(Environment) (*Charm, error)) error {
	hook, err := juju.ReadHook(os.Getenv)
	if err != nil || hook.Event.Kind == juju.Unknown {
		return err
	}
	agent := juju.DialAgent(ctx, os.Getenv)
	defer agent.Close()
	c, err := build(Environment{
		Juju: juju.NewClient(hook, agent),
		Dir:  os.DirFS(hook.CharmDir),
		Pebble: func(container string) (containers.Pebble, error) {
			return containers.Dial("/charm/containers/" + container + "/pebble.socket")
		},
	})
	if err != nil {
		return err
	}
	return c.Dispatch(ctx)
}
