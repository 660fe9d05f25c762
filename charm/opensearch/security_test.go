package opensearch

import (
	"crypto/x509"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/node"
	"opensearch-charm/internal/pki"
	"opensearch-charm/internal/testbench/model"
	"opensearch-charm/internal/testbench/sim"
)

const day = 24 * time.Hour

func (r rig) password() string {
	r.t.Helper()
	return r.action(r.Leader(), "get-password", nil)["password"].(string)
}

func (r rig) assertCertificatesValid() {
	r.t.Helper()
	roots := x509.NewCertPool()
	require.True(r.t, roots.AppendCertsFromPEM([]byte(r.action(r.Leader(), "get-password", nil)["ca-chain"].(string))))
	for _, u := range r.Units() {
		for _, layer := range []string{"http", "transport"} {
			_, err := u.Node.Certificate(layer).Verify(x509.VerifyOptions{Roots: roots, DNSName: u.Node.Host, CurrentTime: r.Now()})
			assert.NoError(r.t, err, "%s of %s", layer, u.Name)
		}
	}
}

func TestPasswords(t *testing.T) {
	r := deployed(t, "3.5", 3)
	generated := r.password()
	r.Canary(generated)
	r.Canary("canary-password")
	assert.Equal(t, []string{"admin"}, slices.Collect(maps.Keys(r.Cluster().Users)))
	assert.True(t, r.Cluster().Login("admin", generated))
	assert.Equal(t, generated, r.action(r.Unit(2), "get-password", nil)["password"])
	r.assertCertificatesValid()

	assert.Contains(t, r.Action(r.Unit(1), "set-password", nil).Message, "opensearch/leader")
	assert.Contains(t, r.Action(r.Leader(), "set-password", map[string]any{"password": "short"}).Message, "8 to 72")
	r.action(r.Leader(), "set-password", map[string]any{"password": "canary-password"})
	r.settle()
	assert.True(t, r.Cluster().Login("admin", "canary-password"))
	assert.Equal(t, "canary-password", r.action(r.Unit(1), "get-password", nil)["password"])

	r.action(r.Leader(), "set-password", nil)
	r.settle()
	assert.True(t, r.Cluster().Login("admin", r.password()))
	assert.NotEqual(t, "canary-password", r.password())
	secret, err := r.Model.Secret(adminLabel)
	require.NoError(t, err)
	assert.Equal(t, []int{3}, secret.Revisions, "old revisions are removed")
	r.assertStarts(1, 1, 1)
}

// Juju commits a hook's secrets before its databags, and may fail in between.
func TestSecretsOfAHalfCommittedHookAreReplaced(t *testing.T) {
	r := newRig(t)
	r.Deploy("3.5", model.DeployOptions{})
	hook, err := r.Model.Exec(r.Unit(0).Name)
	r.Must(err)
	_, stderr, code := hook.Tool("secret-add", []string{"--label", authorityLabel, "version=1", "ca-cert=unused"}, nil)
	require.Zero(t, code, string(stderr))
	r.Must(hook.Finish(0))
	r.settle()
	r.requireActive()
}

func TestGeneratedSecretIsCommittedBeforeItIsUsed(t *testing.T) {
	// failCommitOf fails the commit of the first hook that calls a tool.
	failCommitOf := func(r rig, tool string) *bool {
		called, failed := false, false
		r.Inject = func(call sim.Call) sim.Fault {
			if called = called || call.What == tool; called && !failed && call.What == "commit" {
				failed = true
				return sim.Fail
			}
			return sim.None
		}
		return &failed
	}
	r := newRig(t)
	failed := failCommitOf(r, "secret-add")
	r.Deploy("3.5", model.DeployOptions{Units: 3})
	r.Until("the commit fails", func() bool { return *failed })
	assert.Empty(t, r.effects(".crt"))
	r.Elect(r.Unit(1))
	r.settle()
	r.requireActive()
	r.assertStarts(1, 1, 1)
	before := r.password()

	failCommitOf(r, "secret-set")
	assert.Equal(t, model.TaskFailed, r.Action(r.Leader(), "set-password", nil).Status)
	r.settle()
	assert.Equal(t, before, r.password())
	assert.True(t, r.Cluster().Login("admin", before))
}

func TestCertificatesAreRenewedWithNoRestart(t *testing.T) {
	r := deployed(t, "3.5", 3)
	r.Jump(200 * day)
	r.settle()
	assert.Equal(t, r.effects("push "+node.Dir), r.Effects, "only the admin certificate, and the time of its renewal")
	r.Jump(50 * day)
	r.settle()
	assert.Len(t, r.effects("reloadcerts"), 6)
	r.Jump(200 * day)
	r.assertCertificatesValid()

	r.configure("certificate_lifetime", "12h")
	assert.WithinDuration(t, r.Now().Add(12*time.Hour), r.Unit(2).Node.Certificate("http").NotAfter, 5*time.Minute)
	r.requireActive()
	r.assertStarts(1, 1, 1)
}

// adminCertificate is the one on a unit's disk.
func (r rig) adminCertificate(u *sim.Unit) *x509.Certificate {
	r.t.Helper()
	text, err := u.Pebble.Files.Read(node.AdminCertFile)
	r.Must(err)
	chain, err := pki.ParseCertificates(string(text))
	r.Must(err)
	return chain[0]
}

func TestAdminCertificateOnDiskLastsADay(t *testing.T) {
	r := deployed(t, "3.5", 1)
	u := r.Unit(0)
	first := r.adminCertificate(u)
	r.Jump(17 * time.Hour)
	r.Settle()
	r.Jump(7 * time.Hour)
	assert.False(t, u.Node.Accepts("http", first))
	assert.True(t, u.Node.Accepts("http", r.adminCertificate(u)), "it is renewed with no event")
	assert.Empty(t, r.effects("reloadcerts"))
}

func TestExpiredCertificatesAreReplacedUnaided(t *testing.T) {
	t.Run("while running", func(t *testing.T) {
		r := deployed(t, "3.5", 3)
		r.Jump(400 * day)
		r.settle()
		r.requireActive()
		r.assertCertificatesValid()
		r.assertStarts(1, 1, 1)
	})
	t.Run("while stopped", func(t *testing.T) {
		r := deployed(t, "3.5", 3)
		r.whileDown(func() { r.Jump(400 * day) })
		r.requireActive()
		r.assertCertificatesValid()
		r.assertStarts(2, 2, 2)
	})
}

func TestRefusedCertificateReloadCostsOneRoll(t *testing.T) {
	for name, age := range map[string]time.Duration{"due": 250 * day, "expired": 400 * day} {
		t.Run(name, func(t *testing.T) {
			r := deployed(t, "3.5", 3)
			r.AnyRestart = true
			for _, u := range r.Units() {
				u.Node.RefusesCertificates = true
			}
			r.Jump(age)
			r.settle()
			r.requireActive()
			r.assertStarts(2, 2, 2)
			r.Jump(200 * day)
			r.assertCertificatesValid()
		})
	}
}

func TestANodeThatIsSilentAfterAReloadIsNotActive(t *testing.T) {
	r := deployed(t, "3.5", 1)
	reloaded := false
	r.Inject = func(call sim.Call) sim.Fault {
		if reloaded && call.To == "api" {
			return sim.Fail
		}
		reloaded = reloaded || strings.HasSuffix(call.What, "http/reloadcerts")
		return sim.None
	}
	r.Config("certificate_lifetime", "48h")
	r.Until("the certificate is reloaded", func() bool { return reloaded })
	r.assertStatus("^waiting: .*no answer")
	r.Inject = nil
	r.settle()
	r.requireActive()
}
