package backup

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/api"
	"opensearch-charm/juju"
	"opensearch-charm/relations"
)

var azureOffer = juju.Bag{"storage-account": "acme", "container": "cold", "secret-key": "a2V5"}

func gcsOffer(t *testing.T) juju.Bag {
	private, err := rsa.GenerateKey(rand.Reader, 1024)
	require.NoError(t, err)
	der, err := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(t, err)
	key, err := json.Marshal(juju.Bag{
		"type": "service_account", "project_id": "p", "client_id": "1", "client_email": "me@p.test", "private_key_id": "1",
		"private_key": string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})),
	})
	require.NoError(t, err)
	return juju.Bag{"bucket": "cold", "secret-key": string(key)}
}

func (f *fake) registrations() []string { return slices.Sorted(maps.Keys(f.repositories)) }

func (f *fake) entries() []string {
	diff, err := f.diff()
	require.NoError(f.t, err)
	return slices.Sorted(maps.Keys(diff.Secrets))
}

func TestBackupsKeepToTheStoreThatWasRelatedFirst(t *testing.T) {
	f := newFake(t, "first", bucket{})
	f.moreBags = map[string]juju.Bag{azureEndpoint + ":3": azureOffer}
	f.shows(juju.StateActive, "backups stay on azure-credentials, related first: remove that relation to move them, or remove s3-credentials")
	azure := []string{"azure-repository", "azure-repository-juju-view"}
	assert.Equal(t, azure, f.registrations())
	assert.Equal(t, []string{"azure.client.juju-acme.account", "azure.client.juju-acme.key"}, f.entries())

	f.moreBags[azureEndpoint+":3"] = with(azureOffer, "secret-key", "")
	f.shows(juju.StateWaiting, `waiting for keys from the provider on "azure-credentials"`)
	assert.ErrorContains(t, f.hook().Reconcile(t.Context()), "remove that relation to move them")
	assert.Equal(t, azure, f.registrations())
}

func TestAMoveLosesNoBackupAndNoSlot(t *testing.T) {
	f := related(t)
	f.options, f.hold = options{Schedule: "@hourly"}, true
	f.moreBags = map[string]juju.Bag{gcsEndpoint + ":9": gcsOffer(t)}
	f.shows(juju.StateActive, "backups stay on s3-credentials")
	id, _, err := f.hook().Create(t.Context(), false)
	require.NoError(t, err)

	f.bag, f.now = nil, f.now.Add(time.Hour)
	f.shows(juju.StateMaintenance, "once the work in it ends")
	_, err = f.diff()
	require.ErrorContains(t, err, "leaving the former store")
	f.finish(stateSuccess)
	f.shows(juju.StateMaintenance, "moving the backups")
	assert.Equal(t, f.now, f.wake)
	assert.Empty(t, f.repositories, "the next store's keys could reach the former one's registration")
	assert.Equal(t, []string{gcsKey}, f.entries())

	f.settled()
	assert.Equal(t, []string{"gcs-repository", "gcs-repository-juju-view"}, f.registrations())
	assert.Equal(t, "2026-03-01T13:00:00Z-scheduled", backupID(f.running))
	assert.Equal(t, []string{id}, f.stored())
}

func TestASlotThatFailedIsDueAgainInTheNextStore(t *testing.T) {
	for _, schedule := range []string{"@hourly", "@every 1h"} {
		f := related(t)
		f.options, f.hold = options{Schedule: schedule}, true
		f.settled()
		f.now = f.now.Add(time.Hour)
		f.settled()
		f.bag = with(offered, "path", "next")
		f.finish("FAILED")
		f.shows(juju.StateMaintenance, "moving the backups")
		f.settled()
		assert.Equal(t, "2026-03-01T13:00:00Z-scheduled", backupID(f.running), schedule)
	}
}

func TestAnotherAzureEndpointIsAnotherStore(t *testing.T) {
	f := newFake(t, "first", bucket{})
	f.bag, f.moreBags = nil, map[string]juju.Bag{azureEndpoint + ":3": azureOffer}
	f.settled()
	f.moreBags[azureEndpoint+":3"] = with(azureOffer, "endpoint", "acme.blob.test")
	f.shows(juju.StateMaintenance, "moving the backups")
	diff, err := f.diff()
	require.NoError(t, err)
	assert.Equal(t, "acme;BlobEndpoint=https://acme.blob.test", string(diff.Secrets["azure.client.juju-acme.account"]))
}

func TestEachFaultOfACloudHasAStatus(t *testing.T) {
	offers := map[string]juju.Bag{"azure": azureOffer, "gcs": gcsOffer(t)}
	for refusal, message := range map[string]string{
		"azure-missing-container": `Azure container "cold" does not exist`,
		"azure-wrong-key":         "Azure refuses the key of account acme",
		"azure-untrusted":         "the certificate of the Azure endpoint is not trusted",
		"gcs-missing-bucket":      `GCS bucket "cold" does not exist`,
		"gcs-revoked-key":         "Google refuses the service account's key",
		"gcs-no-role":             "the role Storage Object Admin on the bucket; the store says: The account does not have",
	} {
		kind, _, _ := strings.Cut(refusal, "-")
		f := newFake(t, "first", bucket{})
		f.bag, f.moreBags, f.refusal = nil, map[string]juju.Bag{kind + "-credentials:1": offers[kind]}, refusal
		f.shows(juju.StateBlocked, message)
		f.refusal = ""
		f.settled()
	}
}

func TestFaultsThatNoEmulatorShows(t *testing.T) {
	blob := func(code string) *api.Error {
		return &api.Error{Type: "blob_storage_exception", Reason: "Status code 403, <Error><Code>" + code + "</Code><Message>No.\nRequestId:1</Message></Error>"}
	}
	for want, answer := range map[string]*api.Error{
		"^cannot reach Azure":                      nil,
		"fix storage-account and endpoint":         {Type: "unknown_host_exception"},
		"takes no keys":                            blob("KeyBasedAuthenticationNotPermitted"),
		"is disabled":                              blob("AccountIsDisabled"),
		"through the firewall":                     blob("AuthorizationFailure"),
		"container BlobImmutableDueToPolicy: No.$": blob("BlobImmutableDueToPolicy"),
	} {
		fault := azureFault(relations.AzureStorageConnection{}, answer)
		assert.Regexp(t, want, fault.Message+" "+fault.Quote)
	}
	for want, answer := range map[string]*api.Error{
		"^cannot reach GCS":       nil,
		"fails the TLS handshake": {Type: "s_s_l_handshake_exception"},
		"bucket Slow down$":       {Type: "storage_exception", Reason: "Slow down", CausedBy: &api.Error{Type: "google_json_response_exception", Reason: "429"}},
	} {
		fault := gcsFault(relations.GCSConnection{}, answer)
		assert.Regexp(t, want, fault.Message+" "+fault.Quote)
	}
}

func TestTheOperatorsNamesAreNoSignsOfAFault(t *testing.T) {
	answer := &api.Error{Type: "repository_exception", Reason: "path [ContainerNotFound/404 Not Found/Access Denied] is wrong"}
	assert.Nil(t, azureFault(relations.AzureStorageConnection{}, answer))
	assert.Nil(t, gcsFault(relations.GCSConnection{}, answer))
	assert.Nil(t, s3Fault(relations.S3Connection{}, s3Options{}, "3.5.0", answer))
}

func TestANodeWithoutThePluginIsNamed(t *testing.T) {
	f := newFake(t, "first", bucket{})
	f.refusal, f.plugin = "red-index", azurePlugin
	f.shows(juju.StateBlocked, "some nodes have no repository-s3 plugin: add it with their plugins resource: db-0")
}

func TestNewOptionsWaitForABackupThatCanStillBeListed(t *testing.T) {
	const rate = "max_snapshot_bytes_per_sec"
	f := related(t)
	f.pluginOptions, f.hold = juju.Bag{rate: " 1 KB/s", "s3_encryption": "AES256", "max_restore_bytes_per_sec": "0"}, true
	f.settled()
	assert.Subset(t, f.repositories["s3-repository"].Settings, map[string]string{rate: "1kb", "max_restore_bytes_per_sec": "0"})
	_, _, err := f.hook().Create(t.Context(), false)
	require.NoError(t, err)

	f.pluginOptions = nil
	f.shows(juju.StateMaintenance, "once the work in it ends")
	_, err = f.hook().List(t.Context(), "table")
	require.NoError(t, err)
	_, _, err = f.hook().Create(t.Context(), false)
	require.ErrorContains(t, err, "not in force yet")
	f.finish(stateSuccess)
	f.settled()
	assert.NotContains(t, f.repositories["s3-repository"].Settings, rate)
}

func TestBackupsGoOnWithTheLastGoodOptions(t *testing.T) {
	f := related(t)
	f.options, f.pluginOptions = options{Schedule: "@hourly"}, juju.Bag{"s3_encryption": "AES256", "max_snapshot_bytes_per_sec": "1mb"}
	f.settled()
	good := f.repositories["s3-repository"]
	f.now, f.pluginOptions = f.now.Add(time.Hour), juju.Bag{"s3_encryption": "AES255", "max_snapshot_bytes_per_sec": "1.5gb"}
	f.shows(juju.StateBlocked, "max_snapshot_bytes_per_sec must be a whole number of kb, mb or gb; backup.s3_encryption must be")
	assert.NotZero(t, f.wake)
	f.create()
	assert.Len(t, f.stored(), 2)
	assert.Equal(t, good, f.repositories["s3-repository"])
	assert.Equal(t, []string{s3AccessKey, s3SecretKey}, f.entries())
}

func TestAnEndpointHasOneDriver(t *testing.T) {
	assert.PanicsWithValue(t, `backup: two drivers are registered for "s3-credentials"`, func() { register(s3Driver{}) })
}
