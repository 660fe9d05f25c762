package builtin

import (
	"context"
	"errors"
	"slices"

	"opensearch-charm/internal/object"
	"opensearch-charm/internal/pki"
	"opensearch-charm/internal/stored"
	"opensearch-charm/juju"
	"opensearch-charm/plugins"
	"opensearch-charm/plugins/builtin/internal/probe"
	"opensearch-charm/relations"
)

const (
	oauthEndpoint = "oauth"
	oauthAudience = "opensearch"
)

func init() {
	request := func(*juju.Client) relations.Request { return relations.OAuthRequest(oauthAudience) }
	plugins.Register(oauth{plugins.FromRequest(oauthEndpoint, request, relations.ReadOAuth)})
}

// oauth lets in whoever has a token of an OpenID Connect provider.
type oauth struct {
	plugins.DataProvider[relations.OAuthProvider]
}

var (
	_ plugins.Caller = oauth{}
	_ plugins.Mender = oauth{}
)

func (oauth) Info() plugins.Info {
	return plugins.Info{
		Name:        "oauth",
		Description: "Accepts the tokens of the OpenID Connect provider that is related on oauth.",
		OnByDefault: true,
		Endpoint:    oauthEndpoint,
		Options: []plugins.Option{{
			Name: "audiences", Type: plugins.ListOption,
			Description: "The audiences that a token may have beside opensearch and the cluster's own client ID.",
		}},
	}
}

// provider returns the provider, with every CA that may vouch for it, or nil.
func (o oauth) provider(in plugins.Input) (*relations.OAuthProvider, error) {
	if !in.Enabled {
		return nil, nil
	}
	provider, err := o.Data(in)
	if provider == nil {
		return nil, err
	}
	received, err := receivedCAs(in, caEndpoint)
	if err != nil {
		return nil, err
	}
	provider.CAChain = pki.Bundle(provider.CAChain, received)
	return provider, nil
}

type openIDConfig struct {
	JWKS          string     `json:"jwks_uri"`
	Issuer        string     `json:"required_issuer"`
	Audiences     []string   `json:"required_audience"`
	SubjectKey    string     `json:"subject_key"`
	RolesKey      string     `json:"roles_key,omitempty"`
	Timeout       int64      `json:"idp_request_timeout_ms"`
	PrivateIssuer *clientTLS `json:"openid_connect_idp,omitempty"`
}

func (o oauth) Diff(_ context.Context, in plugins.Input) (plugins.Diff, error) {
	provider, err := o.provider(in)
	if provider == nil {
		return closed(err)
	}
	config := openIDConfig{
		JWKS: provider.JWKS, Issuer: provider.Issuer, Audiences: []string{oauthAudience}, SubjectKey: "sub", RolesKey: provider.GroupsClaim,
		Timeout: probe.Patience.Milliseconds(),
	}
	if provider.ClientID != "" {
		config.Audiences = append(config.Audiences, provider.ClientID)
	}
	if more := in.Option("audiences"); more != nil {
		config.Audiences = append(config.Audiences, more.Items()...)
	}
	// A node trusts either the CAs that it is given or the public ones. It verifies the host's name with both.
	found := lastFinding(in)
	if provider.CAChain != "" && !found.Public {
		config.PrivateIssuer = new(trusting(provider.CAChain))
	}
	way, err := domain{
		Enabled: !found.Plain && !slices.Contains(found.Silent, provider.JWKS), Order: oauthOrder,
		Authenticator: &authenticator{Type: "openid", Config: config}, Authentication: &backend{Type: "noop"},
	}.object(oauthEndpoint, nil)
	return plugins.Diff{Objects: map[plugins.ObjectID]*plugins.Object{{Kind: object.AuthcDomains, Name: "juju_oauth"}: way}}, err
}

func (o oauth) Call(ctx context.Context, in plugins.Input, cluster plugins.Cluster) error {
	provider, err := o.provider(in)
	if provider == nil {
		return unwatch(cluster, err)
	}
	keys := probe.KeySet{URL: provider.JWKS, CAs: provider.CAChain, CAEndpoint: caEndpoint, EC: in.Within(">=3.8")}
	err = watch(in, cluster, stored.Digest(keys), func(last finding) finding {
		result := keys.Probe(ctx, len(last.Silent) > 0)
		// A node that has the keys goes on with them while the provider is down, unless its domain changes.
		found := finding{Public: result.Public || last.Public && result.Cause != nil}
		// Only keys that have come over HTTPS show that a redirect has gone.
		found.Plain = result.Plain || last.Plain && result.Fault.Message != ""
		found.note(in, keys.URL, result)
		return found
	})
	if err == nil && provider.OpaqueAccessTokens {
		err = juju.Active("only ID tokens sign in: set the provider to issue its access tokens as JWTs")
	}
	return errors.Join(err, warnOfNamesakes(ctx, in, cluster))
}

func (o oauth) Mend(ctx context.Context, in plugins.Input, cluster plugins.Cluster) error {
	return o.Call(ctx, in, cluster)
}
