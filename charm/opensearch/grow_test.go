package opensearch

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"opensearch-charm/internal/testbench/model"
)

// grow plays the storage driver.
func (k *fakeKubernetes) grow(name string) {
	claim := k.claims[name]
	claim.Status.Capacity = claim.Spec.Resources.Requests
	k.claims[name] = claim
}

func TestDataVolumesGrowAndSoDoLaterOnes(t *testing.T) {
	t.Parallel()
	r, k := newKubernetesRig(t, 0)
	r.Deploy("3.5", model.DeployOptions{})
	k.trust(false)
	k.fixedSize = true
	r.configure("data_volume_size", "20Gi")
	r.assertStatus("^blocked: .*data_volume_size needs trust: run juju trust opensearch --scope=cluster")
	assert.NotNil(t, r.Cluster())
	k.trust(true)
	r.settle()
	r.assertStatus("^blocked: .*storage class standard cannot expand")
	assert.Empty(t, r.effects("kubernetes resize"))

	// No event tells of the class, or of a volume that has grown.
	k.fixedSize = false
	r.until("kubernetes resize data-opensearch-0")
	r.assertStatus("^maintenance: .*to 20Gi, 0 of 1 done: waiting for opensearch-0")
	k.grow("data-opensearch-0")
	r.Until("the unit is active", func() bool { return r.Leader().Status() == "active" })

	r.scale(2)
	assert.Regexp(t, "1 of 2 done: waiting for opensearch-1", r.Leader().Status())
	k.grow("data-opensearch-1")
	r.Until("the unit is active", func() bool { return r.Leader().Status() == "active" })
	assert.Len(t, r.effects("kubernetes resize"), 2)
}

func TestRightsThatComeAfterTheHooksOfTrustAreNoticed(t *testing.T) {
	t.Parallel()
	r, k := newKubernetesRig(t, 0)
	r.Deploy("3.5", model.DeployOptions{})
	k.trust(false)
	r.configure("data_volume_size", "20Gi")
	r.assertStatus("^blocked: .*data_volume_size needs trust")

	k.failure = nil
	r.Run(2 * time.Minute)
	assert.NotEmpty(t, r.effects("kubernetes resize data-opensearch-0"))
}
