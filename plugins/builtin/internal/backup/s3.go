package backup

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"opensearch-charm/internal/api"
	"opensearch-charm/juju"
	"opensearch-charm/plugins"
	"opensearch-charm/relations"
)

const (
	s3Endpoint  = "s3-credentials"
	s3Plugin    = "repository-s3"
	s3AccessKey = "s3.client.default.access_key"
	s3SecretKey = "s3.client.default.secret_key" //nolint:gosec // The name of an entry.
)

func init() { register(s3Driver{}) }

type s3Driver struct{}

func (s3Driver) Endpoint() string { return s3Endpoint }

func (s3Driver) Keys() []plugins.Declaration {
	return []plugins.Declaration{
		{Key: s3AccessKey, Kind: plugins.SecureReloadable},
		{Key: s3SecretKey, Kind: plugins.SecureReloadable},
	}
}

func (s3Driver) Handlers(client *juju.Client, configure relations.Callback) []relations.Handler {
	return []relations.Handler{relations.NewS3(client, s3Endpoint, configure)}
}

func (s3Driver) Data(in plugins.Input) (*Store, error) {
	connection, err := relations.NewS3(in.Juju, s3Endpoint, nil).Connection()
	if err != nil || connection == nil {
		return nil, err
	}
	if err := requirePlugin(in, s3Plugin); err != nil {
		return nil, err
	}
	chosen, _ := readS3Options(in) // The leader reports mistakes.
	return s3Store(*connection, chosen, in.Version), nil
}

func s3Store(c relations.S3Connection, chosen s3Options, version string) *Store {
	c.Region, c.StorageClass = cmp.Or(c.Region, "us-east-1"), cmp.Or(chosen.storageClass, c.StorageClass)
	if c.Endpoint == "" {
		c.Endpoint = "https://s3." + c.Region + ".amazonaws.com"
		if strings.HasPrefix(c.Region, "cn-") {
			c.Endpoint += ".cn"
		}
	}
	store := &Store{
		Type:     "s3",
		Plugin:   s3Plugin,
		Location: c.String(),
		Settings: s3Settings(c, chosen, version),
		Tuning:   []string{"storage_class", "server_side_encryption", "server_side_encryption_type", "server_side_encryption_kms_key_id"},
		FailFast: map[string]string{"max_retries": "1", "connection_timeout": "2s", "read_timeout": "5s"},
		Secrets:  map[string][]byte{s3AccessKey: []byte(c.AccessKey), s3SecretKey: []byte(c.SecretKey)},
		Diagnose: func(answer *api.Error) *FaultError { return s3Fault(c, chosen, version, answer) },
	}
	if c.CAChain != "" {
		store.TrustedCAs = []string{c.CAChain}
	}
	return store
}

func s3Settings(c relations.S3Connection, chosen s3Options, version string) map[string]string {
	protocol, _, _ := strings.Cut(c.Endpoint, "://")
	amazon := false
	if u, err := url.Parse(c.Endpoint); err == nil {
		amazon = strings.HasSuffix(strings.TrimSuffix(u.Hostname(), ".cn"), ".amazonaws.com")
	}
	settings := map[string]string{
		"bucket":   c.Bucket,
		"endpoint": c.Endpoint,
		"protocol": protocol,
		"region":   c.Region,
		// By default 3.x puts shards under prefixes at the top of the bucket,
		// where a policy or a copy of the path misses them.
		"shard_path_type": "FIXED",
		// Few private stores have a DNS name for each bucket.
		"path_style_access": strconv.FormatBool(c.URIStyle == "path" || c.URIStyle == "" && !amazon),
	}
	if c.Path != "" {
		settings["base_path"] = c.Path
	}
	if c.StorageClass != "" {
		settings["storage_class"] = strings.ToLower(c.StorageClass)
	}
	in := plugins.Input{Version: version}
	if in.Within(">=3.1") {
		// The default differs between releases, and some stores refuse the others.
		settings["server_side_encryption_type"] = "bucket_default"
	}
	// Before 3.1 there is only the switch. Each version ignores the other's key, so
	// with both the nodes encrypt throughout an upgrade.
	switch chosen.encryption {
	case encryptAES:
		settings["server_side_encryption"], settings["server_side_encryption_type"] = "true", encryptAES
	case encryptKMS:
		settings["server_side_encryption_type"], settings["server_side_encryption_kms_key_id"] = encryptKMS, chosen.kmsKey
	}
	if in.Within(">=3.3") {
		// The default client for deletes ignores the JVM's trust store.
		settings["s3_async_client_type"] = "netty"
		if !amazon {
			// Some stores refuse a bulk delete that has no Content-MD5.
			settings["legacy_md5_checksum_calculation"] = "true"
		}
	}
	return settings
}

func s3Fault(c relations.S3Connection, chosen s3Options, version string, answer *api.Error) *FaultError {
	fault := faultsOn(s3Endpoint)
	if answer == nil {
		return fault("S3 endpoint %s does not answer in time: check the server, or endpoint", c.Endpoint)
	}
	found := causesOf(answer, "s3_exception", "sdk_client_exception")
	has := found.has
	switch {
	case found.untrusted():
		untrusted := fault("the certificate of S3 endpoint %s is not trusted: set tls-ca-chain", c.Endpoint)
		// Only 3.5 is known to read its trust store again at a reload.
		if c.CAChain != "" && !strings.HasPrefix(version, "3.5.") {
			untrusted.Restart = fmt.Sprintf("trust the S3 authority %.6x", sha256.Sum256([]byte(c.CAChain)))
		}
		return untrusted
	case has("s_s_l_peer_unverified_exception", "subject alternative"):
		return fault("the certificate of S3 endpoint %s is for another name: fix endpoint or s3-uri-style", c.Endpoint)
	case has("s_s_l_"):
		return fault("S3 endpoint %s fails the TLS handshake: check the scheme and port of endpoint", c.Endpoint)
	case has("no_such_bucket_exception"):
		return fault("S3 bucket %q does not exist: create it, or fix bucket", c.Bucket)
	case has("storage class", "StorageClass"):
		return found.quoted("S3 refuses the storage class: change backup.s3_storage_class, or the provider's storage-class")
	case chosen.encryption != "" && has("ncrypt", "KMS", "kms:", "SSE"):
		return found.quoted("S3 refuses the encryption: check backup.s3_encryption and the KMS key in the plugins option")
	case has("Access Denied", "AccessDenied", "ncryption", "is not authorized"):
		// The store knows the keys, so its policy is what refuses.
		return found.quoted("S3 denies the request: check the bucket's policy, which may demand backup.s3_encryption in the plugins option")
	case has("Status Code: 403", "Status Code: 401"):
		return fault("S3 refuses the keys for bucket %q: fix their permissions, or the credentials", c.Bucket)
	case has("Status Code: 301", "the region '"):
		return fault("S3 bucket %q is not in region %s: fix region and endpoint", c.Bucket, c.Region)
	case found.unreachable():
		return fault("cannot connect to S3 endpoint %s: start the server, or fix endpoint", c.Endpoint)
	}
	return nil
}
