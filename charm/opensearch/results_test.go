package opensearch

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"opensearch-charm/internal/testbench/sim"
)

// The keys are those of the last release. The backup actions need a real store,
// so tests/e2e/testdata/released.txtar has theirs.
func TestActionsKeepTheirReleasedResultKeys(t *testing.T) {
	r := upgradable(t, "3.5", 3)
	gives := func(u *sim.Unit, action string, keys ...string) {
		t.Helper()
		results := r.action(u, action, nil)
		for _, key := range keys {
			assert.NotEmpty(t, results[key], "%s gives no %s", action, key)
		}
		r.Settle()
	}
	gives(r.Leader(), "get-password", "username", "password", "ca-chain")
	gives(r.Leader(), "set-password", "username", "password", "admin-password")
	gives(r.Leader(), "status-detail", "status", "components")
	r.AnyRestart = true
	gives(r.Leader(), "restart", "status")

	r.configure("plugins", "no-such-plugin: true")
	gives(r.Leader(), "list-plugins", "plugins", "warnings")
	r.configure("plugins", "", "settings", "node.name: mine")
	gives(r.Leader(), "plan", "plan", "restart", "warnings")
	r.configure("settings", "")

	r.Images["3.4"] = sim.Image{Version: "3.4.0", Plugins: r.Images["3.5"].Plugins}
	gives(r.Leader(), "pre-upgrade-check", "result")
	r.refresh("3.4")
	r.pace()
	gives(r.Unit(2), "force-refresh-start", "result")
	gives(r.Leader(), "resume-upgrade", "result")
}
