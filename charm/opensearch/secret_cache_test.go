package opensearch

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fake "opensearch-charm/internal/testbench/fake/world"
	"opensearch-charm/internal/testbench/model"
	"opensearch-charm/internal/testbench/sim"
)

const defaultSecretKey = "s3.client.default.secret_key"

// offerKeys has a provider of S3 give its keys in a secret, and returns that.
func (s otherSide) offerKeys(key string) (uri string) {
	uri = s.tool("secret-add", "access-key=someone", "secret-key="+key)
	s.offerSecret(uri)
	return uri
}

func (s otherSide) offerSecret(uri string) {
	s.tool("secret-grant", "-r", strconv.Itoa(s.relation), uri)
	s.publish("secret-extra", uri, "bucket", "snaps", "access-key", "", "secret-key", "")
}

// withKeys returns two units whose keystore has the key "one" from the secret "keys".
func withKeys(t *testing.T) rig {
	t.Helper()
	r := deployed(t, "3.5", 2)
	r.configure("secure_settings", r.addSecret(s3Keys("one")))
	r.assertSecret(secretKey, "one")
	return r
}

func TestAChangeThatARestartedAgentSkipsStillArrives(t *testing.T) {
	r := withKeys(t)
	r.updateSecret(s3Keys("two"))
	r.Must(r.Model.UpdateSecret("keys", map[string]string{"settings": s3Keys("three")}))
	r.Unit(1).RestartAgent()
	r.settle()
	r.assertSecret(secretKey, "three")
}

func TestStatusDetailFindsOutWhatJujuDoesNotTell(t *testing.T) {
	r := withKeys(t)
	ask := func() {
		for _, u := range r.Units() {
			r.action(u, "status-detail", nil)
		}
		r.settle()
	}
	r.Must(r.Model.RevokeSecret("keys", sim.App))
	r.updateSecret(s3Keys("two"))
	r.Must(r.Model.GrantSecret("keys", sim.App))
	ask()
	r.assertSecret(secretKey, "two")

	r.Must(r.Model.RevokeSecret("keys", sim.App))
	ask()
	r.assertStatus("^blocked: .*grant-secret")
	r.Must(r.Model.RemoveSecret("keys"))
	r.Run(2 * time.Minute)
	r.assertStatus("^blocked: .*does not exist")
	r.assertSecret(secretKey, "two")
}

func TestASecretThatChangedBetweenTwoRelationsIsReadAgain(t *testing.T) {
	r, up := deployed(t, "3.5", 2), true
	serveSnapshots(r, &up)
	s3 := fleetRig{r}.relateS3(sim.App, "in-clear")
	uri := s3.offerKeys("one")
	r.Settle()
	r.assertSecret(defaultSecretKey, "one")

	s3.remove()
	r.Settle()
	s3.tool("secret-set", uri, "access-key=someone", "secret-key=two")
	s3.relation = fake.Must(r.Model.Integrate(sim.App, s3.app))
	r.Settle()
	s3.offerSecret(uri)
	r.Settle()
	r.assertSecret(defaultSecretKey, "two")
}

func TestAPasswordThatWasNotCommittedIsNotKept(t *testing.T) {
	r := deployed(t, "3.5", 1)
	before := r.action(r.Leader(), "get-password", nil)["password"].(string)
	r.failOnce("commit")
	require.Equal(t, model.TaskFailed, r.Action(r.Leader(), "set-password", nil).Status)
	r.settle()
	assert.True(t, r.Cluster().Login("admin", before))
}

func TestAFormerLeaderForgetsASecretThatWasMadeAnew(t *testing.T) {
	r := deployed(t, "3.5", 2)
	first := r.relateScraper("first")
	r.settle()
	r.Elect(r.Unit(1))
	first.remove()
	r.settle()
	second := r.relateScraper("second")
	r.settle()
	password, _ := second.job()

	r.Elect(r.Unit(0))
	r.settle()
	after, _ := second.job()
	assert.Equal(t, password, after)
	second.assertServed()
}

func TestTheCopiesOfSecretsMayBeLostOrDamaged(t *testing.T) {
	r := withKeys(t)
	copies := fake.Must(filepath.Glob(r.Leader().CharmDir() + "/.secrets-v1/*"))
	require.Len(t, copies, 3)
	r.Must(os.Remove(copies[0]))
	r.Must(os.Truncate(copies[1], 0))
	r.Must(os.Truncate(copies[2], 10))
	r.SecretGets = 0
	r.Repeat()
	assert.Equal(t, 3, r.SecretGets)

	r.configure("secure_settings", "")
	assert.Len(t, fake.Must(filepath.Glob(r.Leader().CharmDir()+"/.secrets-v1/*")), 2, "the operator's secret is of no more use")
}
