package backup

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/api"
	"opensearch-charm/juju"
	"opensearch-charm/relations"
)

func TestS3Settings(t *testing.T) {
	private := relations.S3Connection{Bucket: "snaps", Endpoint: "http://rgw.test:8080", Path: "prod", StorageClass: "STANDARD_IA"}
	common := juju.Bag{
		"bucket": "snaps", "base_path": "prod", "endpoint": "http://rgw.test:8080", "protocol": "http",
		"region": "us-east-1", "path_style_access": "true", "storage_class": "standard_ia", "shard_path_type": "FIXED",
	}
	from31 := with(common, "server_side_encryption_type", "bucket_default")
	from33 := with(from31, "s3_async_client_type", "netty", "legacy_md5_checksum_calculation", "true")
	for version, want := range map[string]juju.Bag{"2.19.1": common, "3.0.0": common, "3.1.0": from31, "3.5.0-SNAPSHOT": from33, "3.10.0": from33} {
		assert.Equal(t, want, juju.Bag(s3Store(private, s3Options{}, version).Settings), version)
	}

	private.URIStyle = "host"
	assert.Equal(t, "false", s3Store(private, s3Options{}, "2.19.1").Settings["path_style_access"])

	assert.Equal(t, map[string]string{
		"bucket": "snaps", "endpoint": "https://s3.eu-west-1.amazonaws.com", "protocol": "https", "region": "eu-west-1",
		"path_style_access": "false", "shard_path_type": "FIXED",
	}, s3Store(relations.S3Connection{Bucket: "snaps", Region: "eu-west-1"}, s3Options{}, "2.19.1").Settings)
}

func TestAnImageWithNoS3PluginGivesNoStore(t *testing.T) {
	f := newFake(t, "first", bucket{})
	s := f.hook()
	s.In.Installed = nil
	store, err := s.store()
	assert.Nil(t, store)
	require.ErrorContains(t, err, "the image has no repository-s3 plugin")
	require.Equal(t, err, s.Reconcile(t.Context()))
	assert.Empty(t, f.repositories)
}

func TestS3Options(t *testing.T) {
	const kind, key = "server_side_encryption_type", "server_side_encryption_kms_key_id"
	for _, c := range []struct {
		version     string
		given, want juju.Bag
	}{
		{"2.19.1", juju.Bag{"s3_encryption": "aes256"}, juju.Bag{"server_side_encryption": "true"}},
		{"3.0.0", juju.Bag{"s3_encryption": "SSE-S3"}, juju.Bag{"server_side_encryption": "true"}},
		{"3.1.0", juju.Bag{"s3_encryption": " AES256 "}, juju.Bag{kind: "AES256"}},
		{"3.8.0", juju.Bag{}, juju.Bag{kind: "bucket_default", "storage_class": "onezone_ia"}},
		{"3.1.0", juju.Bag{"s3_encryption": "KMS", "s3_kms_key_id": "alias/Mine"}, juju.Bag{kind: "aws:kms", key: "alias/Mine"}},
		{"3.5.0", juju.Bag{"s3_kms_key_id": "1"}, juju.Bag{kind: "aws:kms", key: "1"}},
		{"2.19.1", juju.Bag{"s3_storage_class": "STANDARD_IA"}, juju.Bag{"storage_class": "standard_ia"}},
	} {
		f := newFake(t, "first", bucket{})
		f.version, f.pluginOptions, f.bag = c.version, c.given, with(offered, "storage-class", "ONEZONE_IA")
		f.settled()
		assert.Subset(t, juju.Bag(f.repositories["s3-repository"].Settings), c.want, c)
	}
}

func TestMistakesInS3OptionsAreToldAtOnceAndRegisterNothing(t *testing.T) {
	for _, c := range []struct {
		version, want string
		given         juju.Bag
	}{
		{"3.0.0", "need OpenSearch 3.1: make KMS the bucket's default", juju.Bag{"s3_kms_key_id": "1"}},
		{"3.5.0", "needs backup.s3_kms_key_id", juju.Bag{"s3_encryption": "aws:kms"}},
		{"3.5.0", "needs s3_encryption aws:kms", juju.Bag{"s3_encryption": "AES256", "s3_kms_key_id": "1"}},
		{"3.5.0", "or bucket_default; backup.s3_storage_class must be one of", juju.Bag{"s3_encryption": "true", "s3_storage_class": "glacier"}},
	} {
		for _, bag := range []juju.Bag{offered, nil} {
			f := newFake(t, "first", bucket{})
			f.version, f.pluginOptions, f.bag = c.version, c.given, bag
			f.shows(juju.StateBlocked, c.want)
			assert.Empty(t, f.repositories)
		}
	}
}

func TestS3IsQuotedWithoutTheIDOfItsRequest(t *testing.T) {
	const ids = " (Service: S3, Status Code: 400, Request ID: SSEKMS1, Extended Request ID: x)"
	const object = ` on resource: "arn:aws:s3:::encrypted/tests-1/master.dat"`
	for reason, want := range map[string]string{
		"User: a is not authorized" + object:           "S3 denies the request",
		"Invalid keyId 'x' for KMS":                    "S3 refuses the encryption",
		"The storage class you specified is not valid": "S3 refuses the storage class",
		"Access Denied":                                "S3 denies the request",
	} {
		fault := s3Fault(relations.S3Connection{}, s3Options{encryption: encryptKMS}, "3.5.0", &api.Error{Type: "s3_exception", Reason: reason + ids})
		assert.Contains(t, fault.Message, want)
		assert.Equal(t, strings.Replace(reason, object, "", 1)+" (Service: S3, Status Code: 400)", fault.Quote)
	}
}
