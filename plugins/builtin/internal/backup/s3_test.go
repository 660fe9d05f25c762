package backup

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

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
		assert.Equal(t, want, juju.Bag(s3Store(private, version).Settings), version)
	}

	private.URIStyle = "host"
	assert.Equal(t, "false", s3Store(private, "2.19.1").Settings["path_style_access"])

	assert.Equal(t, map[string]string{
		"bucket": "snaps", "endpoint": "https://s3.eu-west-1.amazonaws.com", "protocol": "https", "region": "eu-west-1",
		"path_style_access": "false", "shard_path_type": "FIXED",
	}, s3Store(relations.S3Connection{Bucket: "snaps", Region: "eu-west-1"}, "2.19.1").Settings)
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
