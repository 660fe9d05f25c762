package relations

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/pki"
	"opensearch-charm/juju"
)

func FuzzClientBag(f *testing.F) {
	f.Add("", "logs", "admin", `["username"]`, "")
	f.Add("v1", "", "", "", `[{"resource":"logs","salt":"s"},{"resource":"other","request-id":"a"}]`)
	f.Add("v1", "", "", "", `[null,null]`)
	f.Fuzz(func(t *testing.T, version, index, roles, secrets, requests string) {
		client := parseClient(juju.Bag{"version": version, "index": index, "extra-user-roles": roles, "requested-secrets": secrets, "requests": requests})
		assert.False(t, client.Asked && client.Err != nil)
		ids := map[string]bool{}
		for _, request := range client.Requests {
			assert.False(t, ids[request.ID], "two requests would share a user")
			if ids[request.ID] = true; request.Err == nil {
				assert.NotEmpty(t, request.Index)
			}
		}
	})
}

func FuzzEntityPermissions(f *testing.F) {
	f.Add(`[{"resource_name":"logs-*","resource_type":"index_permissions","privileges":["read"]}]`)
	f.Add(`[null,{"privileges":[7]}]`)
	f.Fuzz(func(t *testing.T, text string) {
		for _, permission := range parseClient(juju.Bag{"index": "a", "entity-type": "USER", "entity-permissions": text}).Requests[0].Entity.Permissions {
			assert.Regexp(t, `^[^./$][^$]*$`, permission.Pattern)
			assert.NotEmpty(t, permission.Actions)
		}
	})
}

func FuzzS3Bag(f *testing.F) {
	f.Add("/snaps/", "a//b/", "HOST:9000/s3/", `[""]`)
	f.Add("snaps", "", "https://[::1]", `["AAAA"]`)
	f.Add("snaps", "", "http://user:password@host", "")
	f.Fuzz(func(t *testing.T, bucket, path, endpoint, chain string) {
		got, err := parseS3(juju.Bag{"bucket": bucket, "path": path, "endpoint": endpoint, "tls-ca-chain": chain}, "ours")
		if err != nil {
			return
		}
		assert.NotContains(t, got.Bucket, "/")
		assert.Equal(t, strings.Trim(got.Path, "/"), got.Path)
		assert.Regexp(t, `^$|^https?://[^@/]+(/.*[^/])?$`, got.Endpoint)
		if got.CAChain != "" {
			_, err := pki.ParseCertificates(got.CAChain)
			require.NoError(t, err)
		}
	})
}
