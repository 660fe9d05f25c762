package model

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"
)

type application struct {
	name    string
	id      string
	address string
	dying   bool
	trusted bool
	status  Status
	scale   int
	units   []*unit // by ordinal
	// storageIDs outlive units: one that returns gets its volumes back.
	storageIDs map[string]string
	// lastDead names the unit that died last, and lookups counts goal-states since.
	lastDead   string
	lastDeadAt time.Time
	lookups    int

	template  *template // for new pods
	previous  *template // for pods below the partition
	partition int
	onDelete  bool
	revision  int

	leader         *unit
	heir           *unit
	handoverAt     time.Time
	leaderSettings bag
}

// template is what a pod is made from. A change makes a new one.
type template struct {
	charm *Charm
	// config is shared by the templates of one charm. Juju keeps it for each
	// charm, so a pod that a refresh has yet to reach sees no later change.
	config    map[string]any
	resources map[string]string
	memory    int64
	refreshes int
}

func (app *application) charm() *Charm { return app.template.charm }

// DeployOptions are the choices made when deploying.
type DeployOptions struct {
	// Units is the number of units. Zero means one.
	Units  int
	Config map[string]string
	// Resources maps a resource's name to a path or image that means something
	// to the caller.
	Resources map[string]string
	Trust     bool
	// Memory limits each workload container, in bytes. Zero is no limit.
	Memory int64
	// AttachStorage holds IDs from [Model.NewStorage], for the one unit.
	AttachStorage []string
}

// Deploy adds an application, its peer relations and its units.
func (m *Model) Deploy(name string, charm *Charm, opts DeployOptions) error {
	defer m.change()()
	switch {
	case m.dying:
		return fmt.Errorf("cannot add application %q: the model is being destroyed", name)
	case !validName.MatchString(name):
		return fmt.Errorf("invalid application name %q: use lower-case words joined by hyphens, each with a letter", name)
	case m.apps[name] != nil:
		return fmt.Errorf("cannot add application %q: application already exists; choose another name, or use refresh", name)
	case opts.Units < 0:
		return fmt.Errorf("cannot deploy %d units: the number must be positive", opts.Units)
	}
	config, err := charm.parseSettings(opts.Config)
	if err != nil {
		return err
	}
	if err := charm.checkAttached(opts.Resources); err != nil {
		return err
	}
	if err := m.checkRoom(max(opts.Units, 1) + 1); err != nil {
		return err
	}
	t := &template{charm: charm, config: config, resources: copyOf(opts.Resources), memory: opts.Memory}
	app := &application{
		name: name, id: m.hex(8), address: m.newAddress(), trusted: opts.Trust,
		scale: max(opts.Units, 1), template: t, previous: t, storageIDs: map[string]string{},
	}
	if err := m.attachStorage(app, 0, app.scale, opts.AttachStorage); err != nil {
		return err
	}
	m.apps[name] = app
	m.addPeerRelations(app)
	return nil
}

func (c *Charm) checkAttached(resources map[string]string) error {
	for name := range inOrder(resources) {
		if _, ok := c.Resources[name]; !ok {
			return fmt.Errorf("unrecognized resource %q (the charm has: %s)", name, listOf(c.Resources))
		}
	}
	return nil
}

// Scale sets the number of units. The highest units leave first, all at once,
// and a further change waits until they have gone.
func (m *Model) Scale(appName string, units int) error {
	defer m.change()()
	app, err := m.liveApp(appName)
	if err != nil {
		return err
	}
	if units < 0 {
		return fmt.Errorf("cannot scale %q to %d units: the number must not be negative", appName, units)
	}
	if err := m.checkRoom(units - app.scale); err != nil {
		return err
	}
	app.scale = units
	return nil
}

func (m *Model) scale(app *application) {
	leaving := slices.ContainsFunc(app.units, func(u *unit) bool { return u.life != alive })
	if leaving && !app.dying {
		return
	}
	for len(app.units) < app.scale {
		m.addUnit(app)
	}
	for _, u := range app.units[app.scale:] {
		u.life = max(u.life, dying)
	}
	m.buryUnits(app)
}

// Trust gives or takes away the application's access to the cluster.
func (m *Model) Trust(appName string, trusted bool) error {
	defer m.change()()
	app, err := m.liveApp(appName)
	if err == nil {
		app.trusted = trusted
	}
	return err
}

// Refresh changes the charm (unless it is nil) and the named resources, and
// re-creates the pods from the highest down, each once the one before is ready.
func (m *Model) Refresh(appName string, charm *Charm, resources map[string]string) error {
	defer m.change()()
	app, err := m.liveApp(appName)
	if err != nil {
		return err
	}
	t := *app.template
	if charm != nil {
		if err := m.checkRefresh(app, charm); err != nil {
			return fmt.Errorf("cannot refresh %q: %w", appName, err)
		}
		t.charm, t.config = charm, copyOf(t.config)
		maps.DeleteFunc(t.config, func(name string, _ any) bool {
			return charm.options[name].Type != app.charm().options[name].Type
		})
	}
	if err := t.charm.checkAttached(resources); err != nil {
		return err
	}
	t.resources = copyOf(t.resources)
	maps.Copy(t.resources, resources)
	maps.DeleteFunc(t.resources, func(name, _ string) bool { _, ok := t.charm.Resources[name]; return !ok })
	if charm != nil {
		app.revision++
	}
	t.refreshes++
	app.template = &t
	m.addPeerRelations(app)
	return nil
}

func (m *Model) checkRefresh(app *application, charm *Charm) error {
	if charm.Name != app.charm().Name {
		return fmt.Errorf("it runs charm %q, not %q", app.charm().Name, charm.Name)
	}
	if !reflect.DeepEqual(copyOf(charm.Storage), copyOf(app.charm().Storage)) {
		return fmt.Errorf("charm %q changes the storage declarations, which Kubernetes does not allow", charm.Name)
	}
	for _, r := range m.relationsOf(app) {
		used := r.side(app.name)
		if !slices.ContainsFunc(charm.endpoints(app.name), func(e endpoint) bool {
			return e.name == used.name && e.role == used.role && e.Interface == used.Interface
		}) {
			return fmt.Errorf("the new charm would break relation %q", r.key())
		}
	}
	return nil
}

// Charm returns the charm that an application's new pods run. The caller must
// not change it.
func (m *Model) Charm(appName string) (*Charm, error) {
	defer m.read()()
	app, err := m.app(appName)
	if err != nil {
		return nil, err
	}
	return app.charm(), nil
}

func (m *Model) app(name string) (*application, error) {
	app := m.apps[name]
	if app == nil {
		return nil, fmt.Errorf("application %q not found (the model has: %s)", name, listOf(m.apps))
	}
	return app, nil
}

func (m *Model) liveApp(name string) (*application, error) {
	app, err := m.app(name)
	if err == nil && app.dying {
		return nil, fmt.Errorf("application %q is being removed", name)
	}
	return app, err
}
