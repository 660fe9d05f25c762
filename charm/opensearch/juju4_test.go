package opensearch

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/testbench/fake/search"
	"opensearch-charm/internal/testbench/model"
	"opensearch-charm/internal/testbench/sim"
)

// chooseJuju puts the rigs of the tests named TestOnJuju4... on Juju 4.0.
func chooseJuju(t *testing.T, r *sim.Rig) {
	if strings.HasPrefix(t.Name(), "TestOnJuju4") {
		r.Model.UseJuju4()
	}
}

func TestOnJuju4(t *testing.T) {
	for name, scenario := range map[string]func(*testing.T){
		"scale down and up":    TestScaleDownBySeveralAndUpAgain,
		"scale down managers":  TestScaleDownByMoreManagersThanOpenSearchExcludesByDefault,
		"exclusions of others": TestExclusionsOfOthersSurviveAScaleDown,
		"slow drain":           TestSlowDrainIsNotCutShort,
		"remove a member":      TestRemovedMemberDrainsInEitherOrder,
		"destroy the model":    TestDestroyingTheModelEndsSoon,
		"secrets":              TestSecretsAreLiveAndStaySecret,
		"late grant":           TestSecretIsPickedUpOnceGranted,
	} {
		t.Run(name, scenario)
	}
}

func TestOnJuju4ThePolicyIsJujus(t *testing.T) {
	r, k := withClaims(t, deleteOnScaledown)
	k.trust(false)
	r.settle()
	r.requireActive()
	k.trust(true)
	for _, policy := range []claimPolicy{retain, deleteWithApplication} {
		r.configure(claimPolicyOption, string(policy))
		assert.Regexp(t, `^active: \(claims\) Juju 4 deletes .* reset `+claimPolicyOption+"$", r.Leader().Status())
		assert.Zero(t, k.owned())
	}
	r.configure(claimPolicyOption, string(deleteOnScaledown))
	r.scale(2)
	assert.Empty(t, r.effects("kubernetes delete"), "that would take the disk, which Juju keeps")
}

func TestOnJuju4ScalingUpBringsNoVolumeBack(t *testing.T) {
	r := deployed(t, "3.5", 3)
	r.Cluster().Create(search.Index{Name: "pinned", Shards: 1, Require: "opensearch-2"})
	r.Settle()
	r.AnyDeparture = true
	r.Scale(2)
	r.Settle()
	assert.Regexp(t, `^blocked: .*: attach its volume.*opensearch-2 left undrained`, r.Leader().Status())
}

// Juju 4.0 can fail any one call, also a hook's second after a good first.
func TestOneFailureOfGoalStateFailsNoHookOfAScaleDown(t *testing.T) {
	for nth := 1; nth <= 3; nth++ {
		t.Run(fmt.Sprint("call ", nth), func(t *testing.T) {
			t.Parallel()
			r, k := withClaims(t, deleteOnScaledown)
			r.Cluster().Create(search.Index{Name: "logs", Shards: 6})
			r.Settle()
			calls, failures := map[*sim.Unit]int{}, 0
			r.Inject = func(call sim.Call) sim.Fault {
				switch call.What {
				case "commit":
					calls[call.Unit] = 0
				case "goal-state":
					if calls[call.Unit]++; calls[call.Unit] == nth && failures < 12 {
						failures++
						return sim.Fail
					}
				}
				return sim.None
			}
			r.Scale(1)
			r.Until("the spare claims have gone", func() bool { return len(k.claims) == 1 })
			require.NotZero(t, failures)
			for _, entry := range r.Model.Log(0) {
				assert.NotContains(t, entry.Message, "failed", model.Tag(entry.Unit))
			}
			assert.Equal(t, "green", r.Cluster().Health().Status)
		})
	}
}
