package opensearch

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"opensearch-charm/internal/setting"
	"opensearch-charm/internal/testbench/fake/search"
	"opensearch-charm/internal/testbench/model"
	"opensearch-charm/internal/testbench/sim"
)

const defaultS3Key = "s3.client.default.secret_key"

func (r rig) relateBucket() otherSide {
	r.t.Helper()
	s3 := r.relateOther("s3", "provides: {s3-credentials: {interface: s3}}")
	s3.publish("access-key", "someone", "secret-key", "one", "bucket", "snaps")
	return s3
}

func TestAzuresComplaintNeitherBlocksAReloadNorHidesOurs(t *testing.T) {
	r := deployed(t, "3.5-rock", 1)
	r.configure("secure_settings", r.addSecret("{s3.client.a.access_key: a, s3.client.a.secret_key: one}"))
	r.requireActive()
	r.assertSecret("s3.client.a.secret_key", "one")

	r.updateSecret("s3.client.a.access_key: a")
	r.assertStatus(`^blocked: .*Missing secret key for s3 client`)
	r.configure("secure_settings", "")
	r.requireActive()
	r.assertSecret("s3.client.a.secret_key", "")
	r.assertStarts(1)
}

func TestNeuralSearchGoesAndReturnsWithKNN(t *testing.T) {
	r := deployed(t, "3.5-stock", 2)
	r.configure("plugin_opensearch_knn", "false")
	r.assertStatus(`^active: \(knn\) off, so the node runs without opensearch-knn, opensearch-neural-search$`)
	for _, u := range r.Units() {
		assert.NotContains(t, u.Node.Plugins, search.Neural)
	}
	r.configure("plugin_opensearch_knn", "true")
	r.requireActive()
	assert.Contains(t, r.Unit(1).Node.Plugins, search.Neural)
	r.assertStarts(3, 3)
}

func TestS3KeysWaitForThePluginsZip(t *testing.T) {
	resource := resourceOf(t, sitePlugin(t, "3.5.0", search.S3, "", "name: s3\non_by_default: true"))
	for name, add := range map[string]func(rig){
		"at the deploy": func(r rig) {
			r.Deploy("3.5-stock", model.DeployOptions{Units: 2, Resources: resource})
			r.relateBucket()
		},
		"attached later": func(r rig) {
			r.Deploy("3.5-stock", model.DeployOptions{Units: 2, Trust: true})
			r.relateBucket()
			r.Settle()
			r.assertStatus(`^blocked: .*the image has no repository-s3 plugin: add it with the plugins resource`)
			r.Must(r.Model.Refresh(sim.App, nil, resource))
		},
		"turned on later": func(r rig) {
			r.Deploy("3.5-stock", model.DeployOptions{Units: 2, Resources: resource, Config: map[string]string{"plugins": "s3: false"}})
			r.relateBucket()
			r.Settle()
			r.Config("plugins", "")
		},
	} {
		t.Run(name, func(t *testing.T) {
			r, _ := newKubernetesRig(t, 0)
			registered := false
			r.Search.HandleElected("PUT /_snapshot/{name}", func(request search.Request) (int, any) {
				registered = true
				for _, member := range request.Cluster.Members {
					assert.Contains(t, member.Plugins, search.S3, "%s is asked to open the repository", member.Name)
				}
				return http.StatusServiceUnavailable, map[string]string{"error": "this test has no store"}
			})
			add(r)
			r.Until("the leader registers the repository", func() bool { return registered })
			r.Settle()
			r.assertSecret(defaultS3Key, "one")
			for _, u := range r.Units() {
				assert.Zero(t, u.Failures, "failed boots of %s", u.Name)
			}
		})
	}
}

func TestNodesServeWhenTheS3ZipIsTakenFromUnderTheRelation(t *testing.T) {
	r := newRig(t)
	r.Deploy("3.5-stock", model.DeployOptions{Units: 2, Resources: resourceOf(t, sitePlugin(t, "3.5.0", search.S3, "", "name: s3\non_by_default: true"))})
	s3 := r.relateBucket()
	r.Settle()
	r.Config("plugins", "s3: false")
	r.Settle()
	r.assertStatus(`^blocked: .*the image has no repository-s3 plugin`)
	r.assertSecret(defaultS3Key, "")
	r.Must(r.Model.RemoveApplication(s3.app))
	r.settle()
	r.requireActive()
}

func TestTheOperatorsListOfSystemIndicesReplacesTheStockOne(t *testing.T) {
	const key = "plugins.security.system_indices.indices"
	r := deployed(t, "2.19", 1)
	assert.Contains(t, r.Unit(0).Node.Settings[key].Items(), ".opendistro-alerting-config")
	r.configure("settings", key+": [.mine]")
	r.requireActive()
	assert.Equal(t, setting.List(".mine", ".juju-backup", ".juju-restore-*"), r.Unit(0).Node.Settings[key])
	r.configure("settings", "")
	assert.Contains(t, r.Unit(0).Node.Settings[key].Items(), ".opendistro-alerting-config")
}
