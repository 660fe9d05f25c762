package relations

import (
	"net/url"

	"opensearch-charm/juju"
)

// OAuthProvider is what a provider of the oauth interface tells a party that only
// verifies its tokens.
type OAuthProvider struct {
	// Issuer is the claim "iss" of its tokens, and JWKS the https URL of its keys.
	Issuer, JWKS string
	// ClientID is empty until the provider has registered us.
	ClientID string
	// GroupsClaim names the claim that lists a subject's groups, if there is one.
	GroupsClaim string
	// CAChain is a PEM bundle, or empty.
	CAChain string
	// OpaqueAccessTokens says that only its ID tokens can be verified.
	OpaqueAccessTokens bool
}

// OAuthRequest registers a client with the given audience. Nobody is ever sent to
// its redirect URI, which older providers insist on.
func OAuthRequest(audience string) Request {
	return Request{
		Send: juju.Bag{
			"redirect_uri": "http://" + audience + ".local", "scope": "openid email profile", "audience": `["` + audience + `"]`,
			"grant_types": `["client_credentials"]`, "token_endpoint_auth_method": "client_secret_basic",
		},
		Need: []string{"issuer_url", "jwks_endpoint"},
	}
}

// ReadOAuth reads a complete answer. The error for a wrong one is a juju.Status.
func ReadOAuth(_ *juju.Client, bag juju.Bag) (*OAuthProvider, error) {
	r := bagReader{bag: bag}
	provider := OAuthProvider{
		Issuer: r.text("issuer_url"), JWKS: r.text("jwks_endpoint"), ClientID: r.text("client_id"), GroupsClaim: r.text("groups"),
		CAChain: r.certificates("ca_chain"), OpaqueAccessTokens: !r.flag("jwt_access_token"),
	}
	if provider.Issuer == "" {
		r.faultf("issuer_url is blank")
	}
	// Whoever can answer at this URL can sign in as anybody.
	if u, err := url.Parse(provider.JWKS); err != nil || u.Scheme != "https" || u.Hostname() == "" || u.User != nil {
		r.faultf("jwks_endpoint is not of the form https://host[:port]/path")
	} else {
		provider.JWKS = u.String()
	}
	if err := r.err(); err != nil {
		return nil, err
	}
	return &provider, nil
}
