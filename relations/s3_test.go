package relations_test

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"opensearch-charm/internal/pki"
	"opensearch-charm/juju"
	"opensearch-charm/relations"
)

// s3Tools is the hook tools of unit db/0, with one s3 relation.
type s3Tools struct {
	follower     bool
	theirs, ours juju.Bag
	secret       map[string]string
	writes       int
}

func (s *s3Tools) handler() *relations.S3 {
	return relations.NewS3(juju.NewClient(juju.Hook{Unit: "db/0"}, s), "s3", nil)
}

func (s *s3Tools) Run(tool string, args []string, stdin []byte) (juju.Output, error) {
	answer := map[string]any{
		"is-leader": !s.follower, "relation-ids": []string{"s3:7"}, "relation-list": "store", "relation-get": s.theirs, "secret-get": s.secret,
	}[tool]
	switch {
	case tool == "relation-get" && slices.Contains(args, "db"):
		answer = s.ours
	case tool == "secret-get" && s.secret == nil:
		return juju.Output{Code: 1, Stderr: []byte("ERROR permission denied")}, nil
	case tool == "relation-set":
		s.writes++
		err := yaml.Unmarshal(stdin, &s.ours)
		maps.DeleteFunc(s.ours, func(_, value string) bool { return value == "" })
		return juju.Output{}, err
	}
	out, err := json.Marshal(answer)
	return juju.Output{Stdout: out}, err
}

func s3Offer(key, value string) *relations.S3 {
	bag := juju.Bag{"access-key": "0012345", "secret-key": "1e5", "bucket": "snaps"}
	bag[key] = value
	return (&s3Tools{theirs: bag}).handler()
}

func TestS3NamesABucketUntilTheProviderIsKnownToBeNew(t *testing.T) {
	tools := &s3Tools{}
	for _, step := range []struct {
		theirs juju.Bag
		bucket string
	}{
		{juju.Bag{}, "relation-7"},
		{juju.Bag{"version": "1"}, ""},
		{juju.Bag{"data": "{}"}, "relation-7"},
		{juju.Bag{"version": "0"}, "relation-7"},
		{juju.Bag{"version": "1", "bucket": "snaps"}, ""},
	} {
		tools.theirs = step.theirs
		require.NoError(t, tools.handler().Publish())
		assert.Equal(t, step.bucket, tools.ours["bucket"], step.theirs)
		assert.Equal(t, "1", tools.ours["version"])
		assert.JSONEq(t, `["access-key", "secret-key"]`, tools.ours["requested-secrets"])

		writes := tools.writes
		require.NoError(t, tools.handler().Publish())
		assert.Equal(t, writes, tools.writes)
	}

	follower := &s3Tools{follower: true}
	require.NoError(t, follower.handler().Publish())
	assert.Zero(t, follower.writes)
}

func TestS3PrefersTheSecret(t *testing.T) {
	tools := &s3Tools{theirs: juju.Bag{"secret-extra": "secret://model/abc", "access-key": "stale", "secret-key": "stale", "bucket": "snaps"}}
	ready, err := tools.handler().Ready()
	require.NoError(t, err)
	assert.False(t, ready, "the secret is not granted")

	tools.secret = map[string]string{"access-key": "AK", "secret-key": "SK\n"}
	connection, err := tools.handler().Connection()
	require.NoError(t, err)
	assert.Equal(t, &relations.S3Connection{AccessKey: "AK", SecretKey: "SK", Bucket: "snaps"}, connection)
	assert.Equal(t, "s3://snaps", fmt.Sprintf("%+v", connection))

	for id, want := range map[juju.SecretID]bool{"secret:abc": true, "secret:other": false} {
		watched, err := tools.handler().Watches(id)
		require.NoError(t, err)
		assert.Equal(t, want, watched, id)
	}
}

func TestS3Spellings(t *testing.T) {
	for _, c := range []struct {
		key, value string
		want       relations.S3Connection
	}{
		{"endpoint", "rgw.test:8443/", relations.S3Connection{Endpoint: "https://rgw.test:8443"}},
		{"endpoint", " HTTP://RGW.test// ", relations.S3Connection{Endpoint: "http://rgw.test"}},
		{"endpoint", "[::1]:9000", relations.S3Connection{Endpoint: "https://[::1]:9000"}},
		{"path", "//prod///a b/", relations.S3Connection{Path: "prod/a b"}},
		{"path", "/", relations.S3Connection{}},
		{"s3-uri-style", "Path", relations.S3Connection{URIStyle: "path"}},
		{"s3-uri-style", "virtual", relations.S3Connection{URIStyle: "host"}},
		{"tls-ca-chain", "[]", relations.S3Connection{}},
		{"attributes", "not JSON", relations.S3Connection{}},
	} {
		c.want.AccessKey, c.want.SecretKey, c.want.Bucket = "0012345", "1e5", "snaps"
		connection, err := s3Offer(c.key, c.value).Connection()
		require.NoError(t, err, c.value)
		assert.Equal(t, &c.want, connection, c.value)
	}
}

func TestS3ChainInEachForm(t *testing.T) {
	var pems, encoded, ders []string
	for _, name := range []string{"root", "other"} {
		ca, err := pki.NewCA(name, time.Now())
		require.NoError(t, err)
		block, _ := pem.Decode([]byte(ca.CertPEM()))
		pems = append(pems, ca.CertPEM())
		encoded = append(encoded, base64.StdEncoding.EncodeToString([]byte(ca.CertPEM())))
		ders = append(ders, base64.StdEncoding.EncodeToString(block.Bytes))
	}
	inJSON := func(value any) string {
		text, err := json.Marshal(value)
		require.NoError(t, err)
		return string(text)
	}
	bundle := pems[0] + pems[1]
	for name, text := range map[string]string{
		"list of PEM": inJSON(pems), "list of base64": inJSON(encoded), "list of DER": inJSON(ders),
		"bare": bundle, "JSON string": inJSON(bundle), "base64": base64.StdEncoding.EncodeToString([]byte(bundle)),
	} {
		connection, err := s3Offer("tls-ca-chain", text).Connection()
		require.NoError(t, err, name)
		assert.Equal(t, pki.Bundle(bundle), connection.CAChain, name)
	}
}

func TestS3Refusals(t *testing.T) {
	for _, c := range []struct {
		key, value string
		state      juju.State
		message    string
	}{
		{"secret-key", "", juju.StateWaiting, "waiting for keys"},
		{"bucket", "", juju.StateBlocked, "bucket is not set"},
		{"bucket", "relation-7", juju.StateBlocked, "bucket is not set"},
		{"bucket", "s3://snaps", juju.StateBlocked, "not the name of a bucket"},
		{"endpoint", "ftp://rgw.test", juju.StateBlocked, "endpoint is not of the form"},
		{"endpoint", "https://me:hunter2@rgw.test", juju.StateBlocked, "endpoint is not of the form"},
		{"s3-uri-style", "sideways", juju.StateBlocked, `"sideways"`},
		{"tls-ca-chain", `["-----BEGIN CERTIFICATE-----\nMIIB"]`, juju.StateBlocked, "tls-ca-chain is damaged"},
	} {
		_, err := s3Offer(c.key, c.value).Connection()
		var status juju.Status
		require.ErrorAs(t, err, &status, c.value)
		assert.Equal(t, c.state, status.State, c.value)
		assert.Contains(t, status.Message, c.message)
		assert.NotContains(t, status.Message, "hunter2")
	}
}

// A request for a bucket would override the choice of a GCS provider.
func TestAzureNamesAContainerAndGCSNoBucket(t *testing.T) {
	request := juju.Bag{"version": "1", "requested-secrets": `["secret-key"]`}
	tools := &s3Tools{theirs: juju.Bag{}}
	require.NoError(t, relations.NewGCS(juju.NewClient(juju.Hook{Unit: "db/0"}, tools), "s3", nil).Publish())
	assert.Equal(t, request, tools.ours)
	request["container"] = "relation-7"
	require.NoError(t, relations.NewAzureStorage(juju.NewClient(juju.Hook{Unit: "db/0"}, tools), "s3", nil).Publish())
	assert.Equal(t, request, tools.ours)
}
