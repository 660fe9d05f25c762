package relations

import (
	"cmp"
	"encoding/base64"
	"errors"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"opensearch-charm/juju"
)

// AzureStorageConnection is what a provider of the azure_storage interface offers, in one spelling.
type AzureStorageConnection struct {
	// Key is the account's, in base64.
	Account, Key string
	Container    string
	// Path has no leading, trailing or doubled slash.
	Path string
	// Endpoint is the http or https URL of the account's Blob service, with no
	// trailing slash. It is empty for the usual one in Azure's public cloud.
	Endpoint string
}

// String names the place, and keeps the key out of formatted messages.
func (c AzureStorageConnection) String() string {
	return strings.TrimSuffix(cmp.Or(c.Endpoint, "azure://"+c.Account)+"/"+c.Container+"/"+c.Path, "/")
}

// AzureStorage is the requiring side of the azure_storage interface. Its context is an *AzureStorageConnection.
type AzureStorage struct{ objectStorage }

var (
	_ Handler       = (*AzureStorage)(nil)
	_ Publisher     = (*AzureStorage)(nil)
	_ SecretWatcher = (*AzureStorage)(nil)
)

// NewAzureStorage returns the handler of an endpoint with the azure_storage interface.
func NewAzureStorage(client *juju.Client, endpoint string, configure Callback) *AzureStorage {
	return &AzureStorage{objectStorage{base{client, endpoint, configure}, []string{"secret-key"}, "container"}}
}

// Ready implements Handler.
func (a *AzureStorage) Ready() (bool, error) { return offered(a.Connection()) }

// Context implements Handler.
func (a *AzureStorage) Context() (any, error) { return a.Connection() }

// Connection is as that of S3.
func (a *AzureStorage) Connection() (*AzureStorageConnection, error) {
	return readOffer(a.objectStorage, parseAzureStorage)
}

var (
	azureAccount   = regexp.MustCompile(`^[a-z0-9]{3,24}$`)
	azureContainer = regexp.MustCompile(`^[a-z0-9][a-z0-9-]{1,61}[a-z0-9]$`)
	azureHost      = regexp.MustCompile(`^[\w.:\[\]-]+$`)
)

func parseAzureStorage(bag juju.Bag, placeholder string) (AzureStorageConnection, error) {
	r := bagReader{bag: bag}
	// Azure has no names in upper case.
	c := AzureStorageConnection{
		Account: strings.ToLower(r.text("storage-account")), Container: strings.ToLower(strings.Trim(r.text("container"), "/")),
		Path: objectPath(r.text("path")), Key: strings.Join(strings.Fields(r.text("secret-key")), ""),
	}
	if !azureAccount.MatchString(c.Account) {
		r.faultf("storage-account must be 3 to 24 letters and digits")
	}
	if c.Container == "" || c.Container == placeholder {
		r.faultf("container is not set")
	} else if !azureContainer.MatchString(c.Container) {
		r.faultf("container must be 3 to 63 letters, digits and hyphens")
	}
	if _, err := base64.StdEncoding.DecodeString(c.Key); err != nil {
		r.faultf("secret-key must be the account's key in base64, not a SAS token or a connection string")
	}
	var err error
	if c.Endpoint, err = c.blobEndpoint(r.text("endpoint"), strings.ToLower(r.text("connection-protocol"))); err != nil {
		r.faultf("%v", err)
	}
	return c, r.joined()
}

// blobEndpoint also reads what the integrator derives, which names the container:
// abfss://container@account.dfs.core.windows.net/ or https://account.blob.core.windows.net/container.
func (c AzureStorageConnection) blobEndpoint(text, protocol string) (string, error) {
	if text == "" {
		return "", nil
	}
	if !strings.Contains(text, "://") {
		text = cmp.Or(protocol, "https") + "://" + text
	}
	// The text is not quoted, since it may hold a token.
	u, err := url.Parse(strings.ToLower(text))
	if err != nil || !slices.Contains([]string{"http", "https", "abfs", "abfss", "wasb", "wasbs"}, u.Scheme) ||
		!azureHost.MatchString(u.Host) || u.Hostname() == "" || u.RawQuery != "" || u.Fragment != "" {
		return "", errors.New("endpoint is not of the form http[s]://host[:port]")
	}
	if !slices.Contains([]string{"", c.Account, c.Container, c.Account + "/" + c.Container}, objectPath(u.Path)) {
		return "", errors.New("endpoint has a path that is neither storage-account nor container: move it to path")
	}
	scheme, port := "https", ":443"
	if u.Scheme == "http" {
		scheme, port = "http", ":80"
	}
	host := strings.Replace(strings.TrimSuffix(u.Host, port), ".dfs.", ".blob.", 1)
	switch account, public := strings.CutSuffix(host, ".blob.core.windows.net"); {
	case public && account == c.Account:
		return "", nil
	case public && !strings.Contains(account, "."):
		return "", errors.New("endpoint is that of another storage-account")
	case u.Port() != "" && ":"+u.Port() != port:
		// Azure's SDK takes such a server for one that has its accounts in the path.
		return scheme + "://" + host + "/" + c.Account, nil
	}
	return scheme + "://" + host, nil
}
