package node

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/setting"
)

var verdicts = setting.Verdicts{"live": setting.Dynamic, "static": setting.Static}

// boot reads words such as "key=1" as settings, and "key:1" as keystore entries.
func boot(words string) Boot {
	b := Boot{Inputs: Inputs{Settings: setting.Map{}}}
	b.Secrets.Entries = map[string]Entry{}
	for word := range strings.FieldsSeq(words) {
		if key, value, ok := strings.Cut(word, "="); ok {
			b.Inputs.Settings[key] = setting.Text(value)
		} else if key, digest, ok := strings.Cut(word, ":"); ok {
			b.Secrets.Entries[key] = Entry{Digest: digest, Static: key == "static"}
		}
	}
	return b
}

func TestRestartReasons(t *testing.T) {
	for _, test := range []struct{ running, staged, covered, want string }{
		{"static=1 live=1 key:1", "static=1 live=2 key:2", "", ""},
		{"", "live=1", "", ""},
		{"static=1", "static=2 unjudged=1", "", "static,unjudged"},
		{"static=1 live=1", "", "", "live,static"},
		{"live=1", "", "live", ""},
		{"static:1", "static:2", "", "secure settings"},
	} {
		assert.Equal(t, test.want, strings.Join(RestartReasons(boot(test.running), boot(test.staged), verdicts, strings.Fields(test.covered)), ","), test)
	}
	for _, test := range []struct {
		staged Boot
		want   string
	}{
		{Boot{HeapMiB: 512}, "heap"},
		{Boot{Inputs: Inputs{Roles: Roles{"data"}}}, "roles"},
		{Boot{Inputs: Inputs{Unload: []string{"knn"}}}, "plugins"},
		{Boot{Inputs: Inputs{Install: map[string]string{"knn": "digest"}}}, "plugins"},
		{Boot{Restarts: 2}, "restart requested"},
		{Boot{Epoch: "new", Reloadable: Reloadable{Certificates: Certificates{HTTP: "new"}}}, ""},
	} {
		assert.Equal(t, test.want, strings.Join(RestartReasons(Boot{Restarts: 1}, test.staged, verdicts, nil), ","))
	}
}

func TestWithLiveTakesOnlyLiveSettings(t *testing.T) {
	old := boot("static=1 live=1").Inputs
	assert.Equal(t, boot("static=1 live=2").Inputs, old.WithLive(boot("static=2 new=2 live=2").Inputs, verdicts))
	assert.Equal(t, boot("static=1").Inputs, old.WithLive(Inputs{}, verdicts))
	assert.Equal(t, boot("static=1").Inputs, old.Static(verdicts))
	assert.Len(t, old.Settings, 2)
}

func TestBlameTakesTheNarrowestSuspect(t *testing.T) {
	for name, test := range map[string]struct {
		good, failed, reason string
		rejected             bool
		withheld             string
	}{
		"changed inputs go back":         {"static=1", "static=2", "bad [static]", true, ""},
		"a named entry goes first":       {"", "static=2 key:1 other:1", "unknown secure setting [key]", false, "key"},
		"a suggested entry stays":        {"", "ke:1 key:1", "unknown secure setting [ke] did you mean [key]?", false, "ke"},
		"a stranger's entry is not ours": {"", "static=2 key:1", "unknown secure setting [theirs]", false, ""},
		"a setting that used to boot":    {"old=1 older=1", "old=1 older=1", "unknown setting [old]", false, "old"},
		"a live setting in the file":     {"", "live=1", "bad [live]", false, "live"},
		"changed entries come last":      {"same:1 key:1", "same:1 key:2 new:1", "no names", false, "key new"},
		"a file ahead of its record":     {"", "key:1", "unknown setting [new]", false, ""},
		"nothing changed":                {"static=1 key:1", "static=1 key:1", "disk full", false, ""},
	} {
		var ledger Ledger
		ledger.Served(boot(test.good), verdicts)
		ledger.Blame(Failure{Run: "1", Boot: boot(test.failed), Reason: test.reason}, Inputs{}, verdicts)
		assert.Equal(t, test.rejected, ledger.Rejected != nil, name)
		assert.Equal(t, test.withheld, strings.Join(slices.Sorted(maps.Keys(ledger.Withheld)), " "), name)
	}
}

func TestEachFurtherFailureTakesTheNextSuspect(t *testing.T) {
	var ledger Ledger
	baseline, wanted := boot("a=1 b=1").Inputs, boot("static=2").Inputs
	for run, failure := range []struct{ boot, reason, withheld string }{
		{"static=2 key:1", "no names", ""},
		{"a=1 b=1 key:1", "unknown setting [a]", "a"},
		{"b=1 key:1", "no names", "a key"},
	} {
		for range 2 {
			ledger.Blame(Failure{Run: fmt.Sprint(run), Boot: boot(failure.boot), Reason: failure.reason}, baseline, verdicts)
			assert.Equal(t, failure.withheld, strings.Join(slices.Sorted(maps.Keys(ledger.Withheld)), " "))
			require.Equal(t, &Rejection{Inputs: wanted, Fallback: baseline, Reason: "no names"}, ledger.Rejected)
		}
	}
	assert.True(t, ledger.Rejected.Covers(boot("static=2 live=9").Inputs, "", verdicts))
	assert.False(t, ledger.Rejected.Covers(boot("static=3").Inputs, "", verdicts))
	assert.False(t, ledger.Rejected.Covers(wanted, "new image", verdicts))
}
