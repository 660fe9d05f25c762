package api

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAReloadIsJudgedByTheEntriesInQuestion(t *testing.T) {
	const (
		azure = "If you want to use an azure repository, you need to define a client configuration."
		half  = "Missing secret key for s3 client [a]"
	)
	s3 := []string{"s3.client.a.access_key"}
	for name, c := range map[string]struct {
		exception     string
		entries, want []string
	}{
		"azure has no account":   {`{"reason":"` + azure + `"}`, s3, []string{}},
		"our azure key has none": {`{"reason":"` + azure + `"}`, []string{"azure.client.a.key"}, []string{azure}},
		"azure hides ours":       {`{"reason":"` + azure + `","suppressed":[{"reason":"x","caused_by":{"reason":"` + half + `"}}]}`, s3, []string{half}},
		"ours hides azure":       {`{"reason":"` + half + `","suppressed":[{"reason":"` + azure + `"}]}`, s3, []string{half}},
		"somebody else's S3 key": {`{"reason":"` + half + `"}`, []string{"mail.password"}, []string{}},
		"no plugin got to read":  {`{"reason":"Keystore is missing"}`, s3, []string{"Keystore is missing"}},
	} {
		client, _ := answering(http.StatusOK, `{"nodes":{"id":{"reload_exception":`+c.exception+`}}}`)
		var refused *ReloadError
		require.ErrorAs(t, client.ReloadKeystore(t.Context()), &refused, name)
		assert.Equal(t, c.want, refused.About(c.entries), name)
	}
}
