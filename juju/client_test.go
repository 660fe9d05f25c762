package juju_test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	jujuyaml "gopkg.in/yaml.v2"

	"opensearch-charm/internal/testbench/fake/world"
	"opensearch-charm/internal/testbench/model"
	"opensearch-charm/juju"
)

var charmDir = fstest.MapFS{
	"metadata.yaml": {Data: []byte(`{name: demo, summary: s, description: d, peers: {peers: p},
containers: {box: {resource: image}}, resources: {image: {type: oci-image}},
provides: {feed: {interface: i}}, requires: {source: {interface: i, optional: true}}}`)},
	"config.yaml":  {Data: []byte(`options: {text: {default: hello}}`)},
	"actions.yaml": {Data: []byte(`show: {params: {text: {type: string}}}`)},
}

var (
	peers = juju.Relation{Endpoint: "peers", ID: 0}
	feed  = juju.Relation{Endpoint: "feed", ID: 2}

	awkward = []string{
		"-", "--help", "null", "~", "<<", "1.10", "a=b==", " padded ", "one\r\ntwo\n", `"'\#: {}`,
		"żółć 😀", "\u0085\u2028\ufeff\uffff", "\x00\x1b\x7f\t", strings.Repeat("k", 200),
	}
)

// related gives two units of "a", which feeds one of "b".
func related(t *testing.T) *world.World {
	w := world.New(t)
	w.Add("a", charmDir, 2)
	w.Add("b", charmDir, 1)
	w.Relate("a:feed", "b")
	w.Idle()
	return w
}

// scripted returns a client whose every tool prints the same.
func scripted(event juju.Event, out juju.Output, err error) *juju.Client {
	return juju.NewClient(juju.Hook{Event: event}, world.Runner(func(string, []string, []byte) (juju.Output, error) { return out, err }))
}

func TestEachFactIsReadOnce(t *testing.T) {
	calls := related(t).Do("a/0", func(c *juju.Client) {
		for range 2 {
			var config struct{ Text string }
			require.NoError(t, c.Config(&config))
			assert.Equal(t, "hello", config.Text)
			assert.True(t, world.Must(c.IsLeader()))
			assert.Equal(t, []juju.Relation{feed}, world.Must(c.Relations("feed")))
			assert.Equal(t, []juju.Unit{"b/0"}, world.Must(c.RemoteUnits(feed)))
			assert.Equal(t, "b", world.Must(c.RemoteApp(feed)))
			assert.Equal(t, []juju.Unit{"a/0", "a/1"}, world.Must(c.Plan()).Staying)
			assert.Empty(t, world.Must(c.State()))
			_, err := c.OwnSecret("none")
			assert.ErrorIs(t, err, juju.ErrNotFound)
			bag := world.Must(c.AppBag(feed, "b"))
			assert.Empty(t, bag)
			bag["the caller's"] = "own copy"
		}
	})
	assert.Len(t, calls, 9)
}

func TestAWriteShowsAtOnceAndIsNotRepeated(t *testing.T) {
	w := related(t)
	w.Do("a/0", func(c *juju.Client) { world.Must(c.AddSecret(juju.AppOwned, "login", juju.Bag{"key": "zero"})) })
	for i, value := range []string{"one", "two", ""} {
		write := func(c *juju.Client) {
			require.NoError(t, c.UpdateUnitBag(feed, juju.Bag{"key": value}))
			require.NoError(t, c.UpdateAppBag(feed, juju.Bag{"key": value}))
			require.NoError(t, c.SetState("key", value))
			require.NoError(t, c.SetPorts(80, 8000+i))
			world.Must(c.OwnSecret("login"))
			require.NoError(t, c.SetSecret(world.Must(c.OwnSecretID("login")), juju.Bag{"key": value + "!"}))
			assert.Equal(t, value, world.Must(c.UnitBag(feed, "a/0"))["key"])
			assert.Equal(t, value, world.Must(c.AppBag(feed, "a"))["key"])
			assert.Equal(t, value, world.Must(c.State())["key"])
			assert.Equal(t, value+"!", world.Must(c.OwnSecret("login"))["key"])
		}
		w.Do("a/0", write)
		assert.ElementsMatch(t, []string{"80/tcp", fmt.Sprintf("%d/tcp", 8000+i)}, w.Unit("a/0").Ports)
		for _, call := range w.Do("a/0", write) {
			assert.Regexp(t, `-get$|^opened-ports$`, call[0])
		}
	}
	assert.Empty(t, w.UnitState("a/0"))
	assert.Empty(t, w.Bag(feed.ID, "a"))
}

func TestAWriteKeepsOtherFacts(t *testing.T) {
	calls := related(t).Do("a/0", func(c *juju.Client) {
		world.Must(c.UnitBag(peers, "a/1"))
		require.NoError(t, c.UpdateUnitBag(peers, juju.Bag{"key": "value"}))
		world.Must(c.UnitBag(peers, "a/1"))
	})
	assert.Len(t, calls, 3)
}

func TestPlanIsLiveOnlyWhenForgotten(t *testing.T) {
	w := related(t)
	w.Do("a/0", func(c *juju.Client) {
		world.Must(c.Plan())
		require.NoError(t, w.Scale("a", 1))
		assert.Empty(t, world.Must(c.Plan()).Leaving)
		c.ForgetPlan()
		assert.Equal(t, []juju.Unit{"a/0"}, world.Must(c.Plan()).Staying)
		assert.Equal(t, []juju.Unit{"a/1"}, world.Must(c.Plan()).Leaving)
	})
}

func TestListsAreInOrderOfNumber(t *testing.T) {
	broken := juju.Event{Kind: juju.RelationBroken, Relation: juju.Relation{Endpoint: "db", ID: 3}}
	c := scripted(broken, juju.Output{Stdout: []byte(`["db:10","db:3","db:9"]`)}, nil)
	assert.Equal(t, "[db:9 db:10]", fmt.Sprint(world.Must(c.Relations("db"))), "the broken one is left out")
	c = scripted(juju.Event{}, juju.Output{Stdout: []byte(`["a/10","a/9"]`)}, nil)
	assert.Equal(t, []juju.Unit{"a/9", "a/10"}, world.Must(c.RemoteUnits(peers)))
}

func TestAwkwardTextSurvives(t *testing.T) {
	w := related(t)
	texts, content := juju.Bag{}, juju.Bag{}
	for i, text := range awkward {
		texts[text], content[fmt.Sprint("key", i)] = text, text
	}
	task := world.Must(w.RunAction("a/0", "show", map[string]any{"text": "--😀\n"}))
	require.NoError(t, w.Settle(func(hook *model.Hook) int {
		c := w.Client(hook)
		var params struct{ Text string }
		require.NoError(t, c.ActionParams(&params))
		c.Progressf("%s", params.Text)
		require.NoError(t, errors.Join(c.SetResults(content), c.FailAction(params.Text), c.SetVersion("-1")))
		return 0
	}))
	done := world.Must(w.Task(task))
	assert.Equal(t, "--😀\n", done.Message)
	assert.Equal(t, "--😀\n", done.Log[0].Message)
	for key, text := range content {
		assert.Equal(t, text, done.Results[key])
	}

	w.Do("a/0", func(c *juju.Client) {
		require.NoError(t, c.UpdateAppBag(peers, texts))
		world.Must(c.AddSecret(juju.AppOwned, "--label", content))
		for text := range texts {
			require.NoError(t, c.SetState(text, text))
		}
	})
	w.Do("a/0", func(c *juju.Client) {
		assert.Equal(t, texts, world.Must(c.AppBag(peers, "a")))
		assert.EqualValues(t, texts, world.Must(c.State()))
		assert.EqualValues(t, content, world.Must(c.OwnSecret("--label")))
		for text := range texts {
			require.NoError(t, c.SetState(text, ""))
		}
	})
	assert.Empty(t, w.UnitState("a/0"))
}

// Juju reads standard input with another YAML library than the model does.
func FuzzBagInput(f *testing.F) {
	for _, text := range append(awkward, strings.Repeat("long", 2000), "\xff") {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got := map[string]string{}
		c := juju.NewClient(juju.Hook{}, world.Runner(func(_ string, _ []string, stdin []byte) (juju.Output, error) {
			return juju.Output{Stdout: []byte("null")}, jujuyaml.Unmarshal(stdin, got)
		}))
		sent := juju.Bag{text: text + " ", text + "2": "x" + text}
		if err := c.UpdateUnitBag(peers, sent); utf8.ValidString(text) {
			require.NoError(t, err)
			assert.EqualValues(t, sent, got)
		} else {
			assert.ErrorContains(t, err, "not UTF-8")
		}
	})
}

func TestStatusIsOneShortLine(t *testing.T) {
	w := related(t)
	for text, want := range map[string]string{
		"--help":                 "--help",
		"one\n\ttwo\x00\x1b 😀":   "one two 😀",
		strings.Repeat("ż", 300): strings.Repeat("ż", 248) + "...",
	} {
		w.Do("a/0", func(c *juju.Client) { require.NoError(t, c.SetStatus(juju.Blocked("%s", text))) })
		assert.Equal(t, want, w.Unit("a/0").Workload.Message)
	}
}

func TestSecretValuesTravelInPrivateFiles(t *testing.T) {
	var file string
	c := juju.NewClient(juju.Hook{}, world.Runner(func(_ string, args []string, _ []byte) (juju.Output, error) {
		assert.NotContains(t, fmt.Sprint(args), "hunter2")
		file = strings.TrimPrefix(args[len(args)-1], "key#file=")
		assert.EqualValues(t, 0o600, world.Must(os.Stat(file)).Mode())
		return juju.Output{Code: 1}, nil
	}))
	_, err := c.AddSecret(juju.UnitOwned, "login", juju.Bag{"key": "hunter2"})
	require.Error(t, err)
	require.NotEmpty(t, file)
	assert.NoFileExists(t, file)
	_, err = c.AddSecret(juju.UnitOwned, "login", juju.Bag{"key": "\xff"})
	assert.ErrorContains(t, err, "not UTF-8")
}

func TestASecretFromGrantToRemoval(t *testing.T) {
	w := related(t)
	var id juju.SecretID
	w.Do("a/0", func(c *juju.Client) {
		_, err := c.OwnSecretID("login")
		require.ErrorIs(t, err, juju.ErrNotFound)
		id = world.Must(c.AddSecret(juju.AppOwned, "login", juju.Bag{"key": "one"}))
		assert.True(t, id.Is(world.Must(c.OwnSecretID("login"))))
		require.NoError(t, c.GrantSecret(id, feed))
	})
	w.Do("b/0", func(c *juju.Client) { assert.Equal(t, "one", world.Must(c.Secret(id))["key"]) })
	calls := w.Do("a/0", func(c *juju.Client) {
		require.NoError(t, c.SetSecret(id, juju.Bag{"key": "two"}))
		world.Must(c.OwnSecret("login"))
		assert.ErrorContains(t, c.RemoveSecretRevision(id, 0), "revisions start at 1")
	})
	assert.NotContains(t, calls[len(calls)-1], "--label", "Juju would answer with the old content")
	w.Do("b/0", func(c *juju.Client) { assert.Equal(t, "two", world.Must(c.Secret(id))["key"]) })
	w.Do("a/0", func(c *juju.Client) { require.NoError(t, c.RemoveSecret(id)) })
	assert.Empty(t, w.Secrets())
}

func TestErrorsHaveCauses(t *testing.T) {
	w := related(t)
	ungranted := juju.SecretID(world.Must(w.AddSecret("mine", juju.Bag{"key": "value"})))
	errOf := func(_ any, err error) error { return err }
	w.Do("a/1", func(c *juju.Client) {
		for name, test := range map[string]struct{ err, cause error }{
			"unknown relation":    {errOf(c.RemoteUnits(juju.Relation{Endpoint: "feed", ID: 9})), juju.ErrNotFound},
			"follower reads":      {errOf(c.AppBag(feed, "a")), juju.ErrPermissionDenied},
			"follower writes":     {c.UpdateAppBag(peers, juju.Bag{"key": "value"}), juju.ErrNotLeader},
			"follower adds":       {errOf(c.AddSecret(juju.AppOwned, "login", juju.Bag{"key": "value"})), juju.ErrNotLeader},
			"ungranted secret":    {errOf(c.Secret(ungranted)), juju.ErrPermissionDenied},
			"missing secret":      {errOf(c.Secret("secret:9m4e2mr0ui3e8a215n4g")), juju.ErrNotFound},
			"malformed URI":       {errOf(c.Secret("nonsense")), juju.ErrNotFound},
			"flag for a URI":      {errOf(c.Secret("--help")), juju.ErrNotFound},
			"no URI":              {errOf(c.Secret("")), juju.ErrNotFound},
			"action tool in hook": {c.FailAction("no"), nil},
			"missing tool":        {errOf(scripted(juju.Event{}, juju.Output{}, errors.New("file not found")).IsLeader()), nil},
		} {
			require.Error(t, test.err, name)
			causes := []error{juju.ErrNotFound, juju.ErrPermissionDenied, juju.ErrNotLeader}
			assert.Equal(t, slices.Index(causes, test.cause), slices.IndexFunc(causes, func(cause error) bool { return errors.Is(test.err, cause) }), name)
		}
		assert.Equal(t, &juju.ToolError{Tool: "action-fail", Code: 1, Message: "not running an action"}, c.FailAction("no"))
	})
}
