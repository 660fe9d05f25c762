package opensearch

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"opensearch-charm/internal/testbench/fake/search"
	"opensearch-charm/internal/testbench/model"
	"opensearch-charm/internal/testbench/sim"
)

func TestFleetKeepsAStoresKeysUntilItsWorkEnds(t *testing.T) {
	const azureKey = "azure.client.juju-acme.key"
	f := newFleet(t)
	f.DeployAs(sim.App, "3.5-rock", model.DeployOptions{Trust: true})
	f.DeployAs("data", "3.5-rock", model.DeployOptions{Trust: true, Config: map[string]string{"roles": dataRole, "init_hold": "true"}})
	f.relate(sim.App, "data")
	f.Settle()
	assert.Contains(t, f.UnitOf("data", 0).Node.Settings["gcs.client.juju.truststore.path"].String(), "charm/truststore.p12")
	f.Effects = nil
	up := true
	serveSnapshots(f.rig, &up)
	azure := f.relateOther("azure", "provides: {azure: {interface: azure_storage}}")
	azure.publish("storage-account", "acme", "container", "snaps", "secret-key", "b25l")
	f.relateBucket()
	f.Settle()
	f.assertSecret(azureKey, "b25l")
	f.assertSecret(defaultS3Key, "")
	f.assertLeader(sim.App, "^active.*backups stay on azure-credentials")
	azure.publish("secret-key", "dHdv")
	f.Settle()
	f.assertSecret(azureKey, "dHdv")

	busy := true
	f.Search.HandleElected("DELETE /_snapshot/azure-repository", func(search.Request) (int, any) {
		if busy {
			return search.Fail(http.StatusInternalServerError, "illegal_state_exception", "trying to modify or unregister repository that is currently used")
		}
		delete(f.Search.Repositories, "azure-repository")
		return http.StatusOK, nil
	})
	f.Must(f.Model.RemoveApplication(azure.app))
	f.Settle()
	f.assertLeader(sim.App, "^maintenance.*once the work in it ends")
	f.assertSecret(azureKey, "dHdv")
	busy = false
	f.Until("the member has the next store's key", func() bool { return f.UnitOf("data", 0).Node.Keystore[defaultS3Key] != nil })
	f.Settle()
	f.assertSecret(azureKey, "")
	f.assertSecret(defaultS3Key, "one")
	f.requireActive()
	assert.Contains(t, f.Search.Repositories, "s3-repository")
	assert.Empty(t, f.restarted())
}
