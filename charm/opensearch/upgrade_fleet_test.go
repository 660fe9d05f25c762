package opensearch

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"opensearch-charm/internal/testbench/fake/search"
	"opensearch-charm/internal/testbench/model"
)

func TestUpgradeOfSeveralApplicationsHoldsChangesUntilTheLast(t *testing.T) {
	t.Parallel()
	r := newUpgradeRig(t, 0)
	f := fleetRig{r.rig}
	for _, app := range [][2]string{{"main", managerRole}, {"data", dataRole}} {
		config := map[string]string{"roles": app[1]}
		f.DeployAs(app[0], "2.19", model.DeployOptions{Units: 3, Config: config, Trust: true})
	}
	f.relate("main", "data")
	f.set("main", "plugin_opensearch_knn", "true", "settings", knnKey+": true")
	f.Cluster().Create(search.Index{Name: "events", Shards: 6, Replicas: 1})
	f.settle()
	f.requireActive()

	upgrade := func(app string) {
		f.action(f.LeaderOf(app), "pre-upgrade-check", nil)
		f.Must(f.Model.Refresh(app, nil, map[string]string{"opensearch-image": "3.5"}))
		r.pace()
		f.assertLeader(app, pausedStatus)
		f.action(f.LeaderOf(app), "resume-upgrade", nil)
		r.pace()
	}
	upgrade("data")
	f.ConfigOf("main", "settings", dynamicKey+": 555")
	r.pace()
	f.assertLeader("main", "refresh every application to 3.5.0; "+changesWait)
	assert.NotEqual(t, "555", f.Cluster().Persistent[dynamicKey].String())

	upgrade("main")
	f.assertStatus("^active")
	f.assertEffective(dynamicKey, "555")
	assert.Equal(t, "3.5.0 3.5.0 3.5.0 3.5.0 3.5.0 3.5.0", r.versions())
	assert.Equal(t, "green", f.Cluster().Health().Status)
	f.Repeat()
}

func TestUpgradeOfAnApplicationThatIsScaledToZeroHoldsUpNothing(t *testing.T) {
	t.Parallel()
	r := newUpgradeRig(t, 0)
	f := fleetRig{r.rig}
	f.add("main", 1, "")
	f.join("data", 2, dataRole, "main")
	f.action(f.LeaderOf("data"), "pre-upgrade-check", nil)
	f.Must(f.Model.Refresh("data", nil, map[string]string{"opensearch-image": "3.5"}))
	f.Settle()
	f.assertLeader("data", pausedStatus)
	f.Must(f.Model.Scale("data", 0))
	f.set("main", "settings", dynamicKey+": 7")
	f.assertEffective(dynamicKey, "7")
	f.assertStatus("^active")
}
