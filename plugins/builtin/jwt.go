package builtin

import (
	"context"
	"strings"

	"opensearch-charm/internal/object"
	"opensearch-charm/juju"
	"opensearch-charm/plugins"
	"opensearch-charm/relations"
)

const jwtEndpoint = "jwt-configuration"

func init() {
	request := func(*juju.Client) relations.Request { return relations.JWTRequest() }
	plugins.Register(jwt{plugins.FromRequest(jwtEndpoint, request, relations.ReadJWT)})
}

// jwt lets in whoever has a token that one of the given keys has signed.
type jwt struct {
	plugins.DataProvider[relations.JWTConfiguration]
}

var (
	_ plugins.Caller = jwt{}
	_ plugins.Mender = jwt{}
)

func (jwt) Info() plugins.Info {
	return plugins.Info{
		Name: "jwt", Description: "Accepts the tokens that the provider on jwt-configuration describes.", OnByDefault: true, Endpoint: jwtEndpoint,
	}
}

type jwtConfig struct {
	RolesKey     string   `json:"roles_key,omitempty"`
	SubjectKey   string   `json:"subject_key,omitempty"`
	Header       string   `json:"jwt_header,omitempty"`
	URLParameter string   `json:"jwt_url_parameter,omitempty"`
	Audiences    []string `json:"required_audience,omitempty"`
	Issuer       string   `json:"required_issuer,omitempty"`
	ClockSkew    string   `json:"jwt_clock_skew_tolerance_seconds,omitempty"`
}

func (j jwt) Diff(_ context.Context, in plugins.Input) (plugins.Diff, error) {
	if !in.Enabled {
		return plugins.Diff{}, nil
	}
	given, err := j.Data(in)
	if given == nil {
		return closed(err)
	}
	config := jwtConfig{
		RolesKey: given.RolesKey, SubjectKey: given.SubjectKey, Header: given.Header, URLParameter: given.URLParameter,
		Audiences: given.Audiences, Issuer: given.Issuer, ClockSkew: given.ClockSkew,
	}
	way, err := domain{
		Enabled: true, Order: jwtOrder, Authenticator: &authenticator{Type: "jwt", Config: config}, Authentication: &backend{Type: "noop"},
	}.object(jwtEndpoint, map[string][]byte{"/http_authenticator/config/signing_key": []byte(strings.Join(given.SigningKeys, ","))})
	return plugins.Diff{Objects: map[plugins.ObjectID]*plugins.Object{{Kind: object.AuthcDomains, Name: "juju_jwt"}: way}}, err
}

// Call only says why this way in is closed, or whose rights it could give away.
func (j jwt) Call(ctx context.Context, in plugins.Input, cluster plugins.Cluster) error {
	if !in.Enabled {
		return nil
	}
	if given, err := j.Data(in); given == nil {
		return err
	}
	return warnOfNamesakes(ctx, in, cluster)
}

func (j jwt) Mend(ctx context.Context, in plugins.Input, cluster plugins.Cluster) error {
	return j.Call(ctx, in, cluster)
}
