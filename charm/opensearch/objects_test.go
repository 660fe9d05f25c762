package opensearch

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/peer"
	"opensearch-charm/internal/testbench/fake/search"
	"opensearch-charm/internal/testbench/model"
	"opensearch-charm/internal/testbench/sim"
)

const (
	pipelines      = "_ingest/pipeline"
	indexTemplates = "_index_template"
	objectsRecord  = cluster.RecordPrefix + "objects"
)

// everyKind lists each object before those that it needs.
const everyKind = `
ism_policies:
  expire: {policy: {description: d, default_state: hot, states: [{name: hot}]}}
role_mappings:
  reader: {backend_roles: [staff]}
users:
  grafana: {opendistro_security_roles: [reader]}
roles:
  reader: {cluster_permissions: [look], tenant_permissions: [{tenant_patterns: [team]}]}
tenants:
  team:
action_groups:
  look: {allowed_actions: [cluster_monitor]}
index_templates:
  logs: {index_patterns: [logs-*], composed_of: [base]}
component_templates:
  base: {template: {settings: {index.default_pipeline: tidy}}}
search_pipelines:
  rank: {}
ingest_pipelines:
  tidy: {processors: [{script: {id: trim}}]}
stored_scripts:
  trim: {script: {lang: painless, source: ctx.a = 1}}
`

var ismImage = sim.Image{Version: "3.5.0", Plugins: []string{search.KNN, search.Security, search.ISM}}

// withISM deploys an image that has the index management plugin.
func withISM(t *testing.T, units int, options ...string) rig {
	t.Helper()
	r := newRig(t)
	r.Images["ism"] = ismImage
	r.Deploy("ism", model.DeployOptions{Units: units})
	r.configure(options...)
	r.requireActive()
	r.Effects = nil
	return r
}

// written lists the names of the objects that were written or deleted, in order.
func (r rig) written(method string) (names []string) {
	for _, effect := range r.effects(" api " + method + " ") {
		if path := strings.Fields(effect)[3]; path != "/_cluster/settings" {
			names = append(names, path[strings.LastIndex(path, "/")+1:])
		}
	}
	return names
}

// findings returns all that the leader has to say, of which its status shows one.
func (r rig) findings() string {
	return fmt.Sprint(r.action(r.Leader(), "status-detail", nil))
}

func (r rig) passwordOf(u *sim.Unit, user string) string {
	r.t.Helper()
	password := fmt.Sprint(r.action(u, "get-password", map[string]any{"username": user})["password"])
	r.Canary(password)
	return password
}

func (r rig) assertFails(u *sim.Unit, action string, params map[string]any, pattern string) {
	r.t.Helper()
	task := r.Action(u, action, params)
	assert.Equal(r.t, model.TaskFailed, task.Status)
	assert.Regexp(r.t, pattern, task.Message)
}

func TestObjectsComeAndGoInOrder(t *testing.T) {
	t.Parallel()
	r := withISM(t, 2)
	r.configure("objects", everyKind)
	r.requireActive()
	order := []string{"trim", "tidy", "rank", "base", "logs", "expire", "look", "team", "reader", "grafana", "reader"}
	assert.Equal(t, order, r.written("PUT"))

	r.Note("the same in another spelling writes nothing")
	r.Effects = nil
	r.configure("objects", "\ufeff# Ours\r\n"+strings.ReplaceAll(strings.ReplaceAll(everyKind, "\n", "\r\n"), "description: d, default_state: hot", `"default_state": 'hot', description: d`))
	assert.Empty(t, r.effects(" api "))

	r.Note("a policy is replaced by its version")
	r.configure("objects", strings.Replace(everyKind, "description: d", "description: e", 1))
	r.requireActive()
	assert.Contains(t, string(r.Cluster().Objects(search.Policies)["expire"]), `"description":"e"`)

	r.Effects = nil
	r.configure("objects", "")
	r.requireActive()
	slices.Reverse(order)
	assert.Equal(t, order, r.written("DELETE"))
	assert.NotContains(t, r.Cluster().Persistent, objectsRecord)
	r.assertStarts(1, 1)
}

func TestObjectsThatSomebodyChangedArePutRight(t *testing.T) {
	t.Parallel()
	r := withISM(t, 1, "objects", everyKind)
	c, password := r.Cluster(), r.passwordOf(r.Leader(), "grafana")
	role := c.Roles["reader"]
	c.Roles["reader"] = json.RawMessage(`{"cluster_permissions":["*"]}`)
	delete(c.Users, "grafana")
	delete(c.Objects(search.Policies), "expire")
	r.idleCalls()
	assert.Equal(t, []string{"expire", "reader", "grafana"}, r.written("PUT"))
	assert.JSONEq(t, string(role), string(c.Roles["reader"]))
	assert.True(t, c.Login("grafana", password))
}

const kinds = 11

func thousandObjects() string {
	var many strings.Builder
	for i := range 1000 - (kinds - 1) {
		fmt.Fprintf(&many, "  rank-%d: {}\n", i)
	}
	return strings.Replace(everyKind, "  rank: {}\n", many.String(), 1)
}

// BenchmarkObjects reports the calls that 1,000 objects add to an idle hook. "make bench" reads its metrics.
func BenchmarkObjects(b *testing.B) {
	for b.Loop() {
		r := rig{Rig: sim.New(b, buildIn, charmFiles(), 0)}
		b.Cleanup(r.Close)
		r.Images["ism"] = ismImage
		r.Deploy("ism", model.DeployOptions{})
		r.Settle()
		before := len(r.idleCalls()["api"])
		r.Config("objects", thousandObjects())
		r.Settle()
		require.Equal(b, []string{"active"}, r.Statuses())
		b.ReportMetric(float64(len(r.idleCalls()["api"])-before), "calls/idle")
		b.ReportMetric(kinds, "kinds")
	}
}

func TestIdleHookMakesOneCallAKind(t *testing.T) {
	t.Parallel()
	r := withISM(t, 1)
	before := r.idleCalls()
	r.configure("objects", thousandObjects(), "files", "a.txt: a")
	r.requireActive()
	gets := r.SecretGets
	after := r.idleCalls()
	assert.Len(t, after["api"], len(before["api"])+kinds)
	assert.ElementsMatch(t, before["juju"], after["juju"])
	assert.Equal(t, gets, r.SecretGets)
}

func TestObjectsOfOthersAreLeftAlone(t *testing.T) {
	t.Parallel()
	r := deployed(t, "2.19", 1)
	c, theirs := r.Cluster(), json.RawMessage(`{"description":"theirs"}`)
	c.Objects(pipelines)["taken"], c.Objects(pipelines)["other"] = theirs, theirs
	c.Roles["readall"] = json.RawMessage(`{"static":true}`)
	c.RoleMappings["all_access"] = json.RawMessage(`{"backend_roles":["admin"],"users":["alice"]}`)
	r.configure("objects", "ingest_pipelines: {taken: {description: ours}}\nroles: {readall: {adopt: true}}\nrole_mappings: {all_access: {users: [bob, alice]}}")
	r.assertStatus(`^blocked: \(objects\) somebody else made "ingest_pipelines/taken": add adopt: true`)
	assert.Contains(t, r.findings(), `"roles/readall" is built into OpenSearch`)
	assert.JSONEq(t, `{"backend_roles":["admin"],"hosts":[],"users":["alice","bob"]}`, string(c.RoleMappings["all_access"]))

	r.configure("objects", "")
	r.requireActive()
	assert.JSONEq(t, string(theirs), string(c.Objects(pipelines)["taken"]))
	assert.JSONEq(t, `{"backend_roles":["admin"],"hosts":[],"users":["alice"]}`, string(c.RoleMappings["all_access"]))

	r.configure("objects", "ingest_pipelines: {taken: {description: ours, adopt: true}}")
	r.requireActive()
	assert.JSONEq(t, `{"description":"ours"}`, string(c.Objects(pipelines)["taken"]))
	r.configure("objects", "{}")
	assert.Equal(t, []string{"other"}, slices.Collect(maps.Keys(c.Objects(pipelines))))
}

func TestObjectsLockNobodyOut(t *testing.T) {
	t.Parallel()
	r := serving(t, 1)
	client := r.relateClient("app", "index", "logs")
	r.settle()
	r.Cluster().Users["chosen"] = search.User{Attributes: map[string]string{"juju_client_of": "another"}}
	r.Effects = nil
	r.configure("objects", fmt.Sprintf("users: {admin: {adopt: true}, chosen: {adopt: true}, %[1]s: {adopt: true}}\nroles: {%[1]s: {adopt: true}}", client.user()))
	assert.Empty(t, r.effects(" api "))
	assert.Equal(t, 4, strings.Count(r.findings(), "use another name"), r.findings())
	assert.True(t, client.works())
}

func TestBadObjectsAreAllNamedAndTheOthersApply(t *testing.T) {
	t.Parallel()
	r := withISM(t, 1, "objects", "ingest_pipelines: {a: {description: good}, b: {description: good}, c: {}}")
	all := r.Cluster().Objects(pipelines)
	r.configure("objects", `ingest_pipelines:
  a: {processors: [{no_such: {}}]}
  b: '{"description": "quoted"}'
  d: {}
index_templates:
  t: {index_patterns: [t], composed_of: [missing]}
ism_policies:
  p: {policy: {}}
users:
  eve: {password: in-the-open}
`)
	r.assertStatus(`^blocked: \(objects\) .*\+4 more`)
	for _, finding := range []string{
		`"ingest_pipelines/a": OpenSearch refuses it: No processor type exists with name [no_such]`, `line 3: "ingest_pipelines/b": give its body as a map`,
		"component templates [missing]", "at least one State", `"users/eve": remove its password`,
	} {
		assert.Contains(t, r.findings(), finding)
	}
	assert.NotContains(t, r.findings(), "in-the-open")
	assert.ElementsMatch(t, []string{"a", "b", "d"}, slices.Collect(maps.Keys(all)))
	assert.JSONEq(t, `{"description":"good"}`, string(all["a"]))

	for _, unreadable := range []string{"ingest_pipelines: {a: ", "ingest_pipeline: {a: {}}", "ingest_pipelines: [a]"} {
		r.configure("objects", unreadable)
		r.assertStatus(`^blocked: \(objects\) fix the option: line 1`)
		assert.Len(t, all, 3, unreadable)
	}
	r.configure("objects", "")
	r.requireActive()
	assert.Empty(t, all)
}

func TestDroppedObjectStaysWhileItIsUsed(t *testing.T) {
	t.Parallel()
	r := withISM(t, 1, "objects", everyKind)
	c := r.Cluster()
	c.Create(search.Index{Name: "books", Pipeline: "tidy", Policy: "expire"})
	c.Users["alice"] = search.User{Roles: []string{"reader"}}
	c.Objects(indexTemplates)["theirs"] = json.RawMessage(`{"composed_of":["base"]}`)
	r.configure("objects", "")
	for _, finding := range []string{
		`"ingest_pipelines/tidy" is still in use: put it back, or change indices/books`, `"stored_scripts/trim" is still in use`, "managed_indices/books",
		"users/alice", `"tenants/team" is still in use`, `"action_groups/look" is still in use`, "still in use by index templates [theirs]",
	} {
		assert.Contains(t, r.findings(), finding)
	}
	assert.Equal(t, []string{"reader", "grafana", "logs", "rank"}, r.written("DELETE"))

	r.Note("no event tells that they are free")
	c.Delete("books")
	delete(c.Users, "alice")
	delete(c.Objects(indexTemplates), "theirs")
	r.Until("all has gone", func() bool { return r.Leader().Status() == "active" })
	assert.NotContains(t, c.Persistent, objectsRecord)
}

func TestRenamedTemplateTakesThePlaceOfTheOld(t *testing.T) {
	t.Parallel()
	r := deployed(t, "3.5", 1, "objects", "index_templates: {old: {index_patterns: [a]}}")
	r.configure("objects", "index_templates: {new: {index_patterns: [a]}}")
	r.requireActive()
	assert.Equal(t, []string{"new"}, slices.Collect(maps.Keys(r.Cluster().Objects(indexTemplates))))
}

func TestPoliciesNeedTheirPlugin(t *testing.T) {
	t.Parallel()
	r := deployed(t, "3.5", 1)
	r.configure("objects", everyKind)
	r.assertStatus(`^blocked: \(objects\) drop the ism_policies, or use an image that has opensearch-index-management$`)
	assert.Len(t, r.written("PUT"), 10)
}

func TestDeclaredUsersPasswords(t *testing.T) {
	t.Parallel()
	r := deployed(t, "3.5", 2, "objects", "users: {grafana: }")
	c, grafana := r.Cluster(), map[string]any{"username": "grafana"}
	first := r.passwordOf(r.Unit(1), "grafana")
	assert.True(t, c.Login("grafana", first))
	r.assertFails(r.Unit(1), "get-password", map[string]any{"username": "nobody"}, `no user "nobody" is declared`)
	r.assertFails(r.Leader(), "set-password", map[string]any{"username": "nobody"}, `no user "nobody" is declared`)

	r.action(r.Leader(), "set-password", map[string]any{"username": "grafana", "password": "my-own-pässword"})
	r.settle()
	assert.Equal(t, "my-own-pässword", r.passwordOf(r.Unit(1), "grafana"))
	assert.True(t, c.Login("grafana", "my-own-pässword"))

	r.Note("a broken option, a new leader and a changed body keep it")
	r.configure("objects", "users: {")
	r.Elect(r.Unit(1))
	r.configure("objects", "users: {grafana: {attributes: {a: b}}}")
	assert.True(t, c.Login("grafana", "my-own-pässword"))

	r.Note("a secret gives it")
	uri, err := r.Model.AddSecret("login", map[string]string{"password": "from-a-file\n"})
	r.Must(err)
	r.configure("objects", "users: {grafana: {password_secret: "+uri+"}}")
	assert.Contains(t, r.Leader().Status(), "run juju grant-secret")
	assert.True(t, c.Login("grafana", "my-own-pässword"))
	r.Must(r.Model.GrantSecret(uri, sim.App))
	r.Until("the grant is seen", func() bool { return c.Users["grafana"].Attributes == nil })
	assert.Equal(t, "from-a-file", r.passwordOf(r.Leader(), "grafana"))
	assert.True(t, c.Login("grafana", "from-a-file"))
	r.assertFails(r.Leader(), "set-password", grafana, "juju update-secret")
	r.Must(r.Model.UpdateSecret("login", map[string]string{"password": "the-next-one"}))
	r.settle()
	assert.True(t, c.Login("grafana", "the-next-one"))

	r.Note("a user that comes back has a new one")
	r.configure("objects", "users: {grafana: }")
	second := r.passwordOf(r.Leader(), "grafana")
	r.configure("objects", "")
	r.assertFails(r.Leader(), "get-password", grafana, "no user")
	r.configure("objects", "users: {grafana: }")
	assert.NotContains(t, []string{first, second, "my-own-pässword"}, r.passwordOf(r.Leader(), "grafana"))
	r.requireActive()
}

func TestSetPasswordRefusesWhatWouldNotApply(t *testing.T) {
	t.Parallel()
	r := deployed(t, "3.5", 1, "objects", "users: {grafana: }")
	password, grafana := r.passwordOf(r.Leader(), "grafana"), map[string]any{"username": "grafana"}
	for _, bad := range []string{"users: {", "users: {grafana: {password: open}}", "users: {grafana: {opendistro_security_roles: 5}}"} {
		r.configure("objects", bad)
		r.assertFails(r.Leader(), "set-password", grafana, "first declare the user")
		assert.Equal(t, password, r.passwordOf(r.Leader(), "grafana"), bad)
	}
	r.configure("objects", "users: {grafana: }")
	assert.NotContains(t, r.action(r.Leader(), "set-password", grafana), "warnings")
	r.settle()

	r.Unit(0).KillProcess()
	results := r.action(r.Leader(), "set-password", grafana)
	assert.Contains(t, results["warnings"], "until the cluster answers")
	r.settle()
	assert.True(t, r.Cluster().Login("grafana", fmt.Sprint(results["password"])))
}

func TestPasswordsSurviveALeaderOfAnOlderRelease(t *testing.T) {
	t.Parallel()
	r := deployed(t, "3.5", 1, "objects", "users: {grafana: }", "files", "a.txt: a")
	password := r.passwordOf(r.Leader(), "grafana")
	r.rewriteShared(func(shared *peer.Shared) { shared.Files, shared.Secrets = nil, nil })
	r.Unit(0).LosePod()
	r.settle()
	assert.Equal(t, password, r.passwordOf(r.Leader(), "grafana"))
	assert.True(t, r.Cluster().Login("grafana", password))
	r.assertFile("a.txt", "a")
}

func TestNewDeploymentKeepsTheObjectsOnItsVolumes(t *testing.T) {
	t.Parallel()
	r := deployed(t, "3.5", 1, "objects", "{users: {grafana: }, roles: {reader: }}", "files", synonyms+": a, b")
	r.Cluster().Create(search.Index{Name: "books", Synonyms: synonyms})
	password := r.passwordOf(r.Leader(), "grafana")
	r.removeApplication()
	r.Deploy("3.5", model.DeployOptions{Config: map[string]string{"files": synonyms + ": a, b"}})
	r.settle()
	r.assertStatus("^active: .*keeping what the former main declared.*objects option")
	assert.True(t, r.Cluster().Login("grafana", password))
	assert.Contains(t, r.Cluster().Roles, "reader")
	r.assertLoaded("books", "a, b")

	r.configure("objects", "users: {grafana: }")
	r.requireActive()
	assert.NotContains(t, r.Cluster().Roles, "reader")
	assert.True(t, r.Cluster().Login("grafana", r.passwordOf(r.Leader(), "grafana")))
}

// killEach runs a change once for each of its calls that changes anything, with the hook killed before that call.
func killEach(t *testing.T, start func(*testing.T) rig, change, check func(rig)) {
	t.Helper()
	for at, reached := 1, true; reached; at++ {
		t.Run(fmt.Sprint("call ", at), func(t *testing.T) {
			r, calls := start(t), 0
			r.Inject = func(call sim.Call) sim.Fault {
				if call.Changes {
					if calls++; calls == at {
						return sim.Kill
					}
				}
				return sim.None
			}
			change(r)
			r.Settle()
			r.Inject, reached = nil, calls >= at
			r.settle()
			check(r)
		})
	}
}

func TestObjectsAndFilesSurviveAHookThatDiesAnywhere(t *testing.T) {
	t.Parallel()
	killEach(t, func(t *testing.T) rig {
		return deployed(t, "3.5", 1, "objects", "roles: {old: }", "files", "{old.txt: a, b.txt: a}")
	}, func(r rig) {
		r.Config("objects", "{roles: {new: }, users: {u: }}", "files", "{new.txt: a, b.txt: b}")
	}, func(r rig) {
		r.requireActive()
		assert.Equal(r.t, []string{"new"}, slices.Collect(maps.Keys(r.Cluster().Roles)))
		assert.True(r.t, r.Cluster().Login("u", r.passwordOf(r.Leader(), "u")))
		assert.Equal(r.t, []string{"", "a", "b"}, []string{r.Unit(0).File("old.txt"), r.Unit(0).File("new.txt"), r.Unit(0).File("b.txt")})
	})
}

func TestPlanShowsObjectsAndFiles(t *testing.T) {
	t.Parallel()
	r := deployed(t, "3.5", 2, "objects", "{roles: {same: , changed: , gone: }, users: {u: }}", "files", "{a.txt: a, b.txt: b, gone.txt: c}")
	r.Cluster().Create(search.Index{Name: "books", Synonyms: "a.txt"})
	r.settle()
	r.Effects = nil
	assert.Equal(t, "no changes", r.action(r.Unit(1), "plan", nil)["plan"])
	results := r.action(r.Unit(1), "plan", map[string]any{
		"objects": "{roles: {same: , changed: {description: d}}, users: {u: , new: }}", "files": "{a.txt: x, b.txt: b, new.txt: c}",
	})
	assert.Equal(t, strings.Fields(`SOURCE KEY FROM TO EFFECT
		files   files/a.txt    (exists) (changed) reopen
		files   files/gone.txt (exists) (deleted) live
		files   files/new.txt  (unset)  (created) live
		objects roles/changed  (exists) (changed) live
		objects users/new      (unset)  (created) live
		objects roles/gone     (exists) (deleted) live`), strings.Fields(fmt.Sprint(results["plan"])))
	assert.Equal(t, "no", results["restart"])
	r.assertFails(r.Leader(), "plan", map[string]any{"objects": "rolls: {}", "files": "{}"}, `(?s)"a.txt" is still in use.*indices/books.*"rolls": unknown kind`)
	assert.Empty(t, r.effects(" api "))
	assert.Empty(t, r.effects(" pebble "))
}

func TestFleetGetsObjectsAndFilesFromTheMain(t *testing.T) {
	f := newFleet(t).usual(1, "objects", "users: {grafana: }", "files", "synonyms.txt: a, b")
	f.assertFile("synonyms.txt", "a, b")
	password := f.passwordOf(f.LeaderOf("main"), "grafana")
	f.assertFails(f.LeaderOf("data"), "get-password", map[string]any{"username": "grafana"}, "use juju run main/leader")

	f.set("main", "files", "{synonyms.txt: 'a, c', more.txt: d}", "objects", "users: {grafana: }\n"+templateReading("more.txt"))
	f.requireActive()
	f.assertFile("synonyms.txt", "a, c")
	f.set("data", "files", "own.txt: a")
	f.assertLeader("data", "^blocked: .*files is for the whole cluster")
	f.set("data", "files", "")

	f.Note("a failover keeps them until it declares its own")
	f.remove("main")
	f.settle()
	f.assertLeader("failover", "^active: .*keeping what the former main declared.*files option.*objects option")
	f.UnitOf("data", 0).LosePod()
	f.settle()
	f.assertFile("more.txt", "d")
	assert.Equal(t, password, f.passwordOf(f.LeaderOf("failover"), "grafana"))
	f.assertFails(f.LeaderOf("failover"), "set-password", map[string]any{"username": "grafana"}, "first declare the user")
	f.set("failover", "objects", "users: {grafana: }", "files", "synonyms.txt: a, e")
	assert.NotContains(t, f.LeaderOf("failover").Status(), "declared")
	assert.True(t, f.Cluster().Login("grafana", password))
	require.Empty(t, f.Cluster().Objects(indexTemplates))
	f.assertFile("synonyms.txt", "a, e")
	f.assertFile("more.txt", "")
}
