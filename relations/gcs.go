package relations

import (
	"cmp"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"net/url"
	"strings"

	"opensearch-charm/juju"
)

// GCSConnection is what a provider of the gcs interface offers, in one spelling.
type GCSConnection struct {
	Bucket string
	// Path has no leading, trailing or doubled slash.
	Path string
	// Key is the JSON key file of a service account.
	Key string
}

// String names the place, and keeps the key out of formatted messages.
func (c GCSConnection) String() string {
	return strings.TrimSuffix("gs://"+c.Bucket+"/"+c.Path, "/")
}

// GCS is the requiring side of the gcs interface. Its context is a *GCSConnection.
type GCS struct{ objectStorage }

var (
	_ Handler       = (*GCS)(nil)
	_ Publisher     = (*GCS)(nil)
	_ SecretWatcher = (*GCS)(nil)
)

// NewGCS returns the handler of an endpoint with the gcs interface. It asks for
// no bucket, since here a request overrides the provider's own.
func NewGCS(client *juju.Client, endpoint string, configure Callback) *GCS {
	return &GCS{objectStorage{base: base{client, endpoint, configure}, secrets: []string{"secret-key"}}}
}

// Ready implements Handler.
func (g *GCS) Ready() (bool, error) { return offered(g.Connection()) }

// Context implements Handler.
func (g *GCS) Context() (any, error) { return g.Connection() }

// Connection is as that of S3.
func (g *GCS) Connection() (*GCSConnection, error) {
	return readOffer(g.objectStorage, func(bag juju.Bag, _ string) (GCSConnection, error) { return parseGCS(bag) })
}

func parseGCS(bag juju.Bag) (GCSConnection, error) {
	r := bagReader{bag: bag}
	c := GCSConnection{Bucket: strings.Trim(strings.TrimPrefix(r.text("bucket"), "gs://"), "/"), Path: objectPath(r.text("path"))}
	if c.Bucket == "" {
		r.faultf("bucket is not set")
	} else if !bucketName.MatchString(c.Bucket) {
		r.faultf("bucket %.63q is not the name of a bucket", c.Bucket)
	}
	key, err := parseServiceAccount(r.text("secret-key"))
	if err != nil {
		r.faultf("%v", err)
	}
	file, _ := json.Marshal(key) // Texts always encode.
	c.Key = string(file)
	return c, r.joined()
}

// serviceAccount is what Google's libraries read of a key file.
type serviceAccount struct {
	Type           string `json:"type"`
	ProjectID      string `json:"project_id"`
	ClientID       string `json:"client_id"`
	ClientEmail    string `json:"client_email"`
	PrivateKeyID   string `json:"private_key_id"`
	PrivateKey     string `json:"private_key"`
	TokenURI       string `json:"token_uri,omitempty"`
	QuotaProjectID string `json:"quota_project_id,omitempty"`
	UniverseDomain string `json:"universe_domain,omitempty"`
}

// parseServiceAccount takes a key file, bare or in base64. It is strict, since a
// file that Google's library refuses stops a node from starting.
func parseServiceAccount(text string) (serviceAccount, error) {
	// The integrator may have quoted it.
	_ = json.Unmarshal([]byte(text), &text)
	compact := strings.NewReplacer("-", "+", "_", "/", "=", "").Replace(strings.Join(strings.Fields(text), ""))
	if decoded, err := base64.RawStdEncoding.DecodeString(compact); err == nil {
		text = string(decoded)
	}
	var key serviceAccount
	if json.Unmarshal([]byte(trim(text)), &key) != nil || key.Type != "service_account" {
		return key, errors.New("secret-key must be the JSON key file of a service account")
	}
	var missing []string
	for _, field := range [][2]string{
		{"project_id", key.ProjectID}, {"client_id", key.ClientID}, {"client_email", key.ClientEmail},
		{"private_key_id", key.PrivateKeyID}, {"private_key", key.PrivateKey},
	} {
		if field[1] == "" {
			missing = append(missing, field[0])
		}
	}
	if len(missing) > 0 {
		return key, errors.New("secret-key is not a whole key file: it lacks " + strings.Join(missing, ", "))
	}
	block, _ := pem.Decode([]byte(key.PrivateKey))
	block = cmp.Or(block, new(pem.Block))
	private, _ := x509.ParsePKCS8PrivateKey(block.Bytes)
	if _, ok := private.(*rsa.PrivateKey); !ok {
		return key, errors.New("secret-key has a damaged private_key")
	}
	key.PrivateKey = string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: block.Bytes}))
	if u, err := url.Parse(key.TokenURI); key.TokenURI != "" && (err != nil || u.Host == "" || strings.ContainsAny(key.TokenURI, " \"<>\\^`{|}")) {
		return key, errors.New("secret-key has a damaged token_uri")
	}
	return key, nil
}
