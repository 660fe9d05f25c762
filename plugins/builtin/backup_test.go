package builtin

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"opensearch-charm/juju"
	"opensearch-charm/plugins"
)

// s3Provider is the hook tools of a unit that is related to a provider with
// this databag, or to none if it is nil.
type s3Provider juju.Bag

func (p s3Provider) Run(tool string, _ []string, _ []byte) (juju.Output, error) {
	answers := map[string]any{"relation-list": "s3", "relation-get": p}
	if p != nil {
		answers["relation-ids"] = []string{"s3-credentials:1"}
	}
	out, err := json.Marshal(answers[tool])
	return juju.Output{Stdout: out}, err
}

func resolveBackup(t *testing.T, provider s3Provider, installed, option string) plugins.Source {
	in := plugins.Input{Juju: juju.NewClient(juju.Hook{Unit: "db/0"}, provider), Version: "3.5.0", Installed: map[string]plugins.Installed{installed: {}}}
	for _, source := range plugins.Load().Resolve(t.Context(), in, plugins.Config{Plugins: option}).Sources {
		if source.Name == "backup" {
			return source
		}
	}
	require.FailNow(t, "the backup plugin is not registered")
	return plugins.Source{}
}

func TestBackupDiff(t *testing.T) {
	provider := s3Provider{"access-key": "007", "secret-key": "SK", "bucket": "snaps"}
	source := resolveBackup(t, provider, "repository-s3", "")
	require.NoError(t, source.Err)
	assert.Equal(t, map[string][]byte{"s3.client.default.access_key": []byte("007"), "s3.client.default.secret_key": []byte("SK")}, source.Diff.Secrets)

	source = resolveBackup(t, provider, "reindex", "")
	require.ErrorContains(t, source.Err, "the image has no repository-s3 plugin")
	assert.Empty(t, source.Diff.Secrets)

	for name, source := range map[string]plugins.Source{
		"unrelated":            resolveBackup(t, nil, "repository-s3", ""),
		"unrelated, no plugin": resolveBackup(t, nil, "reindex", ""),
		"off":                  resolveBackup(t, provider, "repository-s3", "backup: false"),
	} {
		require.NoError(t, source.Err, name)
		assert.Empty(t, source.Diff.Secrets, name)
	}
}

// Were it off, its Call would remove the repository.
func TestBackupStaysOnWhileThePluginsOptionIsUnreadable(t *testing.T) {
	assert.True(t, resolveBackup(t, nil, "repository-s3", "[").Input.Enabled)
}

func TestBackupActionsAreDeclared(t *testing.T) {
	text, err := os.ReadFile("../../actions.yaml")
	require.NoError(t, err)
	var declared map[string]yaml.Node
	require.NoError(t, yaml.Unmarshal(text, &declared))
	actions := backups{}.Actions()
	assert.Len(t, actions, 5)
	for name := range actions {
		assert.Contains(t, declared, name)
	}
}
