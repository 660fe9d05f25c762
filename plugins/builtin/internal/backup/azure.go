package backup

import (
	"cmp"
	"regexp"
	"time"

	"opensearch-charm/internal/api"
	"opensearch-charm/juju"
	"opensearch-charm/plugins"
	"opensearch-charm/relations"
)

const (
	azureEndpoint = "azure-credentials"
	azurePlugin   = "repository-azure"
)

func init() { register(azureDriver{}) }

type azureDriver struct{}

func (azureDriver) Endpoint() string { return azureEndpoint }

func (azureDriver) Keys() []plugins.Declaration {
	return []plugins.Declaration{
		{Key: "azure.client.*.account", Kind: plugins.SecureReloadable},
		{Key: "azure.client.*.key", Kind: plugins.SecureReloadable},
	}
}

func (azureDriver) Handlers(client *juju.Client, configure relations.Callback) []relations.Handler {
	return []relations.Handler{relations.NewAzureStorage(client, azureEndpoint, configure)}
}

func (azureDriver) Data(in plugins.Input) (*Store, error) {
	connection, err := relations.NewAzureStorage(in.Juju, azureEndpoint, nil).Connection()
	if err != nil || connection == nil {
		return nil, err
	}
	if err := requirePlugin(in, azurePlugin); err != nil {
		return nil, err
	}
	return azureStore(*connection), nil
}

func azureStore(c relations.AzureStorageConnection) *Store {
	// A repository names no account. With one client for all, a registration would
	// write what it knows of one account's container into another's of the same name.
	client := "juju-" + c.Account
	settings := map[string]string{"client": client, "container": c.Container}
	if c.Path != "" {
		settings["base_path"] = c.Path
	}
	account := c.Account
	if c.Endpoint != "" {
		// The plugin joins this entry into a connection string, as it does the setting endpoint_suffix.
		// That setting would cost a restart, and stop any node that starts while it lacks the entries.
		account += ";BlobEndpoint=" + c.Endpoint
	}
	return &Store{
		Type:     "azure",
		Plugin:   azurePlugin,
		Location: c.String(),
		Settings: settings,
		Secrets:  map[string][]byte{"azure.client." + client + ".account": []byte(account), "azure.client." + client + ".key": []byte(c.Key)},
		// The client tries three times, 4 and 12 seconds apart.
		Patience: 25 * time.Second,
		Diagnose: func(answer *api.Error) *FaultError { return azureFault(c, answer) },
	}
}

// azureCode finds the code of an error and the first line of its message.
var azureCode = regexp.MustCompile(`<Code>(\w+)</Code>\s*<Message>([^<\n]*)`)

func azureFault(c relations.AzureStorageConnection, answer *api.Error) *FaultError {
	fault := faultsOn(azureEndpoint)
	where := cmp.Or(c.Endpoint, "account "+c.Account)
	found := causesOf(answer, "blob_storage_exception")
	code := azureCode.FindStringSubmatch(found.reason)
	switch {
	case found.untrusted():
		return &FaultError{Message: "the certificate of the Azure endpoint is not trusted: integrate its CA on receive-ca-cert, then run restart"}
	case found.has("s_s_l_", "not_ssl_record_exception"):
		return fault("the Azure endpoint fails the TLS handshake: check the scheme, name and port of endpoint")
	case found.has("ContainerNotFound"):
		return fault("Azure container %q does not exist: create it, or fix container", c.Container)
	case found.has("KeyBasedAuthenticationNotPermitted"):
		return &FaultError{Message: "Azure account " + c.Account + " takes no keys: allow storage account key access on it"}
	case found.has("AccountIsDisabled"):
		return fault("Azure account %s is disabled: enable it, or fix storage-account", c.Account)
	case found.has("AuthenticationFailed", "Server failed to authenticate"):
		return fault("Azure refuses the key of account %s: fix storage-account, or the credentials", c.Account)
	case found.has("AuthorizationFailure"):
		return &FaultError{Message: "Azure denies the request: let the nodes' network through the firewall of account " + c.Account}
	case code != nil:
		found.reason = code[1] + ": " + code[2]
		return found.quoted("Azure refuses the request: check the container")
	case answer == nil, found.unreachable():
		return fault("cannot reach Azure: check the network, or fix storage-account and endpoint (%s)", where)
	}
	return nil
}
