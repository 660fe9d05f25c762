//go:build integration

package backup

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/api"
	"opensearch-charm/internal/testbench/local/pod"
	"opensearch-charm/internal/testbench/workloads"
	"opensearch-charm/internal/testbench/workloads/cloudserver"
	"opensearch-charm/internal/testbench/workloads/s3server"
	"opensearch-charm/juju"
)

const cloudHost = "127.66.0.10"

// relate makes this the only relation, and gives the node its keys.
func (n *node) relate(endpoint string, bag juju.Bag, changes ...string) {
	n.t.Helper()
	n.moreBags = map[string]juju.Bag{endpoint + ":3": with(bag, changes...)}
	if endpoint != gcsEndpoint {
		require.Regexp(n.t, `^https?://127\.`, n.moreBags[endpoint+":3"]["endpoint"], "the node would call a cloud")
	}
	if _, err := n.diff(); err != nil {
		n.comesTo(errMoving.Message)
	}
	diff, err := n.diff()
	require.NoError(n.t, err)
	n.provision(&Store{Secrets: diff.Secrets})
	if err := n.client.ReloadKeystore(n.t.Context()); err != nil {
		complaints, ok := errors.AsType[*api.ReloadError](err)
		require.True(n.t, ok, err)
		cloud, _, _ := strings.Cut(endpoint, "-")
		require.Empty(n.t, complaints.About([]string{cloud + "."}))
	}
}

// comesTo runs passes until the status matches, since work in the background may hold up a change.
func (n *node) comesTo(pattern string) {
	n.t.Helper()
	var last juju.Status
	n.until(func() bool {
		if status := n.pass(); status != last {
			n.t.Log(status)
			last = status
		}
		return regexp.MustCompile(pattern).MatchString(last.Message)
	})
}

func (n *node) list() string {
	n.t.Helper()
	table, err := n.hook().List(n.t.Context(), "table")
	require.NoError(n.t, err)
	return table
}

// until polls on the test's own goroutine, where done may fail the test.
func (n *node) until(done func() bool) {
	n.t.Helper()
	for deadline := time.Now().Add(5 * time.Minute); !done(); time.Sleep(n.pause) {
		require.True(n.t, time.Now().Before(deadline), "gave up waiting")
	}
}

type cloudFault struct{ name, key, value, status string }

// TestRealClouds covers what depends on the plugins for Azure and GCS, and on how S3 encrypts.
func TestRealClouds(t *testing.T) {
	gcs, err := cloudserver.StartGCS(t.Context(), cloudHost, t.TempDir())
	require.NoError(t, err)
	t.Cleanup(gcs.Stop)
	// The rock's plugins, on the image that starts sooner.
	rock, err := pod.FindImage(workloads.Image3Rock)
	require.NoError(t, err)
	var mounts []pod.Mount
	for _, name := range []string{azurePlugin, gcsPlugin} {
		mounts = append(mounts, pod.Mount{Source: rock + nodeHome + "/plugins/" + name, Target: nodeHome + "/plugins/" + name, ReadOnly: true})
	}
	n := startNode(t, "127.66.0.3", mounts, "-Egcs.client."+gcsClient+".endpoint="+gcs.Endpoint)
	s3Key := s3server.Key{Access: "access", Secret: "secret"}
	s3, err := s3server.Start(t.Context(), s3server.Options{Address: cloudHost, Dir: t.TempDir(), Keys: []s3server.Key{s3Key}, Buckets: []string{"snaps"}})
	require.NoError(t, err)
	t.Cleanup(s3.Stop)
	azure, err := cloudserver.StartAzure(t.Context(), cloudHost, t.TempDir())
	require.NoError(t, err)
	t.Cleanup(azure.Stop)
	untrusted := httptest.NewTLSServer(http.NotFoundHandler())
	t.Cleanup(untrusted.Close)
	gcsKeys := map[string]string{}
	for _, name := range []string{"first", "second", "revoked", "roleless"} {
		gcsKeys[name], err = gcs.NewKey(name, name != "roleless")
		require.NoError(t, err)
	}
	gcs.Revoke("revoked")
	require.Eventually(t, func() bool {
		return n.client.Do(t.Context(), http.MethodGet, "/_cluster/health?wait_for_status=yellow", nil, nil) == nil
	}, 5*time.Minute, 200*time.Millisecond)
	n.call("POST /books/_doc?refresh", `{"n": 1}`)
	step := func(name string, run func(t *testing.T)) {
		t.Run(name, func(t *testing.T) {
			n.t = t
			run(t)
		})
	}
	restores := func(id string) {
		books := n.documents("books")
		n.call("DELETE /books", "")
		_, err := n.restore(RestoreRequest{BackupID: id, Indices: "books"})
		require.NoError(n.t, err)
		assert.Equal(n.t, books, n.documents("books"))
	}

	onAzure := juju.Bag{"storage-account": cloudserver.AzureAccount, "container": "snaps", "path": "/prod//a/", "endpoint": azure.Endpoint, "secret-key": azure.Keys[0]}
	onGCS := juju.Bag{"bucket": "snaps", "path": "/prod//a/", "secret-key": gcsKeys["first"]}
	for _, cloud := range []struct {
		endpoint string
		good     juju.Bag
		faults   []cloudFault
		// rotate returns the next key.
		rotate  func() string
		objects func() ([]string, error)
	}{
		{
			azureEndpoint, onAzure, []cloudFault{
				{"azure-missing-container", "container", "missing", `Azure container "missing" does not exist`},
				{"azure-wrong-key", "secret-key", "d3Jvbmc=", "Azure refuses the key of account acme"},
				{"azure-untrusted", "endpoint", untrusted.URL, "the certificate of the Azure endpoint is not trusted"},
			},
			func() string { return azure.Keys[1] },
			func() ([]string, error) { return azure.Objects(t.Context()) },
		},
		{
			gcsEndpoint, onGCS, []cloudFault{
				{"gcs-missing-bucket", "bucket", "missing", `GCS bucket "missing" does not exist`},
				{"gcs-revoked-key", "secret-key", gcsKeys["revoked"], "Google refuses the service account's key"},
				{"gcs-no-role", "secret-key", gcsKeys["roleless"], "GCS denies the request"},
			},
			func() string { gcs.Revoke("first"); return gcsKeys["second"] },
			func() ([]string, error) { return gcs.Objects(t.Context()) },
		},
	} {
		step(cloud.endpoint, func(t *testing.T) {
			records := func() []string {
				names, err := cloud.objects()
				require.NoError(t, err)
				return slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, "prod/a/snap-") })
			}
			for _, fault := range cloud.faults {
				n.relate(cloud.endpoint, cloud.good, fault.key, fault.value)
				n.comesTo(fault.status)
				n.keepRefusal(fault.name)
			}
			n.relate(cloud.endpoint, cloud.good)
			n.comesTo("^$")
			manual := n.create()
			cloud.good["secret-key"] = cloud.rotate()
			n.relate(cloud.endpoint, cloud.good)
			n.comesTo("^$")
			restores(manual)

			// Another cluster must claim the path, and this one claim it back.
			for _, uuid := range []string{"another", n.uuid} {
				n.uuid = uuid
				n.shows(juju.StateActive, "another cluster owns")
				_, err = n.hook().Claim(t.Context())
				require.NoError(t, err)
				n.settled()
			}

			before := records()
			n.options = options{Schedule: "@daily", Retention: "1"}
			n.settled()
			for range 2 {
				n.now = n.now.Add(24 * time.Hour)
				n.until(func() bool {
					n.settled()
					return !strings.Contains(n.remembered, "running")
				})
			}
			n.options = options{}
			// The expired backup leaves the list and the store.
			n.until(func() bool { return len(records()) == len(before)+1 && strings.Count(n.list(), "success") == 2 })
			assert.Regexp(t, `status\n`+n.now.Format(time.DateOnly)+`T00:00:00Z-scheduled \| success\n`+manual+` +\| success$`, n.list())
		})
	}

	step("a move waits for a running backup and loses none", func(t *testing.T) {
		n.pluginOptions = juju.Bag{"max_snapshot_bytes_per_sec": "8 KB", "max_restore_bytes_per_sec": "0"}
		n.relate(azureEndpoint, onAzure)
		n.comesTo("^$")
		var noise strings.Builder
		for range 300 {
			noise.WriteString(rand.Text() + " ")
		}
		n.call("POST /books/_doc?refresh", fmt.Sprintf(`{"n": 2, "noise": %q}`, &noise))
		slow, _, err := n.hook().Create(t.Context(), false)
		require.NoError(t, err)
		n.moreBags = map[string]juju.Bag{gcsEndpoint + ":3": onGCS}
		n.comesTo(errMoving.Message)
		n.pluginOptions = nil
		n.relate(gcsEndpoint, onGCS)
		n.comesTo("^$")
		assert.NotContains(t, n.list(), slow)
		n.relate(azureEndpoint, onAzure)
		n.comesTo("^$")
		restores(slow)
	})

	step("a bucket that demands encryption", func(t *testing.T) {
		require.NoError(t, s3.SetPolicy(t.Context(), "snaps", `{"Version": "2012-10-17", "Statement": [{
			"Effect": "Deny", "Principal": "*", "Action": "s3:PutObject", "Resource": "arn:aws:s3:::snaps/*",
			"Condition": {"Null": {"s3:x-amz-server-side-encryption": "true"}}}]}`))
		onS3 := juju.Bag{"access-key": s3Key.Access, "secret-key": s3Key.Secret, "bucket": "snaps", "endpoint": s3.Endpoint()}
		n.relate(s3Endpoint, onS3)
		n.comesTo("may demand backup.s3_encryption.*the store says: Access Denied")
		n.keepRefusal("unencrypted")
		for _, encryption := range []juju.Bag{
			{"s3_encryption": "AES256", "s3_storage_class": "STANDARD_IA"},
			{"s3_encryption": "aws:kms", "s3_kms_key_id": "backups", "s3_storage_class": "ONEZONE_IA"},
		} {
			n.pluginOptions = encryption
			n.comesTo("^$")
			restores(n.create())
			header, err := s3.Head(t.Context(), "snaps", "index.latest")
			require.NoError(t, err)
			assert.Equal(t, encryption["s3_encryption"], header.Get("X-Amz-Server-Side-Encryption"))
			assert.Equal(t, encryption["s3_kms_key_id"], header.Get("X-Amz-Server-Side-Encryption-Aws-Kms-Key-Id"))
			assert.Equal(t, encryption["s3_storage_class"], header.Get("X-Amz-Storage-Class"))
		}
	})
}
