package charm_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/charm"
	"opensearch-charm/containers"
	"opensearch-charm/internal/testbench/fake/pebble"
	"opensearch-charm/internal/testbench/fake/world"
	"opensearch-charm/internal/testbench/model"
	"opensearch-charm/juju"
	"opensearch-charm/relations"
)

var charmDir = fstest.MapFS{
	"metadata.yaml": {Data: []byte(`{name: demo, summary: s, description: d, peers: {peers: p},
containers: {web: {resource: image}}, resources: {image: {type: oci-image}}, storage: {data: {type: filesystem}},
provides: {feed: i}, requires: {main-db: i, cache: {interface: i, optional: true}}}`)},
	"config.yaml":  {Data: []byte(`options: {max-size: {type: int, default: 1000000}}`)},
	"actions.yaml": {Data: []byte("good: {}\nbad: {}\nforgotten: {}")},
	"templates/common/web.yaml.tmpl": {Data: []byte(
		`{{.options.max_size}} {{.main_db.host}}{{with index . "cache"}} {{.host}}{{end}}`,
	)},
}

// rig runs a web service as application "a". The test plays "db" by hand.
type rig struct {
	*world.World
	t       *testing.T
	pebbles map[string]*pebble.Pebble
	// adapt is the charm author's code.
	adapt func(*charm.Charm)
}

func newRig(t *testing.T, units int) *rig {
	r := &rig{World: world.New(t), t: t, pebbles: map[string]*pebble.Pebble{}, adapt: func(*charm.Charm) {}}
	r.Add("a", charmDir, units)
	r.Add("db", charmDir, 1)
	for _, unit := range r.Units("a") {
		r.pebbles[unit] = pebble.New()
	}
	return r
}

func activeRig(t *testing.T) *rig {
	r := newRig(t, 1)
	r.answer(r.relate("main-db"), "db.local")
	r.expect("a/0", "active", "")
	return r
}

func (r *rig) build(client *juju.Client) *charm.Charm {
	c := world.Must(charm.NewAPI(
		charm.Environment{Juju: client, Dir: charmDir, Pebble: func(string) (containers.Pebble, error) { return r.pebbles[string(client.Unit)], nil }},
		charm.APIService{Container: "web", Port: 8080, Service: containers.Service{Command: "serve"}, Files: []containers.ConfigFile{{Path: "/etc/web.yaml"}}},
	))
	r.adapt(c)
	return c
}

func (r *rig) dispatch(hook *model.Hook) {
	require.NoError(r.t, r.build(r.Client(hook)).Dispatch(r.t.Context()))
	require.NoError(r.t, hook.Finish(0))
}

// settle runs what is owed. It runs each of the charm's hooks a second time,
// which must read each fact once and change nothing.
func (r *rig) settle() {
	for busy := true; busy; {
		busy = false
		for _, unit := range append(r.Units("a"), "db/0") {
			hook, owed := r.Begin(unit)
			if !owed {
				continue
			}
			if busy = true; unit == "db/0" {
				require.NoError(r.t, hook.Finish(0))
				continue
			}
			r.dispatch(hook)
			if kind := hook.Event().Kind; kind == model.Action || kind == model.SecretRemove {
				continue
			}
			writes, changes := r.Writes(), len(r.pebbles[unit].Changes)
			again := world.Must(r.Repeat(unit))
			r.dispatch(again)
			assert.Equal(r.t, writes, r.Writes(), hook.Event().Name())
			assert.Empty(r.t, r.pebbles[unit].Changes[changes:], hook.Event().Name())
			calls := again.Calls()
			slices.SortFunc(calls, slices.Compare)
			assert.Equal(r.t, calls, slices.CompactFunc(slices.Clone(calls), slices.Equal))
		}
	}
}

func (r *rig) force(event model.Event) { r.dispatch(world.Must(r.Force("a/0", event))) }

func (r *rig) relate(endpoint string) int {
	id := r.Relate("a:"+endpoint, "db:feed")
	r.settle()
	return id
}

func (r *rig) answer(id int, host string) {
	r.Do("db/0", func(c *juju.Client) {
		require.NoError(r.t, c.UpdateAppBag(juju.Relation{Endpoint: "feed", ID: id}, juju.Bag{"host": host}))
	})
	r.settle()
}

func (r *rig) expect(unit, state, message string) {
	r.t.Helper()
	status := r.Unit(unit).Workload
	assert.Equal(r.t, state+": "+message, status.State+": "+status.Message)
}

func (r *rig) file() string { return string(world.Must(r.pebbles["a/0"].Files.Read("/etc/web.yaml"))) }

func TestMandatoryEndpointHoldsThePass(t *testing.T) {
	r := newRig(t, 1)
	r.settle()
	r.expect("a/0", "blocked", `(main-db) integrate a provider on the "main-db" endpoint`)
	id := r.relate("main-db")
	r.expect("a/0", "waiting", "(main-db) waiting for the provider's data")
	assert.Empty(t, r.pebbles["a/0"].Changes)

	r.answer(id, "x: y")
	r.expect("a/0", "active", "")
	assert.Equal(t, `1000000 "x: y"`, r.file())
	assert.Equal(t, []string{"8080/tcp"}, r.Unit("a/0").Ports)

	require.NoError(t, r.RemoveRelation("a:main-db", "db"))
	r.settle()
	r.expect("a/0", "blocked", `(main-db) integrate a provider on the "main-db" endpoint`)
	assert.Equal(t, containers.ServiceActive, r.pebbles["a/0"].State("web"), "the last good configuration keeps serving")
}

func TestOptionalEndpointWaitsButHoldsNothing(t *testing.T) {
	r := activeRig(t)
	require.NoError(t, r.SetConfig("a", map[string]string{"max-size": "5"}))
	id := r.relate("cache")
	require.NoError(t, r.SetConfig("a", map[string]string{"max-size": "6"}))
	r.settle()
	r.expect("a/0", "waiting", "(cache) waiting for the provider's data")
	assert.Equal(t, `6 "db.local"`, r.file())
	r.answer(id, "cache.local")
	assert.Equal(t, `6 "db.local" "cache.local"`, r.file())
	require.NoError(t, r.RemoveRelation("a:cache", "db"))
	r.settle()
	r.expect("a/0", "active", "")
	assert.Equal(t, `6 "db.local"`, r.file())
}

func TestFollowersWaitUntilTheLeaderRuns(t *testing.T) {
	r := newRig(t, 2)
	r.pebbles["a/0"].Down = true
	r.answer(r.relate("main-db"), "db.local")
	r.expect("a/0", "waiting", "(web) waiting for the container to start")
	r.expect("a/1", "waiting", "(leader) waiting for the leader to be ready")
	assert.Empty(t, r.pebbles["a/1"].Changes)

	r.pebbles["a/0"].Down = false
	require.NoError(t, r.PebbleReady("a/0", "web"))
	r.settle()
	r.expect("a/0", "active", "")
	r.expect("a/1", "active", "")
}

func TestAPIServiceFollowsItsCheck(t *testing.T) {
	r := activeRig(t)
	web := r.pebbles["a/0"]
	assert.Equal(t, containers.ReadyCheck("a-0", 8080), world.Must(web.Plan()).Checks["web-ready"])
	web.FailingChecks["web-ready"] = true
	require.NoError(t, r.CheckFailed("a/0", "web", "web-ready"))
	r.settle()
	r.expect("a/0", "waiting", "(web) waiting for port 8080 to open")
	clear(web.FailingChecks)
	r.force(model.Event{Kind: model.PebbleCheckFailed, Container: "web", Check: "web-ready"})
	r.expect("a/0", "active", "") // A replayed event is stale.

	_, err := charm.NewAPI(charm.Environment{Dir: charmDir, Pebble: func(string) (containers.Pebble, error) { return web, nil }}, charm.APIService{Container: "typo"})
	assert.ErrorContains(t, err, `cannot find container "typo"`)
}

func TestWorkloadFaultsDoNotFailTheHook(t *testing.T) {
	r := activeRig(t)
	r.pebbles["a/0"].Files.Full = true
	require.NoError(t, r.SetConfig("a", map[string]string{"max-size": "5"}))
	r.force(model.Event{Kind: model.ConfigChanged})
	assert.Regexp(t, `^\(web\) will try again: .*no space left`, r.Unit("a/0").Workload.Message)
	r.pebbles["a/0"].Files.Full = false
	r.settle()
	r.expect("a/0", "active", "")
	assert.Equal(t, `5 "db.local"`, r.file())
}

// owner is a relation or container handler that only says when it is called.
type owner struct {
	containers.Handler
	name   string
	called *[]string
	// readiness is the error of Ready.
	readiness error
}

func (o owner) Name() string                           { return o.name }
func (o owner) Endpoint() string                       { return o.name }
func (o owner) Ready() (bool, error)                   { return o.readiness == nil, o.readiness }
func (o owner) Context() (any, error)                  { return juju.Bag{"host": o.name}, nil }
func (o owner) Watches(id juju.SecretID) (bool, error) { return id.Is(juju.SecretID(o.name)), nil }
func (o owner) Handle(context.Context, juju.Event) error {
	*o.called = append(*o.called, o.name)
	return nil
}

var _ relations.SecretWatcher = owner{}

func TestEachEventReachesItsOwnerAlone(t *testing.T) {
	r := newRig(t, 1)
	for want, hooks := range map[string]string{
		"":        "stop remove collect-metrics web-pebble-change-updated",
		"pass":    "install start config-changed upgrade-charm update-status leader-elected leader-settings-changed data-storage-attached secret-changed secret-rotate secret-expired",
		"author":  "data-storage-detaching",
		"main-db": "main-db-relation-created main-db-relation-joined main-db-relation-changed main-db-relation-departed main-db-relation-broken",
		"feed":    "feed-relation-changed",
		"peers":   "peers-relation-departed",
		"cache":   "secret-changed secret-expired",
		"web":     "web-pebble-ready web-pebble-custom-notice web-pebble-check-failed web-pebble-check-recovered",
	} {
		for hook := range strings.FieldsSeq(hooks) {
			env := map[string]string{"JUJU_UNIT_NAME": "a/0", "JUJU_DISPATCH_PATH": "hooks/" + hook, "JUJU_RELATION_ID": want + ":1", "JUJU_SECRET_ID": "secret:" + want}
			c := r.build(juju.NewClient(world.Must(juju.ReadHook(func(name string) string { return env[name] })),
				world.Runner(func(tool string, _ []string, _ []byte) (juju.Output, error) {
					if hook != "secret-changed" || tool != "secret-get" {
						assert.Equal(t, "pass status-set", want+" "+tool, hook)
					}
					return juju.Output{}, nil
				})))
			var called []string
			say := func(name string) func(context.Context) error {
				return func(ctx context.Context) error { return owner{name: name, called: &called}.Handle(ctx, juju.Event{}) }
			}
			c.Steps = []charm.Step{{Run: say("pass")}}
			c.On(juju.StorageDetaching, say("author"))
			c.SetContainer(owner{name: "web", called: &called})
			for _, endpoint := range []string{"main-db", "cache", "feed", "peers"} {
				c.SetRelation(owner{name: endpoint, called: &called})
			}
			require.NoError(t, c.Dispatch(t.Context()))
			assert.Equal(t, want, strings.Join(called, " "), hook)
		}
	}
}

func TestDefaultHandlersCallBackIntoOnePass(t *testing.T) {
	r := activeRig(t)
	feed := r.Relate("a:feed", "db:cache")
	r.settle()
	for _, event := range []model.Event{
		{Kind: model.PebbleReady, Container: "web"},
		{Kind: model.RelationChanged, Endpoint: "feed", Relation: feed},
		{Kind: model.RelationChanged, Endpoint: "peers", Relation: r.RelationIDs("a", "peers")[0]},
		{Kind: model.RelationChanged, Endpoint: "main-db", Relation: r.RelationIDs("a", "main-db")[0]},
	} {
		passes := 0
		r.adapt = func(c *charm.Charm) {
			c.Steps = []charm.Step{{Run: func(context.Context) error { passes++; return nil }}}
		}
		r.force(event)
		assert.Equal(t, 1, passes, event.Name())
	}
}

func TestOldSecretRevisionsGoInAHookOfTheirOwn(t *testing.T) {
	r := activeRig(t)
	r.adapt = func(c *charm.Charm) {
		c.Steps = []charm.Step{{Run: func(context.Context) error {
			assert.NotEqual(t, juju.SecretRemove, c.Juju.Event.Kind, "Juju would hide the secret from this pass")
			return nil
		}}}
	}
	var id juju.SecretID
	r.Do("a/0", func(c *juju.Client) { id = world.Must(c.AddSecret(juju.AppOwned, "login", juju.Bag{"key": "one"})) })
	r.Do("a/0", func(c *juju.Client) { require.NoError(t, c.SetSecret(id, juju.Bag{"key": "two"})) })
	r.Do("a/0", func(c *juju.Client) { world.Must(c.Secret(id)) })
	r.settle()
	assert.Equal(t, []int{2}, world.Must(r.Secret("login")).Revisions)

	r.Do("a/0", func(c *juju.Client) { require.NoError(t, c.RemoveSecret(id)) })
	r.force(model.Event{Kind: model.SecretRemove, Secret: string(id), SecretRevision: 1})
}

func TestStatusPool(t *testing.T) {
	note, work, wait, block := juju.Active("note"), juju.Maintenance("work"), juju.Waiting("wait"), juju.Blocked("block")
	tool := &juju.ToolError{Tool: "config-get", Message: "no"}
	r := activeRig(t)
	for want, outcomes := range map[string][]error{
		"active: ":                          {nil, nil},
		"active: (1) note":                  {nil, note},
		"maintenance: (1) work":             {note, work},
		"waiting: (1) wait":                 {work, wait, work},
		"blocked: (1) block; +1 more":       {wait, block, juju.Blocked("later")},
		"blocked: (1) wait; +1 more":        {block, wait.Urgent()},
		"waiting: (2) wait":                 {juju.Waiting("routine"), nil, wait.Urgent()},
		"blocked: (0) block":                {fmt.Errorf("wrapped: %w", block)},
		"waiting: (0) will try again: boom": {errors.New("boom")},
		"waiting: (0) wait":                 {charm.Halt(wait), block},
		"blocked: (3) block":                {charm.Halt(nil), charm.Halt(wait), juju.Blocked("skipped"), block},
		"cannot run config-get: no":         {block, tool},
		"wait\ncannot run config-get: no":   {errors.Join(wait, tool)},
	} {
		r.Do("a/0", func(client *juju.Client) {
			c := r.build(client)
			c.Steps = nil
			for i, outcome := range outcomes {
				c.Steps = append(c.Steps, charm.Step{Name: fmt.Sprint(i), Run: func(context.Context) error { return outcome }, Always: i == 3})
			}
			if err := c.Configure(t.Context()); err != nil {
				assert.EqualError(t, err, want)
				return
			}
			status := r.Unit("a/0").Workload
			assert.Equal(t, want, status.State+": "+status.Message)
			c.Steps = nil
			require.NoError(t, c.Configure(t.Context()))
			r.expect("a/0", "active", "") // Nothing outlives a pass.
		})
	}
	r.Do("a/0", func(client *juju.Client) {
		c := r.build(client)
		for _, outcome := range []error{nil, wait, wait, nil, block} {
			c.Report("part", outcome)
		}
		assert.Equal(t, []charm.Component{{Label: "part", Status: wait}, {Label: "part", Status: block}}, c.Components())
	})
}

func TestContexts(t *testing.T) {
	r := activeRig(t)
	r.Do("a/0", func(client *juju.Client) {
		c := r.build(client)
		c.SetRelation(owner{name: "cache", readiness: juju.Blocked("wrong data")})
		assert.Equal(t, `1000000 "db.local"`, string(world.Must(c.Render("web.yaml"))))

		c.Templates.FS = fstest.MapFS{"common/x.tmpl": {Data: []byte("{{.mine.max_size}} {{.peers.leader_ready}} {{.extra}}")}}
		c.AddConfigContext("mine")
		c.AddContext("extra", func() (any, error) { return 0.5, nil })
		assert.Equal(t, "1000000 true 0.5", string(world.Must(c.Render("x"))))

		c.SetRelation(owner{name: "cache", readiness: &juju.ToolError{}})
		_, err := c.Render("x")
		assert.ErrorContains(t, err, `cannot read relation "cache"`, "no file is rendered without it")
	})
}

func TestActions(t *testing.T) {
	r := activeRig(t)
	r.adapt = func(c *charm.Charm) {
		c.Steps = []charm.Step{{Run: func(context.Context) error { return juju.Blocked("an action ran a pass") }}}
		c.OnAction("good", func(context.Context) (map[string]string, error) { return map[string]string{"a.b": "-c"}, nil })
		c.OnAction("bad", func(context.Context) (map[string]string, error) {
			return map[string]string{"done": "half"}, errors.New("-no")
		})
	}
	writes := r.Writes()
	for action, want := range map[string]string{
		"good":      "completed map[a:map[b:-c]] ",
		"bad":       "failed map[done:half] -no",
		"forgotten": `failed map[] this charm has no action "forgotten"`,
	} {
		for range 2 {
			id := world.Must(r.RunAction("a/0", action, nil))
			r.settle()
			task := world.Must(r.Task(id))
			assert.Equal(t, want, fmt.Sprintf("%s %v %s", task.Status, task.Results, task.Message))
		}
	}
	assert.Equal(t, writes, r.Writes())
	r.expect("a/0", "active", "")
}
