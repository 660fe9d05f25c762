package relations

import (
	"cmp"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/juju"
)

var azureAnswer = juju.Bag{"storage-account": " Acme", "container": "/Snaps/", "path": "/a//b/", "secret-key": "a2V5\r\na2V5\n"}

func TestAzureOffer(t *testing.T) {
	for endpoint, want := range map[string]string{
		"": "",
		"abfss://snaps@acme.dfs.core.windows.net/":      "",
		"wasb://snaps@acme.blob.core.windows.net/":      "",
		"HTTPS://acme.blob.core.windows.net:443/snaps":  "",
		"abfss://snaps@acme.dfs.core.chinacloudapi.cn/": "https://acme.blob.core.chinacloudapi.cn",
		"acme.privatelink.blob.core.windows.net/":       "https://acme.privatelink.blob.core.windows.net",
		"http://store.test:10000":                       "http://store.test:10000/acme",
		"http://store.test:10000/acme/snaps/":           "http://store.test:10000/acme",
	} {
		got, err := parseAzureStorage(changed(azureAnswer, "endpoint", endpoint), "ours")
		require.NoError(t, err, endpoint)
		assert.Equal(t, AzureStorageConnection{Account: "acme", Key: "a2V5a2V5", Container: "snaps", Path: "a/b", Endpoint: want}, got, endpoint)
		assert.Equal(t, cmp.Or(want, "azure://acme")+"/snaps/a/b", fmt.Sprint(got))
	}
}

func TestMistakesOfAnAzureProvider(t *testing.T) {
	for want, changes := range map[string][]string{
		"letters and digits; container is not set; secret-key must": {"storage-account", "a;b=c", "container", "ours", "secret-key", "sv=1&sig=hidden"},
		"container must be":          {"container", "a_b"},
		"not of the form":            {"endpoint", "https://acme.test/?sig=hidden"},
		"http[s]://host":             {"endpoint", "https://acme.test;AccountKey=hidden"},
		"move it to path":            {"endpoint", "https://acme.test/snaps/prod"},
		"of another storage-account": {"endpoint", "https://other.blob.core.windows.net"},
	} {
		_, err := parseAzureStorage(changed(azureAnswer, changes...), "ours")
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hidden")
	}
}

func keyFile(tb testing.TB) juju.Bag {
	tb.Helper()
	private, err := rsa.GenerateKey(rand.Reader, 1024)
	require.NoError(tb, err)
	der, err := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(tb, err)
	return juju.Bag{
		"type": "service_account", "project_id": "p", "client_id": "1", "client_email": "me@p.test", "private_key_id": "1",
		"private_key": string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})), "token_uri": "https://id.test/token",
	}
}

func indented(value any) string {
	text, _ := json.MarshalIndent(value, "", "  ")
	return string(text)
}

func TestAGCSKeyIsTheSameHoweverItWasSaved(t *testing.T) {
	file := indented(keyFile(t))
	for _, text := range []string{
		file, "\ufeff" + strings.ReplaceAll(file, "\n", "\r\n"), strings.ReplaceAll(file, `\n`, `\r\n`), indented(file),
		base64.StdEncoding.EncodeToString([]byte(file)) + "\n", base64.RawURLEncoding.EncodeToString([]byte(file)),
	} {
		got, err := parseGCS(juju.Bag{"bucket": "gs://snaps/", "path": "/a//b", "secret-key": text})
		require.NoError(t, err)
		assert.JSONEq(t, file, got.Key)
		assert.Equal(t, "gs://snaps/a/b", fmt.Sprint(got))
	}
}

func TestMistakesOfAGCSProvider(t *testing.T) {
	file := keyFile(t)
	for want, key := range map[string]string{
		"must be the JSON key file":      "AIza-an-api-key",
		"of a service account":           indented(changed(file, "type", "external_account")),
		"it lacks project_id, client_id": indented(changed(file, "project_id", "", "client_id", "")),
		"damaged private_key":            indented(changed(file, "private_key", file["private_key"][:200])),
		"damaged token_uri":              indented(changed(file, "token_uri", "https://id.test/a b")),
	} {
		_, err := parseGCS(juju.Bag{"secret-key": key})
		require.ErrorContains(t, err, want)
		assert.Regexp(t, "^bucket is not set; secret-key", err.Error())
	}
}

func FuzzAzureBag(f *testing.F) {
	f.Add("acme", "a2V5", "abfss://snaps@acme.dfs.core.windows.net/")
	f.Add("acme", "a2V5", "http://[::1]:10000/acme")
	f.Fuzz(func(t *testing.T, account, key, endpoint string) {
		got, err := parseAzureStorage(changed(azureAnswer, "storage-account", account, "secret-key", key, "endpoint", endpoint), "ours")
		if err == nil {
			// All three become parts of a connection string.
			assert.NotContains(t, got.Account+got.Key+got.Endpoint, ";")
			assert.Regexp(t, `^$|^https?://[^@]*[^/]$`, got.Endpoint)
		}
	})
}

func FuzzGCSBag(f *testing.F) {
	f.Add(indented(keyFile(f)))
	f.Add(`"null"`)
	f.Fuzz(func(t *testing.T, key string) {
		if got, err := parseGCS(juju.Bag{"bucket": "snaps", "secret-key": key}); err == nil {
			again, err := parseGCS(juju.Bag{"bucket": "snaps", "secret-key": got.Key})
			require.NoError(t, err)
			assert.Equal(t, got, again)
		}
	})
}
