package opensearch

import (
	"crypto/x509"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/testbench/fake/search"
	fake "opensearch-charm/internal/testbench/fake/world"
	"opensearch-charm/internal/testbench/model"
	"opensearch-charm/internal/testbench/sim"
)

// What the charm costs Juju. The rig runs no update-status unasked, and its hooks
// take no time, so no two changes ever merge into one hook. It leaves out the two
// hooks of the readiness check, which "make bench" counts.

// hooksIn lets time pass, and returns the most hooks that any unit has run in it.
func hooksIn(r *sim.Rig, d time.Duration) int {
	for _, u := range r.Units() {
		u.Hooks = 0
	}
	r.Run(d)
	most := 0
	for _, u := range r.Units() {
		most = max(most, u.Hooks)
	}
	return most
}

func TestThreeUnitsDeployInAtMost25HooksEach(t *testing.T) {
	for _, image := range []string{"2.19", "3.5"} {
		r := newRig(t)
		r.Deploy(image, model.DeployOptions{Units: 3})
		assert.LessOrEqual(t, hooksIn(r.Rig, 10*time.Minute), 25, image)
		r.requireActive()
	}
}

func TestAMistakeInAnOptionCostsNoHookUntilItIsMended(t *testing.T) {
	t.Parallel()
	r := deployed(t, "3.5", 2)
	secret := func(name, key, text string) string {
		uri := fake.Must(r.Model.AddSecret(name, map[string]string{key: text}))
		r.Must(r.Model.GrantSecret(uri, sim.App))
		return uri
	}
	for _, mistake := range [][2]string{
		{"heap_size", "plenty"},
		{"profile", "fast"},
		{"roles", "king"},
		{"cluster_name", "another"},
		{"certificate_lifetime", "long"},
		{"expose_external", "yes"},
		{"volume_claim_delete_policy", "Shred"},
		{"suspend", "7"},
		{"settings", "{"},
		{"settings", "no.such.key: 1"},
		{"settings", dynamicKey + ": many"},
		{"settings", staticKey + ": many"},
		{"plugins", "{"},
		{"plugins", "no-such-plugin: true"},
		{"secure_settings", "secret:" + strings.Repeat("0", 20)},
		{"secure_settings", secret("wrong-key", "other", "x")},
		{"secure_settings", secret("wrong-text", "settings", "{")},
		{"secure_settings", secret("half", "settings", accessKey+": half")},
		{"backup_schedule", "often"},
		{"backup_schedule", "0 3 * * *"},
		{"backup_retention", "long"},
	} {
		r.configure(mistake[:]...)
		assert.Regexp(t, "^blocked", r.Leader().Status(), mistake)
		assert.Zero(t, hooksIn(r.Rig, 10*time.Minute), "%q: %q", mistake, r.Statuses())
		r.Must(r.Model.SetConfig(sim.App, nil, mistake[0]))
		r.settle()
		r.requireActive()
	}
}

func TestAMistakeAtDeploymentCostsNoHookUntilItIsMended(t *testing.T) {
	for option, mistake := range map[string]string{"heap_size": "plenty", "settings": "no.such.key: 1", "roles": "data", "init_hold": "true"} {
		r := newRig(t)
		r.Deploy("3.5", model.DeployOptions{Units: 2, Config: map[string]string{option: mistake}})
		r.settle()
		r.assertStatus("^blocked")
		assert.Zero(t, hooksIn(r.Rig, 10*time.Minute), "%s: %q", option, r.Statuses())
		r.Must(r.Model.SetConfig(sim.App, nil, option))
		r.settle()
		r.requireActive()
	}
}

// awaitGrant names a secret that is not granted, and returns what grants it.
func awaitGrant(r *sim.Rig) (end func()) {
	uri := fake.Must(r.Model.AddSecret("keys", map[string]string{"settings": s3Keys("one")}))
	r.Config("secure_settings", uri)
	return func() { r.Must(r.Model.GrantSecret(uri, sim.App)) }
}

// serveSnapshots gives the fake an empty store, which answers only while up is set.
func serveSnapshots(r rig, up *bool) {
	r.Search.HandleElected("PUT /_snapshot/{name}", func(call search.Request) (int, any) {
		var definition json.RawMessage
		r.Must(json.NewDecoder(call.Body).Decode(&definition))
		r.Search.Repositories[call.PathValue("name")] = definition
		return http.StatusOK, nil
	})
	r.Search.HandleElected("DELETE /_snapshot/{name}", func(call search.Request) (int, any) {
		delete(r.Search.Repositories, call.PathValue("name"))
		return http.StatusOK, nil
	})
	r.Search.HandleElected("/_snapshot/{name}/{snapshot}", func(search.Request) (int, any) {
		if !*up {
			return search.Fail(http.StatusInternalServerError, "sdk_client_exception", "Connection refused")
		}
		return http.StatusOK, map[string]any{"snapshot": map[string]string{"state": "SUCCESS"}}
	})
}

func TestAWaitForWhatSendsNoEventSlowsDownAndStillEnds(t *testing.T) {
	waits := map[string]func(rig) (end func()){
		"a grant": func(r rig) func() { return awaitGrant(r.Rig) },
		"an S3 server": func(r rig) func() {
			up := false
			serveSnapshots(r, &up)
			fleetRig{r}.relateS3(sim.App, "key")
			return func() { up = true }
		},
	}
	for name, begin := range waits {
		t.Run(name, func(t *testing.T) {
			r := deployed(t, "3.5", 2)
			end := begin(r)
			r.Run(5 * time.Second)
			assert.GreaterOrEqual(t, hooksIn(r.Rig, 45*time.Second), 3, "a short wait ends soon")
			assert.LessOrEqual(t, hooksIn(r.Rig, 10*time.Minute), 7)
			assert.LessOrEqual(t, hooksIn(r.Rig, time.Hour), 36)
			assert.Regexp(t, "^blocked", r.Leader().Status())

			// The worst moment is just after a look.
			hooks := r.Leader().Hooks
			r.Until("the leader looks again", func() bool { return r.Leader().Hooks > hooks })
			end()
			r.Run(2 * time.Minute)
			r.requireActive()
		})
	}
}

func TestAMistakeInAnOptionDoesNotHideAWait(t *testing.T) {
	r, up := deployed(t, "3.5", 1), false
	serveSnapshots(r, &up)
	fleetRig{r}.relateS3(sim.App, "key")
	r.configure("backup_retention", "long")
	require.NotContains(t, r.Search.Repositories, "s3-repository")
	up = true
	r.Run(2 * time.Minute)
	assert.Contains(t, r.Search.Repositories, "s3-repository")
	r.assertStatus("^blocked: .*backup_retention")
}

func TestANewWaitDoesNotInheritTheSlownessOfAnOldOne(t *testing.T) {
	r := deployed(t, "3.5", 1)
	awaitGrant(r.Rig)
	r.Run(time.Hour)
	r.failOnce("PUT /_cluster/settings")
	r.Config("settings", dynamicKey+": 7")
	r.Run(20 * time.Second)
	assert.Nil(t, r.Inject)
	r.assertEffective(dynamicKey, "7")
}

// assertNoSecretIsRead runs hooks of many kinds on every unit, in none of which a
// secret changes. The main's name is given.
func (r rig) assertNoSecretIsRead(main string) {
	r.t.Helper()
	r.Settle()
	r.requireActive()
	r.SecretGets, r.Hooks = 0, 0
	r.Repeat()
	r.ConfigOf(main, "settings", dynamicKey+": 7\n"+staticKey+": 77")
	r.settle()
	r.assertEffective(staticKey, "77")
	r.Run(time.Hour)
	require.Greater(r.t, r.Hooks, 4*len(r.Units()))
	assert.Zero(r.t, r.SecretGets)
}

func TestNoSecretIsReadInAHookWhereNoneChanged(t *testing.T) {
	t.Run("the charm's, the operator's, the clients', the scraper's and a certificate's", func(t *testing.T) {
		r := serving(t, 2)
		r.configure("secure_settings", r.addSecret(s3Keys("one")))
		client := r.relateClient("app", "index", "logs")
		// This one gets its password in the databag.
		r.relateOther("plain", "requires: {search: {interface: opensearch_client}}").publish("index", "plain")
		r.relateScraper("scraper")
		// A renewal would change a secret.
		r.relateSigner(func(s *signer) { s.spoil = func(c *x509.Certificate) { c.NotAfter = c.NotAfter.AddDate(0, 1, 0) } })
		r.assertNoSecretIsRead(sim.App)
		assert.True(t, client.works())
	})
	t.Run("those for backups", func(t *testing.T) {
		r, up := deployed(t, "3.5", 2), true
		serveSnapshots(r, &up)
		s3 := fleetRig{r}.relateS3(sim.App, "in-clear")
		s3.offerKeys("hidden")
		r.assertNoSecretIsRead(sim.App)
		r.assertSecret(defaultSecretKey, "hidden")
	})
	t.Run("a plugin's", func(t *testing.T) {
		r := deployWithMailer(t, 2, "")
		r.configure("plugins", "mail: {login: "+r.addSecret("one")+"}")
		r.assertNoSecretIsRead(sim.App)
		r.assertSecret("mail.password", "one")
	})
	t.Run("those of a large deployment", func(t *testing.T) {
		f := newFleet(t).usual(1)
		f.giveKeys("main", "keys", s3Keys("one"))
		f.assertNoSecretIsRead("main")
		f.assertSecret(secretKey, "one")
	})
}

// BenchmarkCounts reports the counts that would take real programs too long.
// "make bench" reads its metrics.
func BenchmarkCounts(b *testing.B) {
	active := func() *sim.Rig {
		r := sim.New(b, buildIn, charmFiles(), 0)
		b.Cleanup(r.Close)
		r.Deploy("3.5", model.DeployOptions{Units: 3})
		r.Settle()
		return r
	}
	all := func(r *sim.Rig, state string) bool {
		return !slices.ContainsFunc(r.Statuses(), func(status string) bool { return !strings.HasPrefix(status, state) })
	}
	for b.Loop() {
		r := active()
		r.Config("heap_size", "plenty")
		r.Until("all are blocked", func() bool { return all(r, "blocked") })
		b.ReportMetric(float64(hooksIn(r, 10*time.Minute)), "hooks/mistake")

		r = active()
		grant := awaitGrant(r)
		r.Until("all are blocked", func() bool { return all(r, "blocked") })
		b.ReportMetric(float64(hooksIn(r, 10*time.Minute)), "hooks/first-wait")
		b.ReportMetric(float64(hooksIn(r, 10*time.Minute)), "hooks/later-wait")
		hooks := r.Hooks
		r.Until("all have looked again", func() bool { return r.Hooks >= hooks+len(r.Units()) })
		grant()
		granted := r.Now()
		r.Until("all are active", func() bool { return all(r, "active") })
		b.ReportMetric(r.Now().Sub(granted).Seconds(), "s/notice")
	}
}
