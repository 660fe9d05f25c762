package probe

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"

	"opensearch-charm/internal/pki"
	"opensearch-charm/juju"
)

// KeySet is where an OpenID Connect provider publishes its keys.
type KeySet struct {
	URL string
	// CAs is a PEM bundle that is trusted beside the public CAs, and CAEndpoint where more come from.
	CAs, CAEndpoint string
	// EC says that the nodes take elliptic curve keys, beside RSA.
	EC bool
}

// Probe fetches the keys.
func (k KeySet) Probe(ctx context.Context, wasSilent bool) Result {
	return try(ctx, wasSilent, k.fetch)
}

func (k KeySet) fetch(ctx context.Context) Result {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, k.URL, nil)
	if err != nil {
		return Result{Fault: juju.Blocked("fix the provider: jwks_endpoint is no URL"), Cause: err}
	}
	host := request.URL.Host
	roots, err := x509.SystemCertPool()
	if err != nil {
		return failed(ctx, host, k.CAEndpoint, err)
	}
	roots.AppendCertsFromPEM([]byte(k.CAs))
	// It takes no proxy, as a node takes none.
	client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}}
	client.CheckRedirect = checkRedirect
	response, err := client.Do(request)
	if errors.Is(err, errPlain) {
		return Result{Fault: juju.Blocked("fix the provider: jwks_endpoint redirects to plain HTTP"), Plain: true}
	}
	if err != nil {
		return failed(ctx, host, k.CAEndpoint, err)
	}
	defer response.Body.Close()
	const maxSize = 1 << 20
	body, err := io.ReadAll(io.LimitReader(response.Body, maxSize))
	// A server may answer to being hung up on, and the client may still read that.
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return failed(ctx, host, k.CAEndpoint, err)
	}
	given, _ := pki.ParseCertificates(k.CAs)
	result := Result{Public: !slices.ContainsFunc(slices.Concat(response.TLS.VerifiedChains...), func(c *x509.Certificate) bool {
		return slices.ContainsFunc(given, c.Equal)
	})}
	switch {
	case response.StatusCode != http.StatusOK:
		result.Fault = juju.Waiting("the provider gives no keys: %s answers %d", host, response.StatusCode)
	case !k.usable(body):
		result.Fault = juju.Blocked("fix the provider: jwks_endpoint has no key that OpenSearch takes, such as an RSA one")
	}
	return result
}

var errPlain = errors.New("a redirect to plain HTTP")

// checkRedirect goes as far as a node does, so that it sees each hop.
func checkRedirect(next *http.Request, via []*http.Request) error {
	const maxRedirects = 50
	switch {
	case next.URL.Scheme != "https":
		return errPlain
	case len(via) > maxRedirects:
		return errors.New("too many redirects")
	}
	return nil
}

func (k KeySet) usable(keySet []byte) bool {
	type key struct {
		Type string `json:"kty"`
	}
	var set struct {
		Keys []key `json:"keys"`
	}
	return json.Unmarshal(keySet, &set) == nil && (slices.Contains(set.Keys, key{"RSA"}) || k.EC && slices.Contains(set.Keys, key{"EC"}))
}
