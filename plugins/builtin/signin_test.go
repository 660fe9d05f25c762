package builtin

import (
	"errors"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/stored"
	"opensearch-charm/plugins"
)

func TestRolesMappingAsPeopleTypeIt(t *testing.T) {
	for _, text := range []string{
		`{"007": "readall", "a.b@example.org": ["readall", "logstash"]}`,
		"\ufeff007: readall # A number stays a name.\r\na.b@example.org:\r\n- logstash\r\n- ' readall'\r\n",
	} {
		subjects, mistakes := parseRolesMapping(text)
		require.Empty(t, mistakes)
		assert.Equal(t, map[string][]string{"readall": {"007", "a.b@example.org"}, "logstash": {"a.b@example.org"}}, subjects)
	}
	_, mistakes := parseRolesMapping("'*': readall\n/a.*/: readall\nbob:\ncarol: {a: b}\ndave: readall")
	assert.Regexp(t, `^line 1: .*no pattern\nline 2: .*no pattern\nline 3: .*role's name.*\nline 4: .*role's name.*$`, errors.Join(mistakes...).Error())
}

// The file is what deployments hold, so it never changes.
func TestVersion1OfAFindingIsStillRead(t *testing.T) {
	sample, err := os.ReadFile("testdata/v1/finding.json")
	require.NoError(t, err)
	assert.JSONEq(t, string(sample), string(stored.Encode(lastFinding(plugins.Input{Remembered: string(sample)}))))
}
