package opensearch

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/keystore"
	"opensearch-charm/internal/node"
	"opensearch-charm/internal/testbench/fake/search"
	"opensearch-charm/internal/testbench/model"
	"opensearch-charm/internal/testbench/sim"
)

// addEntry puts an entry in a unit's keystore, as somebody other than the charm.
func (r rig) addEntry(u *sim.Unit, key string) {
	r.t.Helper()
	entries, err := r.Search.ReadKeystore(u.Machine)
	r.Must(err)
	entries[key] = []byte("theirs")
	data, err := keystore.Encode(entries)
	r.Must(err)
	r.put(u, keystoreFile, data)
}

func TestSecretsAreLiveAndStaySecret(t *testing.T) {
	r := deployed(t, "3.5", 3)
	r.Canary("canary-")
	r.configure("secure_settings", r.addSecret(s3Keys("canary-1")))
	r.assertSecret(secretKey, "canary-1")
	r.updateSecret(s3Keys("canary-2"))
	r.assertSecret(secretKey, "canary-2")
	assert.Len(t, r.effects("reload_secure_settings"), 6)

	r.Effects = nil
	r.updateSecret("# The same entries.\n" + s3Keys("canary-2"))
	assert.Empty(t, r.Effects)

	r.Scale(4)
	r.settle()
	r.assertSecret(secretKey, "canary-2")

	// Neither an error nor an action gives a value away.
	r.updateSecret(secretKey + ": [canary-3")
	r.assertStatus("^blocked: .*line")
	r.assertSecret(secretKey, "canary-2")
	for _, name := range []string{"plan", "list-plugins", "status-detail"} {
		assert.NotContains(t, r.Action(r.Leader(), name, nil).Message, "canary-")
	}

	r.Must(r.Model.SetConfig(sim.App, nil, "secure_settings"))
	r.settle()
	r.requireActive()
	r.assertSecret(secretKey, "")
	r.assertStarts(1, 1, 1, 1)
	assert.Empty(t, r.effects("opensearch-keystore"))
}

func TestASecretThatComesAndGoesDuringABootIsReloaded(t *testing.T) {
	r := deployed(t, "3.5", 1)
	r.configure("secure_settings", r.addSecret(s3Keys("one")))
	r.AnyRestart, r.Effects = true, nil
	r.action(r.Leader(), "restart", nil)
	r.Until("it starts again", func() bool { return r.Unit(0).Starts == 2 })
	for _, value := range []string{"two", "one"} {
		r.Must(r.Model.UpdateSecret("keys", map[string]string{"settings": s3Keys(value)}))
		r.Run(time.Second)
	}
	require.Nil(t, r.Unit(0).Node)
	r.settle()
	assert.NotEmpty(t, r.effects("reload_secure_settings"))
	r.assertSecret(secretKey, "one")
}

func TestSecretIsPickedUpOnceGranted(t *testing.T) {
	r := deployed(t, "3.5", 2)
	uri, err := r.Model.AddSecret("keys", map[string]string{"settings": s3Keys("one")})
	require.NoError(t, err)
	r.configure("secure_settings", uri, "settings", dynamicKey+": 7")
	r.assertStatus("^blocked: .*juju grant-secret " + uri)
	r.assertEffective(dynamicKey, "7")
	r.Must(r.Model.GrantSecret(uri, sim.App))
	r.Run(2 * time.Minute)
	r.requireActive()
	r.assertSecret(secretKey, "one")
	r.settle()
}

func TestRefusedReloadBlocksAndCannotStopABoot(t *testing.T) {
	r := deployed(t, "3.5", 1)
	r.configure("secure_settings", r.addSecret(accessKey+": half"))
	r.assertStatus("^blocked: .*Missing secret key")
	r.Unit(0).KillProcess()
	r.settle()
	require.NotNil(t, r.Cluster())
	r.assertStatus("^blocked: .*Missing secret key")
	r.updateSecret(accessKey + ": half\n" + secretKey + ": other")
	r.requireActive()
	r.assertSecret(accessKey, "half")
}

func TestUndeclaredEntryCannotStopABoot(t *testing.T) {
	t.Run("ours is left out", func(t *testing.T) {
		r := deployed(t, "3.5", 1)
		r.configure("secure_settings", r.addSecret(s3Keys("one")+"no.such.secret: x"))
		r.Unit(0).DeletePod()
		r.settle()
		r.assertStatus(`^blocked: .*no\.such\.secret`)
		r.assertSecret(secretKey, "one")
		r.updateSecret(s3Keys("one"))
		r.requireActive()
	})
	t.Run("somebody else's is removed, and their others stay", func(t *testing.T) {
		r := deployed(t, "3.5", 1)
		u := r.Unit(0)
		for _, key := range []string{"no.such.secret", "s3.client.theirs.access_key", "s3.client.theirs.secret_key"} {
			r.addEntry(u, key)
		}
		r.configure("secure_settings", r.addSecret(s3Keys("one")))
		u.KillProcess()
		r.settle()
		r.requireActive()
		r.assertSecret("s3.client.theirs.access_key", "theirs")
		r.assertSecret(secretKey, "one")
		assert.Contains(t, r.log(), "removing keystore entry no.such.secret")
	})
}

func TestSettingsDoNotWaitForTheKeystore(t *testing.T) {
	for _, call := range []string{"pull /usr/share/opensearch/config/" + keystoreFile, "push /usr/share/opensearch/config/" + keystoreFile, "reload_secure_settings"} {
		t.Run(call, func(t *testing.T) {
			r := deployed(t, "3.5", 1)
			r.failing(call)
			r.configure("secure_settings", r.addSecret(s3Keys("one")), "settings", dynamicKey+": 7")
			r.assertStatus(`^waiting: \(keystore\) will try again`)
			r.assertEffective(dynamicKey, "7")
			assert.Contains(t, r.Unit(0).File("opensearch.yml"), dynamicKey)
			r.Inject = nil
			r.settle()
			r.requireActive()
			r.assertSecret(secretKey, "one")
			r.assertStarts(1)
		})
	}
}

func TestDamagedKeystoreIsMended(t *testing.T) {
	for name, damage := range map[string]func(rig, *sim.Unit){
		"corrupt": func(r rig, u *sim.Unit) { r.put(u, keystoreFile, []byte("junk")) },
		"removed": func(_ rig, u *sim.Unit) { u.Pebble.Files.Remove(u.Machine.ConfigDir + "/" + keystoreFile) },
		"root's": func(r rig, u *sim.Unit) {
			owner := u.Machine.User
			owner.UID, owner.GID = 0, 0
			r.Must(u.Pebble.Files.Chown(u.Machine.ConfigDir+"/"+keystoreFile, owner))
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := deployed(t, "3.5", 1)
			r.configure("secure_settings", r.addSecret(s3Keys("one")))
			damage(r, r.Unit(0))
			r.Unit(0).KillProcess()
			r.settle()
			r.requireActive()
			r.assertSecret(secretKey, "one")
		})
	}
}

func TestUnknownKeystoreFormatIsLeftToTheTool(t *testing.T) {
	r := newRig(t)
	r.Canary("canary-")
	image := r.Images["3.5"]
	image.Files = map[string]string{node.Home + "/config/" + keystoreFile: string(search.FutureKeystore(keystore.Entries{keystore.Seed: []byte("seed")}))}
	r.Images["later"] = image
	r.Deploy("later", model.DeployOptions{})
	r.configure("secure_settings", r.addSecret(s3Keys("canary-1")))
	r.assertSecret(secretKey, "canary-1")
	r.updateSecret(s3Keys("canary-2"))
	r.assertSecret(secretKey, "canary-2")
	r.updateSecret("")
	r.requireActive()
	r.assertSecret(secretKey, "")
	r.assertSecret(keystore.Seed, "seed")
	r.assertStarts(1)
	assert.Empty(t, r.effects("push "+node.Home+"/config/"+keystoreFile))
	_, err := r.Unit(0).Pebble.Files.Stat(node.Home + "/config/charm/entries")
	assert.Error(t, err, "the values' files are gone")
}
