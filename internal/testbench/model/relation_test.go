package model_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"opensearch-charm/internal/testbench/model"
)

func TestWhoHearsOfABagChange(t *testing.T) {
	for line, want := range map[string]hooks{
		"relation-set -r 0 k=v":       {"a/1": {"peers-relation-changed a/0"}},
		"relation-set -r 0 --app k=v": {"a/0": {"peers-relation-changed"}, "a/1": {"peers-relation-changed"}},
		"relation-set -r 2 k=v":       {"b/0": {"source-relation-changed a/0"}},
		"relation-set -r 2 --app k=v": {"b/0": {"source-relation-changed"}},
	} {
		w := related(t, 2)
		w.exec("a/0", line)
		assert.Equal(t, want, w.settle(), line)
		w.exec("a/0", line)
		assert.Empty(t, w.settle(), "%s, again", line)
	}
}

func TestAUnitsBagIsStaleUntilItsChangedHook(t *testing.T) {
	w := started(t, 2)
	const get = "relation-get -r peers:0 k a/1"
	assert.Empty(t, w.exec("a/0", get))
	w.exec("a/1", "relation-set -r 0 k=new")
	assert.Empty(t, w.exec("a/0", get))
	assert.Equal(t, "new", w.tool(w.begin("a/0", "peers-relation-changed"), "relation-get k"))
}

func TestANewAgentReadsBagsAfresh(t *testing.T) {
	for name, restart := range map[string]func(*model.Model, string) error{
		"same pod": (*model.Model).RestartAgent, "new pod": (*model.Model).PodGone,
	} {
		w := started(t, 2)
		const get = "relation-get -r peers:0 k a/1"
		w.exec("a/0", get)
		w.exec("a/1", "relation-set -r 0 k=new")
		w.ok(restart(w.Model, "a/0"))
		assert.Equal(t, "new", w.exec("a/0", get), name)
	}
}

func TestAnApplicationsBagIsReadOnceAHook(t *testing.T) {
	w := started(t, 2)
	const get = "relation-get -r 0 --app k a"
	h := w.open("a/1")
	assert.Empty(t, w.tool(h, get))
	assert.Equal(t, "new", w.exec("a/0", "relation-set -r 0 --app k=new", get), "own writes show at once")
	assert.Empty(t, w.tool(h, get))
	w.ok(h.Finish(0))
	assert.Equal(t, "new", w.exec("a/1", get))
}

func TestAChangeDuringItsHookBringsAnother(t *testing.T) {
	w := started(t, 2)
	w.exec("a/1", "relation-set -r 0 k=1")
	h := w.begin("a/0", "peers-relation-changed")
	w.exec("a/1", "relation-set -r 0 k=2")
	w.ok(h.Finish(0))
	assert.Equal(t, hooks{"a/0": {"peers-relation-changed a/1"}}, w.settle())
}

func TestBagPermissions(t *testing.T) {
	w := related(t, 2)
	h := w.open("a/1")
	w.refused(h, "relation-set -r 0 --app k=v", 1, "cannot write relation settings")
	w.refused(h, "relation-get -r 2 --app - a", 1, "permission denied")
	w.refused(h, "relation-get -r 2 - a/0", 1, "permission denied")
	w.refused(h, "relation-get -r 1 - b/0", 2, `invalid value "1" for option -r: relation not found`)
	assert.Equal(t, "{}", w.tool(h, "relation-get -r 2 --format=json --app - b"))
	assert.Contains(t, w.tool(h, "relation-get -r 2 - b/0"), "ingress-address: ")
}

func TestARelationAsItsHooksSeeIt(t *testing.T) {
	w := started(t, 1)
	w.deploy("b", 1)
	w.refused(w.begin("b/0", "install"), "relation-list -r 1", 2, "relation not found")
	w.ok(w.PodGone("b/0"))
	w.settle()
	id, err := w.Integrate("b:source", "a")
	w.ok(err)
	assert.Equal(t, []int{id}, w.RelationIDs("a", "feed"))
	w.ok(w.begin("b/0", "source-relation-created").Finish(0))

	step := func(name, members, ids string) {
		h := w.begin("a/0", "feed-relation-"+name)
		assert.Equal(t, members, w.tool(h, "relation-list"), name)
		assert.Equal(t, ids, w.tool(h, "relation-ids"), name)
		if name == "departed" {
			assert.Equal(t, "b/0", h.Env()["JUJU_DEPARTING_UNIT"])
			assert.NotEmpty(t, w.tool(h, "relation-get private-address"))
		}
		w.ok(h.Finish(0))
	}
	step("created", "", "feed:2")
	step("joined", "b/0", "feed:2")
	w.ok(w.RemoveRelation("a", "b"))
	step("changed", "b/0", "feed:2")
	step("departed", "", "feed:2")
	step("broken", "", "")

	_, err = w.Integrate("b:source", "a")
	assert.ErrorContains(t, err, "dying")
	w.settle()
	assert.Empty(t, w.RelationIDs("a", "feed"))
}

func TestIntegrateSaysWhatIsWrong(t *testing.T) {
	w := related(t, 1)
	w.deploy("c", 1)
	for want, names := range map[string][2]string{
		"ambiguous":         {"a", "c"},
		"already exists":    {"a:feed", "b"},
		"limit of 1":        {"c:feed", "b"},
		"no relations":      {"a:feed", "c:feed"},
		`no "food"`:         {"a:food", "c"},
		`"ghost" not found`: {"a", "ghost"},
	} {
		_, err := w.Integrate(names[0], names[1])
		assert.ErrorContains(t, err, want)
	}
	assert.ErrorContains(t, w.RemoveRelation("a", "c"), "not related")
}
