package opensearch

import (
	_ "embed"
	"time"
)

// What an operator sees or the manual promises. The scenarios spell these out, so
// that they fail if a part changes one.
const (
	adminUser            = "admin"
	adminLabel           = "admin"
	authorityLabel       = "authority"
	clientsEndpoint      = "opensearch-client"
	memberEndpoint       = "peer-cluster"
	orchestratorEndpoint = "peer-cluster-orchestrator"
	ownerAttribute       = "juju_client_of"
	keystoreFile         = "opensearch.keystore"
	manifestsFolder      = "plugins.d"
	pluginsResource      = "plugins"
	changesWait          = "config and plugin changes wait until it ends"
	drainPatience        = 30 * time.Minute
	whileWaiting         = 10 * time.Second
)

type claimPolicy string

const (
	claimPolicyOption                 = "volume_claim_delete_policy"
	deleteOnScaledown     claimPolicy = "DeleteOnScaledownOnly"
	deleteWithApplication claimPolicy = "DeleteOnScaledownAndClusterDeletion"
	retain                claimPolicy = "Retain"
)

var (
	//go:embed internal/telemetry/alerts.yaml
	alertRules string
	//go:embed internal/telemetry/dashboard.json
	dashboard string
)
