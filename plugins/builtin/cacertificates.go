package builtin

import (
	"context"
	"errors"

	"opensearch-charm/juju"
	"opensearch-charm/plugins"
	"opensearch-charm/relations"
)

const caEndpoint = "receive-ca-cert"

func init() { plugins.Register(caCertificates{}) }

// caCertificates has the JVM trust the CAs that are related, for the calls that a node makes.
type caCertificates struct{}

var _ plugins.Related = caCertificates{}

func (caCertificates) Info() plugins.Info {
	return plugins.Info{
		Name: "ca-certificates", Description: "Adds the CAs on receive-ca-cert to the JVM's trust store.", OnByDefault: true, Endpoint: caEndpoint,
	}
}

func (caCertificates) Handlers(client *juju.Client, configure relations.Callback) []relations.Handler {
	return []relations.Handler{relations.NewCertificateTransfer(client, caEndpoint, configure)}
}

func (caCertificates) Diff(_ context.Context, in plugins.Input) (plugins.Diff, error) {
	if !in.Enabled {
		return plugins.Diff{}, nil
	}
	cas, err := receivedCAs(in, caEndpoint)
	if cas == "" {
		return plugins.Diff{}, err
	}
	return plugins.Diff{TrustedCAs: []string{cas}}, nil
}

// receivedCAs returns the sound certificates on an endpoint, whose handler tells of the others.
func receivedCAs(in plugins.Input, endpoint string) (string, error) {
	cas, err := relations.ReadTransferred(in.Juju, endpoint)
	if errors.As(err, new(juju.Status)) {
		err = nil
	}
	return cas, err
}
