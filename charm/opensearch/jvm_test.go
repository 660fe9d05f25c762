package opensearch

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/testbench/fake/search"
	"opensearch-charm/internal/testbench/model"
)

const pauseGoal = "-XX:MaxGCPauseMillis=150"

// assertJVM checks that every node runs with one option, and without another.
func (r rig) assertJVM(with, without string) {
	r.t.Helper()
	for _, u := range r.Units() {
		require.NotNil(r.t, u.Node, u.Name)
		assert.Contains(r.t, u.Node.JVMOptions, with, u.Name)
		assert.NotContains(r.t, u.Node.JVMOptions, without, u.Name)
	}
}

func TestJVMOptionsAreAppliedByARoll(t *testing.T) {
	t.Parallel()
	r := deployed(t, "3.5", 3, "jvm_options", "-Xss2m")
	plan := r.action(r.Leader(), "plan", map[string]any{"jvm-options": pauseGoal})
	assert.Regexp(t, `jvm_options +-Xss2m +set +\(unset\) +restart`, plan["plan"])
	assert.Contains(t, r.Action(r.Leader(), "plan", map[string]any{"jvm-options": "-Xmx1g"}).Message, "use heap_size")

	r.configure("jvm_options", pauseGoal)
	r.requireActive()
	r.assertJVM(pauseGoal, "-Xss2m")

	r.configure("jvm_options", "-Xss2m\n-Xmx1g")
	r.assertStatus(`^blocked: .*jvm_options: line 2: use heap_size for the heap: "-Xmx1g"`)
	r.configure("jvm_options", "# The same.\r\n"+pauseGoal+"\r\n")
	r.requireActive()
	r.assertStarts(2, 2, 2)
}

func TestAJVMOptionThatStopsANodeIsNamedAndTheNodeGoesBack(t *testing.T) {
	t.Parallel()
	r := deployed(t, "3.5", 2, "jvm_options", pauseGoal)
	for _, c := range [][2]string{
		{"-XX:+NoSuchFlag", `with -XX:\+NoSuchFlag: Unrecognized VM option`},
		{"-Xss1k", `with -Xss1k: The Java thread stack size`},
		{"-XX:+PauseAtStartup", `with -XX:\+PauseAtStartup: it did not answer in five minutes`},
	} {
		option, status := c[0], c[1]
		r.Effects = nil
		r.Config("jvm_options", pauseGoal+"\n"+option)
		r.Run(7 * time.Minute)
		r.settle()
		r.assertStatus("^blocked: .*correct it: " + status)
		r.assertJVM(pauseGoal, option)
		for _, unit := range r.restarted() {
			assert.Equal(t, r.restarted()[0], unit, "only one node tries")
		}

		r.Effects = nil
		r.configure("jvm_options", pauseGoal)
		r.requireActive()
		assert.Empty(t, r.restarted())
	}
}

func TestAJVMOptionThatStopsAMembersNodeConcernsNoOtherApplication(t *testing.T) {
	f := newFleet(t).usual(1)
	f.set("data", "jvm_options", "-XX:+NoSuchFlag")
	f.assertLeader("data", `^blocked: .*correct it: with -XX:\+NoSuchFlag`)
	f.assertLeader("main", "^active")
	assert.Equal(t, 1, f.UnitOf("data", 0).Failures+f.UnitOf("data", 1).Failures)
	f.set("data", "jvm_options", "")
	f.requireActive()
}

func TestANewClusterStartsWithoutAJVMOptionThatStopsIt(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.Deploy("3.5", model.DeployOptions{Units: 2, Config: map[string]string{"jvm_options": pauseGoal + "\n-XX:+NoSuchFlag"}})
	r.settle()
	r.assertStatus(`^blocked: .*-XX:\+NoSuchFlag is left out`)
	r.assertJVM(pauseGoal, "-XX:+NoSuchFlag")

	r.Effects = nil
	r.configure("jvm_options", pauseGoal)
	r.requireActive()
	assert.Empty(t, r.restarted())
}

func TestAJVMOptionThatIsLeftOutComesBackWithItsCure(t *testing.T) {
	t.Parallel()
	const experimental = "-XX:G1NewSizePercent=20"
	r := newRig(t)
	r.Deploy("3.5", model.DeployOptions{Units: 2, Config: map[string]string{"jvm_options": experimental}})
	r.settle()
	r.assertStatus(`^blocked: .*is left out.*must be enabled`)
	r.configure("jvm_options", "-XX:+UnlockExperimentalVMOptions\n"+experimental)
	r.requireActive()
	r.assertJVM(experimental, pauseGoal)
}

func TestAnUpgradeKeepsAWarmNodeAndLeavesOutAJVMOptionThatIsGone(t *testing.T) {
	t.Parallel()
	r := upgradable(t, "2.19", 2, "jvm_options", pauseGoal+"\n"+search.GoneJVMOption, "roles", "cluster_manager,data,search", "pause_after_unit_refresh", "none")
	r.assertEffective("node.roles", "[cluster_manager, data, search]")
	r.action(r.Leader(), "pre-upgrade-check", nil)
	r.refresh("3.5")
	r.pace()
	require.Equal(t, "3.5.0 3.5.0", r.versions())
	r.assertStatus(`^blocked: .*UseEmptySlotsInSupers is left out`)
	r.assertJVM(pauseGoal, search.GoneJVMOption)
	r.assertEffective("node.roles", "[cluster_manager, data, warm]")

	r.Effects = nil
	r.configure("jvm_options", pauseGoal)
	r.assertStatus(`^active: .*roles: write warm`)
	r.configure("roles", "cluster_manager,data,warm")
	r.requireActive()
	assert.Empty(t, r.restarted())
}

func TestEachApplicationHasItsOwnJVMOptions(t *testing.T) {
	f := newFleet(t).usual(1)
	f.set("data", "jvm_options", pauseGoal)
	f.requireActive()
	assert.ElementsMatch(t, []string{"data/0", "data/1"}, f.restarted())

	f.set("main", "jvm_options", "-XX:+NoSuchFlag")
	f.assertLeader("main", "^blocked: .*NoSuchFlag")
	f.assertLeader("data", "^active")
	assert.Contains(t, f.LeaderOf("data").Node.JVMOptions, pauseGoal)
}
