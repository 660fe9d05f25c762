package plugins

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/juju"
	"opensearch-charm/plugins/internal/fake"
)

// stub is a plugin that sets <name>.<option> for each option, or does as told.
type stub struct {
	info Info
	diff func(Input) (Diff, error)
}

func (s stub) Info() Info { return s.info }

func (s stub) Diff(_ context.Context, in Input) (Diff, error) {
	if s.diff != nil {
		return s.diff(in)
	}
	diff := Diff{Settings: map[string]*Value{}}
	for _, o := range s.info.Options {
		diff.Settings[s.info.Name+"."+o.Name] = in.Option(o.Name)
	}
	return diff, nil
}

var vector = stub{info: Info{
	Name: "vector", Aliases: []string{"vec"}, Needs: "os-vector", Versions: ">=2.19", OnByDefault: true, Switch: "plugin_vector",
	Options: []Option{
		{Name: "threads", Type: IntOption, Constraints: map[string]Value{"range": *Text("1..32")}},
		{Name: "fast", Type: BoolOption, Default: Text("no")},
		{Name: "hosts", Type: ListOption, Constraints: map[string]Value{"pattern": *Text("[a-z]+")}},
		{Name: "label", Type: StringOption},
		{Name: "ratio", Type: NumberOption},
		{Name: "login", Type: SecretOption},
		{Name: "old", Type: StringOption, Versions: "<3"},
	},
	Keys: []Declaration{
		{Key: "vector.threads", Kind: Dynamic},
		{Key: "vector.old", Kind: Static, Versions: "<3"},
		{Key: "vector.*.key", Kind: SecureReloadable},
	},
}}

var bystander = stub{info: Info{Name: "bystander", OnByDefault: true}}

func input(secrets map[string]map[string]string) Input {
	return Input{Juju: fake.Juju{Secrets: secrets}.Client(), Version: "3.5.0-SNAPSHOT", Installed: map[string]Installed{"os-vector": {}}}
}

func resolve(t *testing.T, cfg Config, all ...Plugin) Resolution {
	return load(all, nil).Resolve(t.Context(), input(nil), cfg)
}

func find(t *testing.T, r Resolution, name string) Source {
	at := slices.IndexFunc(r.Sources, func(s Source) bool { return s.Name == name })
	require.GreaterOrEqual(t, at, 0, "no source %q", name)
	return r.Sources[at]
}

func assertFails(t *testing.T, s Source, message string) {
	t.Helper()
	require.ErrorAs(t, s.Err, new(juju.Status))
	assert.ErrorContains(t, s.Err, message)
	assert.Equal(t, Failed, s.State)
	assert.Zero(t, s.Diff)
}

func TestAnEntryWinsOverTheSwitchAndTheDefault(t *testing.T) {
	off := map[string]bool{"plugin_vector": false}
	for _, c := range []struct {
		cfg  Config
		want State
	}{
		{Config{}, Enabled},
		{Config{Switches: off}, Disabled},
		{Config{Switches: off, Plugins: "vector: Yes"}, Enabled},
		{Config{Switches: off, Plugins: "vector: {}"}, Enabled},
		{Config{Switches: off, Plugins: "vec.threads: 2"}, Enabled},
		{Config{Switches: map[string]bool{"plugin_vector": true}, Plugins: `{"vector": "FALSE"}`}, Disabled},
		{Config{Plugins: "vector: {enabled: false, threads: 2}"}, Disabled},
	} {
		s := find(t, resolve(t, c.cfg, vector), "vector")
		assert.Equal(t, c.want, s.State, "%+v", c.cfg)
		assert.Equal(t, c.want == Enabled, s.Input.Enabled)
		assert.Equal(t, c.want == Enabled, len(s.Input.Options) > 0)
	}
}

func TestOptionsReachThePluginInOneSpelling(t *testing.T) {
	r := resolve(t, Config{Plugins: "vector: {threads: '08', hosts: 'a, b', label: True, ratio: 0.50, old: null}"}, vector)
	assert.Equal(t, map[string]Value{
		"threads": *Text("8"), "fast": *Text("false"), "hosts": *List("a", "b"), "label": *Text("True"), "ratio": *Text("0.50"),
	}, find(t, r, "vector").Input.Options)
}

func TestABadEntryFailsOnlyItsPlugin(t *testing.T) {
	for entry, want := range map[string]string{
		"vector:":                             `line 2: "vector": must be true, false or a map`,
		"vector: {enabled: 2}":                "must be true or false",
		"vector:\n  threads: 33":              `fix the plugins option: line 3: "vector.threads": must be a number in the range 1..32`,
		"vector.threads: 1.5":                 "must be a whole number",
		"vector.threads: [1]":                 "not a list",
		"vector.threads: {}":                  "not a map",
		"vector.ratio: NaN":                   "must be a number",
		"vector.fast: maybe":                  "must be true or false",
		"vector.hosts: [a, b2]":               "item 2 must match the pattern [a-z]+",
		"vector.label: ${x}":                  "would expand",
		"vector.login: hunter2":               "URI that juju add-secret prints",
		"vector.old: x":                       "needs OpenSearch <3",
		"vector.thread: 1":                    "unknown option: use one of enabled, threads, fast",
		"vector: true\nvec: true":             `this is the plugin "vector" of line 2`,
		"vector: true\nvector.enabled: false": "both on and off",
	} {
		r := resolve(t, Config{Plugins: "bystander: true\n" + entry}, vector, bystander)
		assertFails(t, find(t, r, "vector"), want)
		assert.NotContains(t, find(t, r, "vector").Err.Error(), "hunter2")
		assert.Equal(t, Enabled, find(t, r, "bystander").State)
	}
}

func TestUnreadablePluginsFailWhatTheyCouldHaveChanged(t *testing.T) {
	absent := stub{info: Info{Name: "absent", Needs: "nothing"}}
	r := resolve(t, Config{Plugins: "vector: [", Settings: "a: 1"}, vector, absent)
	assertFails(t, find(t, r, "vector"), "fix the plugins option: line 1")
	assert.Equal(t, Unavailable, find(t, r, "absent").State)
	assert.Equal(t, Enabled, find(t, r, SettingsSource).State)
	assert.True(t, r.Incomplete)
}

func TestAMistakeThatHidesAPluginsInputMakesItUnsure(t *testing.T) {
	idle := stub{info: Info{Name: "idle"}}
	for _, c := range []struct {
		option, name string
		unsure       bool
	}{
		{"{vector: false", "vector", true},
		{"{vec: false", "vector", true},
		{"vector.threads: 0", "vector", true},
		{"{idel: true", "idle", true},
		{"{idle: true", "vector", false},
		{"idle: maybe", "vector", false},
	} {
		s := find(t, resolve(t, Config{Plugins: c.option}, vector, idle), c.name)
		assert.Equal(t, c.unsure, s.Unsure, "%+v", c)
		if !c.unsure {
			assert.Equal(t, map[string]Value{"fast": *Text("false")}, s.Input.Options)
		}
	}
	waiting := stub{Info{Name: "a", OnByDefault: true}, returning(Diff{}, juju.Waiting("waiting for data"))}
	assert.False(t, find(t, resolve(t, Config{}, waiting), "a").Unsure)
}

func TestAnUnknownPluginIsAProblem(t *testing.T) {
	r := resolve(t, Config{Plugins: "vectr: {a: 1, b: 2}"}, vector, bystander)
	assert.Equal(t, []juju.Status{juju.Blocked(`fix the plugins option: line 1: "vectr": unknown plugin: use one of bystander, vector`).UntilEvent()}, r.Problems)
	assert.True(t, r.Incomplete)
	assert.Equal(t, Enabled, find(t, r, "vector").State)
}

func TestWhatCannotRunIsAnErrorOnlyWhenAskedFor(t *testing.T) {
	for reason, info := range map[string]Info{
		"needs os-other, which the image lacks":      {Needs: "os-other"},
		"needs OpenSearch <3, not 3.5.0-SNAPSHOT":    {Versions: "<3"},
		`depends on "ghost", which is not known`:     {Dependencies: []string{"ghost"}},
		`depends on "idle", which is off`:            {Dependencies: []string{"idle"}},
		`depends on "old", which needs OpenSearch 1`: {Dependencies: []string{"old"}},
	} {
		info.Name, info.OnByDefault = "a", true
		all := []Plugin{stub{info: info}, stub{info: Info{Name: "idle"}}, stub{info: Info{Name: "old", Versions: "1"}}}
		s := find(t, resolve(t, Config{}, all...), "a")
		assert.Equal(t, Unavailable, s.State)
		assert.Contains(t, s.Reason, reason)
		assert.NoError(t, s.Err)
		assert.Zero(t, s.Diff)
		assert.NoError(t, find(t, resolve(t, Config{Plugins: "a: false"}, all...), "a").Err)
		assertFails(t, find(t, resolve(t, Config{Plugins: "a: true"}, all...), "a"), `line 1: plugin "a" `+reason)
	}
}

func dependent(name string, on ...string) Plugin {
	return stub{info: Info{Name: name, OnByDefault: true, Dependencies: on}}
}

func TestDependenciesComeFirstAndCirclesFail(t *testing.T) {
	r := resolve(t, Config{}, dependent("a", "z"), dependent("z"), dependent("c", "d"), dependent("d", "c"), dependent("e", "d"))
	var names []string
	for _, s := range r.Sources {
		names = append(names, s.Name)
	}
	assert.Equal(t, []string{"z", "a", "d", "c", "e", SettingsSource, SecureSettingsSource}, names)
	assert.Equal(t, Enabled, find(t, r, "a").State)
	assertFails(t, find(t, r, "c"), "circle (c, d)")
	assertFails(t, find(t, r, "d"), "circle (c, d)")
	assertFails(t, find(t, r, "e"), `waits for plugin "d"`)
}

func returning(diff Diff, err error) func(Input) (Diff, error) {
	return func(Input) (Diff, error) { return diff, err }
}

func TestAFailingPluginHoldsUpOnlyItsDependents(t *testing.T) {
	for want, diff := range map[string]func(Input) (Diff, error){
		`plugin "bad": no luck`:                        returning(Diff{Unload: []string{"x"}}, errors.New("no luck")),
		"waiting for data":                             returning(Diff{}, juju.Waiting("waiting for data")),
		"crashed with a panic of type str":             func(in Input) (Diff, error) { clear(in.Installed); panic("hunter2") },
		"crashed with runtime error":                   func(in Input) (Diff, error) { return vector.diff(in) },
		"a setting of an index":                        returning(Diff{Settings: map[string]*Value{"index.x": nil}}, nil),
		"OpenSearch owns keystore.seed":                returning(Diff{Secrets: map[string][]byte{"keystore.seed": nil}}, nil),
		`"path.data": remove it, since the charm owns`: returning(Diff{Settings: map[string]*Value{"path.data": Text("/")}}, nil),
	} {
		cfg := Config{Reserved: func(key string) bool { return key == "path.data" }}
		r := resolve(t, cfg, stub{Info{Name: "bad", OnByDefault: true}, diff}, dependent("child", "bad"), vector)
		assertFails(t, find(t, r, "bad"), want)
		assert.NotContains(t, find(t, r, "bad").Err.Error(), "hunter2")
		assertFails(t, find(t, r, "child"), `waits for plugin "bad"`)
		assert.Equal(t, Enabled, find(t, r, "vector").State)
	}
}

func TestOnlyDifferentValuesConflict(t *testing.T) {
	r := resolve(t, Config{Plugins: "vector.threads: 2", Settings: "a: 1\nvector: {threads: 3}"}, vector, bystander)
	for _, name := range []string{"vector", SettingsSource} {
		assertFails(t, find(t, r, name), `plugin "vector" and the settings option (line 2) set "vector.threads" differently`)
	}
	assert.Equal(t, Enabled, find(t, r, "bystander").State)

	for _, entry := range []string{"vector.threads: 3", "vector: false", ""} {
		r := resolve(t, Config{Plugins: entry, Settings: "vector.threads: '3'"}, vector)
		assert.NoError(t, find(t, r, "vector").Err)
		assert.Equal(t, map[string]*Value{"vector.threads": Text("3")}, find(t, r, SettingsSource).Diff.Settings)
	}
}

func TestSettingsRefusesKeysByName(t *testing.T) {
	for line, want := range map[string]string{
		"path: {data: /x}": `fix the settings option: line 2: "path.data": remove it, since the charm owns this key`,
		"vector.a.key: x":  `line 2: "vector.a.key": this is a keystore entry: move it to secure_settings`,
		"\tb: 1":           "fix the settings option: line 2: a tab",
	} {
		r := resolve(t, Config{Settings: "a: 1\n" + line, Reserved: func(key string) bool { return key == "path.data" }}, vector)
		assertFails(t, find(t, r, SettingsSource), want)
		assert.Equal(t, Enabled, find(t, r, "vector").State)
	}
}

func TestSecureSettings(t *testing.T) {
	owner := stub{Info{Name: "owner"}, func(Input) (Diff, error) { return Diff{Secrets: map[string][]byte{"taken": []byte("x")}}, nil }}
	secure := func(secrets map[string]map[string]string) Source {
		cfg := Config{SecureSettings: "secret:abc", Reserved: func(key string) bool { return key == "ours" }}
		return find(t, load([]Plugin{vector, owner}, nil).Resolve(t.Context(), input(secrets), cfg), SecureSettingsSource)
	}
	holding := func(text string) Source {
		return secure(map[string]map[string]string{"secret:abc": {"settings": text}})
	}

	assert.Equal(t, map[string][]byte{"a.b": []byte("007"), "empty": {}, "taken": []byte("x")}, holding("a: {b: 007}\nempty: ''\ntaken: x").Diff.Secrets)

	notGranted := secure(map[string]map[string]string{"secret:abc": nil})
	assertFails(t, notGranted, "run juju grant-secret secret:abc search")
	assertFails(t, secure(nil), "run juju add-secret NAME settings#file=FILE")
	noKey := secure(map[string]map[string]string{"secret:abc": {"setting": "a: 1"}})
	assertFails(t, noKey, "run juju update-secret secret:abc settings#file=FILE")

	for text, want := range map[string]string{
		"a: *hunter2":             "line 1: an alias has no anchor",
		"a: b\nhunter2 x: y":      "line 2: the name of a keystore entry",
		"keystore.seed: hunter2":  "OpenSearch owns keystore.seed",
		"ours: hunter2":           `"ours": remove it, since the charm owns`,
		"vector.threads: hunter2": "move it to settings",
		"taken: hunter2":          `plugin "owner" and the secure_settings option (line 1) set "taken" differently`,
	} {
		s := holding(text)
		assertFails(t, s, want)
		assert.NotContains(t, s.Err.Error(), "hunter2")
	}
}

func TestDeclaredFollowsVersionsAndWildcards(t *testing.T) {
	m := load([]Plugin{vector}, nil)
	for query, want := range map[string]KeyKind{
		"2.19.1 vector.old": Static, "3.0.0 vector.old": "", "2.18.0 vector.threads": "",
		"3.5.0 vector.a.key": SecureReloadable, "3.5.0 vector.a.b.key": "",
	} {
		version, key, _ := strings.Cut(query, " ")
		d, ok := m.Declared(version, key)
		assert.Equal(t, want, d.Kind, query)
		assert.Equal(t, want != "", ok, query)
	}
}

func TestPluginsWaitForTheVersion(t *testing.T) {
	r := load([]Plugin{vector}, nil).Resolve(t.Context(), Input{}, Config{})
	assertFails(t, find(t, r, "vector"), "waiting to learn the version")
}

func TestANameIsRegisteredOnce(t *testing.T) {
	assert.PanicsWithValue(t, `plugins: constraint "range" is registered twice`, func() { RegisterConstraint("range", nil) })
}

func TestConstraints(t *testing.T) {
	for _, c := range []struct {
		kind      string
		argument  *Value
		good, bad []string
	}{
		{"range", Text("-1..0.5"), []string{"-1", "0.5", "1e-1"}, []string{"0.51", "-2", "", "NaN", "0x0"}},
		{"range", Text("1.."), []string{"1", "99999"}, []string{"0", "Inf"}},
		{"byte_size", Text("1kb..1gb"), []string{"1024b", "1G", "1024 MB"}, []string{"1023b", "1025mb", "2048", "1.5mb", "mb", "2048bb", "-1kb"}},
		{"byte_size", Text(".."), []string{"0"}, []string{"9000pb"}},
		{"pattern", Text("a|ab"), []string{"a", "ab"}, []string{"abc", "cab", "a\n"}},
		{"one_of", List("a", "b"), []string{"b"}, []string{"A", ""}},
	} {
		check, err := compileConstraint(c.kind, *c.argument)
		require.NoError(t, err)
		for _, value := range slices.Concat(c.good, c.bad) {
			assert.Equal(t, slices.Contains(c.good, value), check(value) == nil, "%s %s: %q", c.kind, c.argument, value)
		}
	}
}
