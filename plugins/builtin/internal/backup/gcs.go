package backup

import (
	"opensearch-charm/internal/api"
	"opensearch-charm/juju"
	"opensearch-charm/plugins"
	"opensearch-charm/relations"
)

const (
	gcsEndpoint = "gcs-credentials"
	gcsPlugin   = "repository-gcs"
	// The client "default" stays the operator's. The template of opensearch.yml gives this one a trust store.
	gcsClient = "juju"
	gcsKey    = "gcs.client." + gcsClient + ".credentials_file"
)

func init() { register(gcsDriver{}) }

type gcsDriver struct{}

func (gcsDriver) Endpoint() string { return gcsEndpoint }

func (gcsDriver) Keys() []plugins.Declaration {
	return []plugins.Declaration{{Key: gcsKey, Kind: plugins.SecureReloadable}}
}

func (gcsDriver) Handlers(client *juju.Client, configure relations.Callback) []relations.Handler {
	return []relations.Handler{relations.NewGCS(client, gcsEndpoint, configure)}
}

func (gcsDriver) Data(in plugins.Input) (*Store, error) {
	connection, err := relations.NewGCS(in.Juju, gcsEndpoint, nil).Connection()
	if err != nil || connection == nil {
		return nil, err
	}
	if err := requirePlugin(in, gcsPlugin); err != nil {
		return nil, err
	}
	return gcsStore(*connection), nil
}

func gcsStore(c relations.GCSConnection) *Store {
	store := &Store{
		Type:     "gcs",
		Plugin:   gcsPlugin,
		Location: c.String(),
		Settings: map[string]string{"client": gcsClient, "bucket": c.Bucket},
		Secrets:  map[string][]byte{gcsKey: []byte(c.Key)},
		Diagnose: func(answer *api.Error) *FaultError { return gcsFault(c, answer) },
	}
	if c.Path != "" {
		store.Settings["base_path"] = c.Path
	}
	return store
}

func gcsFault(c relations.GCSConnection, answer *api.Error) *FaultError {
	fault := faultsOn(gcsEndpoint)
	switch found := causesOf(answer, "storage_exception", "google_json_response_exception", "google_auth_exception", "http_response_exception"); {
	case found.untrusted(), found.has("s_s_l_"):
		return &FaultError{Message: "GCS fails the TLS handshake: let the nodes past any proxy, or integrate its CA on receive-ca-cert"}
	case found.has("invalid_grant", "invalid_client", "disabled_client", "401 Unauthorized"):
		return fault("Google refuses the service account's key: enable it, or fix the credentials")
	case found.has("404 Not Found"):
		return fault("GCS bucket %q does not exist: create it, or fix bucket", c.Bucket)
	case found.has("403 Forbidden"):
		return found.quoted("GCS denies the request: give the service account the role Storage Object Admin on the bucket")
	case found.has("google_json_response_exception"):
		return found.quoted("GCS refuses the request: check the bucket")
	case answer == nil, found.unreachable():
		// The client tries again for longer than a hook waits.
		return &FaultError{Message: "cannot reach GCS or the key's token_uri: check the nodes' network, and any gcs.client.juju settings"}
	}
	return nil
}
