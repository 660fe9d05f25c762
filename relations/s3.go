package relations

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"opensearch-charm/internal/pki"
	"opensearch-charm/juju"
)

// S3Connection is what a provider of the s3 interface offers, in one spelling.
type S3Connection struct {
	AccessKey, SecretKey string
	Bucket               string
	// Path has no leading, trailing or doubled slash.
	Path string
	// Endpoint is an http or https URL with no trailing slash. It is empty if
	// the provider names none.
	Endpoint string
	Region   string
	// URIStyle is "path", "host" or empty.
	URIStyle     string
	StorageClass string
	// CAChain is a PEM bundle, or empty.
	CAChain string
}

// String names the place, and keeps the keys out of formatted messages.
func (c S3Connection) String() string {
	return strings.TrimSuffix("s3://"+c.Bucket+"/"+c.Path, "/")
}

// S3 is the requiring side of both generations of the s3 interface. The first
// puts the keys in its databag, the second in a secret. Its context is an
// *S3Connection.
type S3 struct{ objectStorage }

var (
	_ Handler       = (*S3)(nil)
	_ Publisher     = (*S3)(nil)
	_ SecretWatcher = (*S3)(nil)
)

// NewS3 returns the handler of an endpoint with the s3 interface.
func NewS3(client *juju.Client, endpoint string, configure Callback) *S3 {
	return &S3{objectStorage{base{client, endpoint, configure}, []string{"access-key", "secret-key"}, "bucket"}}
}

// Ready implements Handler.
func (s *S3) Ready() (bool, error) { return offered(s.Connection()) }

// Context implements Handler.
func (s *S3) Context() (any, error) { return s.Connection() }

// Connection returns the provider's offer, or nil if there is no relation. The
// error is a waiting juju.Status for an incomplete offer, and a blocked one for
// a wrong offer.
func (s *S3) Connection() (*S3Connection, error) {
	return readOffer(s.objectStorage, func(bag juju.Bag, placeholder string) (S3Connection, error) {
		c, err := parseS3(bag, placeholder)
		c.AccessKey, c.SecretKey = bag["access-key"], bag["secret-key"]
		return c, err
	})
}

var bucketName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)

func parseS3(bag juju.Bag, placeholder string) (S3Connection, error) {
	field := func(key string) string { return strings.TrimSpace(bag[key]) }
	c := S3Connection{
		Bucket:       strings.Trim(field("bucket"), "/"),
		Path:         objectPath(field("path")),
		Region:       field("region"),
		URIStyle:     strings.ToLower(field("s3-uri-style")),
		StorageClass: field("storage-class"),
	}
	// An old provider with no bucket of its own echoes ours, which some stores
	// would create at the first write.
	if c.Bucket == "" || c.Bucket == placeholder {
		return c, errors.New("bucket is not set")
	}
	if !bucketName.MatchString(c.Bucket) {
		return c, fmt.Errorf("bucket %q is not the name of a bucket", c.Bucket)
	}
	switch c.URIStyle {
	case "", "path", "host":
	case "virtual":
		c.URIStyle = "host"
	case "auto":
		c.URIStyle = ""
	default:
		return c, fmt.Errorf(`s3-uri-style %q is neither "path" nor "host"`, c.URIStyle)
	}
	var err error
	if c.Endpoint, err = parseS3Endpoint(field("endpoint")); err != nil {
		return c, err
	}
	c.CAChain, err = parseS3Chain(field("tls-ca-chain"))
	return c, err
}

func parseS3Endpoint(text string) (string, error) {
	if text == "" {
		return "", nil
	}
	if !strings.Contains(text, "://") {
		text = "https://" + text
	}
	// The text is not quoted, since it may hold a password.
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" ||
		u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return "", errors.New("endpoint is not of the form [http[s]://]host[:port]")
	}
	return u.Scheme + "://" + strings.ToLower(u.Host) + strings.TrimRight(u.EscapedPath(), "/"), nil
}

// parseS3Chain takes a JSON list, a JSON string or bare text, in PEM or in
// base64 of PEM or DER.
func parseS3Chain(text string) (string, error) {
	var entries []string
	if json.Unmarshal([]byte(text), &entries) != nil {
		entries = []string{text}
		_ = json.Unmarshal([]byte(text), &entries[0])
	}
	for i, entry := range entries {
		if strings.TrimSpace(entry) == "" {
			continue
		}
		const begin, end = "-----BEGIN CERTIFICATE-----", "-----END CERTIFICATE-----"
		if decoded, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(entry), "")); err == nil {
			if entries[i] = string(decoded); !strings.Contains(entries[i], begin) {
				entries[i] = begin + entry + end
			}
		}
		if _, err := pki.ParseCertificates(entries[i]); err != nil {
			return "", fmt.Errorf("tls-ca-chain is damaged (%w)", err)
		}
	}
	return pki.Bundle(entries...), nil
}
