package cloudserver

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/xml"
	"fmt"
	"net/http"
	"strings"
	"time"
)

// AzureAccount is the one account of an Azure.
const AzureAccount = "acme"

const azurePort = "10000"

// Azure is Azurite's Blob service, which checks each request's signature. It keeps its data in memory.
type Azure struct {
	// Endpoint is the URL of the account.
	Endpoint string
	// Keys are the account's two, in base64.
	Keys    [2]string
	process *process
}

// StartAzure starts Azurite on a loopback address that no other Azure uses.
func StartAzure(ctx context.Context, address, dir string) (*Azure, error) {
	a := &Azure{Endpoint: "http://" + address + ":" + azurePort + "/" + AzureAccount}
	for i := range a.Keys {
		a.Keys[i] = base64.StdEncoding.EncodeToString([]byte(rand.Text()))
	}
	var err error
	a.process, err = command{
		tool: "azurite-blob", override: "JUJU_LOCAL_AZURITE", address: address, dir: dir,
		args: []string{"--blobHost", address, "--blobPort", azurePort, "--disableTelemetry", "--inMemoryPersistence", "--skipApiVersionCheck", "--silent"},
		env:  []string{"AZURITE_ACCOUNTS=" + AzureAccount + ":" + a.Keys[0] + ":" + a.Keys[1]},
	}.start(ctx, func(ctx context.Context) error {
		_, err := a.call(ctx, http.MethodPut, "restype=container")
		return err
	})
	return a, err
}

// Stop ends the emulator. Stopping twice does no harm.
func (a *Azure) Stop() { a.process.stop() }

// Objects returns the names of the first 5,000 blobs.
func (a *Azure) Objects(ctx context.Context) ([]string, error) {
	var list struct {
		Names []string `xml:"Blobs>Blob>Name"`
	}
	body, err := a.call(ctx, http.MethodGet, "comp=list&restype=container")
	if err == nil {
		err = xml.Unmarshal(body, &list)
	}
	return list.Names, err
}

// call signs a request on the container. The query must be sorted.
func (a *Azure) call(ctx context.Context, method, query string) ([]byte, error) {
	const version = "2021-10-04"
	request, err := http.NewRequestWithContext(ctx, method, a.Endpoint+"/"+Bucket+"?"+query, nil)
	if err != nil {
		return nil, err
	}
	key, err := base64.StdEncoding.DecodeString(a.Keys[0])
	if err != nil {
		return nil, err
	}
	date, mac := time.Now().UTC().Format(http.TimeFormat), hmac.New(sha256.New, key)
	// The eleven standard headers are empty.
	_, _ = fmt.Fprintf(mac, "%s%sx-ms-date:%s\nx-ms-version:%s\n/%s%s\n%s",
		method, strings.Repeat("\n", 12), date, version, AzureAccount, request.URL.Path, strings.NewReplacer("=", ":", "&", "\n").Replace(query))
	request.Header.Set("X-Ms-Date", date)
	request.Header.Set("X-Ms-Version", version)
	request.Header.Set("Authorization", "SharedKey "+AzureAccount+":"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
	return send(request)
}
