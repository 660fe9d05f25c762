// Package opensearch is the OpenSearch charm: its steps in order, and its actions.
package opensearch

import (
	"context"
	"crypto/tls"
	"io/fs"
	"net/http"
	"path/filepath"
	"sync"
	"time"

	"opensearch-charm/charm"
	"opensearch-charm/containers"
	"opensearch-charm/internal/api"
	"opensearch-charm/internal/kube"
	"opensearch-charm/internal/node"
	"opensearch-charm/internal/peer"
	"opensearch-charm/juju"
	"opensearch-charm/plugins"
	"opensearch-charm/relations"
)

// world is what the charm touches beside Juju and Pebble.
type world struct {
	now       func() time.Time
	sleep     func(context.Context, time.Duration) error
	transport func(*tls.Config) http.RoundTripper
	// concurrent lets a hook go on while the node answers. A simulation, which
	// must repeat itself, makes one call at a time.
	concurrent bool
	// hashCost is that of bcrypt, which takes zero for its default.
	hashCost int
	// kubernetes may be nil in a test that is not about it.
	kubernetes func() (kubernetes, error)
}

// operator runs one hook.
type operator struct {
	*charm.Charm
	world
	dir       fs.FS
	container *containers.Container
	clients   *relations.Clients
	provider  *relations.Certificates
	loki      *relations.Loki
	// pluginEndpoints are the endpoints that plugins handle.
	pluginEndpoints []string
	// draining is set while a leaving unit hands over its shards.
	draining bool
	// configChanged is set in the hook that a change of trust causes too.
	configChanged bool

	pass
}

// pass is what one configure pass has found. Each step fills in its part for
// those that follow.
type pass struct {
	options options
	leader  bool
	// plan has the units of this application, and fleet those of the whole cluster.
	plan, fleet juju.Plan
	// noPlan is why plan is only a guess.
	noPlan error
	// orchestrates says that this is the leader of the main application. Then
	// members holds the whole reports of the other applications.
	orchestrates bool
	members      map[string]peer.App
	// orphaned says, on a member's leader, that the main is no longer related.
	orphaned bool

	// own and shared are saved when the pass ends. units holds the other units.
	joinedPeers bool
	own         peer.Unit
	shared      peer.Shared
	units       map[juju.Unit]peer.Unit

	image     node.Image
	authority *authority
	ledger    node.Ledger
	process   process
	view      view

	manager    *plugins.Manager
	resolution plugins.Resolution
	// leftOut lists the keys that the options have and an upgrade has dropped.
	leftOut []string
	// inherited names the sources that a former main left, and fromMain has
	// their secrets, or on a member those of all.
	inherited []string
	fromMain  peer.Forwarded

	// mayStart says that the volume is fit for this cluster.
	mayStart bool
	// staged describes the files. It is complete once filesWritten is set.
	staged       node.Boot
	filesWritten bool
	// reloadRefused names what the node would not reload, and so needs a restart.
	reloadRefused []string

	// reported is the health that the status goes by.
	reported api.Health

	wakeNow bool
	wakeAt  time.Time
}

// New returns the charm, ready to dispatch.
func New(env charm.Environment) (*charm.Charm, error) {
	return build(env, world{
		now:        time.Now,
		sleep:      sleep,
		concurrent: true,
		transport: func(config *tls.Config) http.RoundTripper {
			config.ClientSessionCache = api.Sessions(filepath.Join(env.Juju.CharmDir, ".tls-sessions"))
			return api.NewTransport(config)
		},
		kubernetes: sync.OnceValues(func() (kubernetes, error) { return kube.InCluster() }),
	})
}

func build(env charm.Environment, outside world) (*charm.Charm, error) {
	base, err := charm.New(env)
	if err != nil {
		return nil, err
	}
	o := &operator{Charm: base, world: outside, dir: env.Dir, container: base.Container(node.Container)}
	o.Ports = []int{node.HTTPPort}
	o.Steps = o.steps()
	o.On(juju.StorageDetaching, o.leave)
	o.On(juju.Stop, o.stop)
	o.On(juju.ConfigChanged, func(ctx context.Context) error {
		o.configChanged = true
		return o.Configure(ctx)
	})
	o.clients = relations.NewClients(o.Juju, clientsEndpoint, o.Configure)
	o.provider = relations.NewCertificates(o.Juju, certificatesEndpoint, o.Configure)
	o.loki = relations.NewLoki(o.Juju, loggingEndpoint, o.Configure)
	o.SetRelation(o.loki)
	o.SetRelation(o.clients)
	o.SetRelation(o.provider)
	o.addPlugins()
	o.OnAction("get-password", o.getPassword)
	o.OnAction("set-password", o.setPassword)
	o.OnAction("list-plugins", o.listPlugins)
	o.OnAction("plan", o.planChange)
	o.OnAction("status-detail", o.statusDetail)
	o.OnAction("restart", o.requestRoll)
	o.OnAction("pre-upgrade-check", o.preUpgradeCheck)
	o.OnAction("resume-upgrade", o.resumeUpgrade)
	o.OnAction("force-refresh-start", o.forceRefreshStart)
	return base, nil
}

// steps is the configure pass: observe, let the leader decide, bring this node
// in line, then do the leader's work on the cluster.
func (o *operator) steps() []charm.Step {
	return []charm.Step{
		{Name: "relations", Run: o.surveyRelations},
		{Name: "unit", Run: halting(o.observeUnit)},
		{Name: "upgrade", Run: o.observePod},
		{Name: "relations", Run: o.CheckRelations},
		{Name: "ports", Run: o.OpenPorts},
		{Name: "version", Run: o.onLeader(o.announceDefaultVersion)},
		{Name: "container", Run: halting(o.observeImage)},
		{Name: "suspend", Run: o.suspend},
		{Name: "watcher", Run: o.relayAlarm},
		{Name: memberEndpoint, Run: halting(o.observeFleet)},
		{Name: memberEndpoint, Run: halting(o.awaitMain)},
		{Name: "security", Run: halting(o.establishAuthority)},
		{Name: "volume", Run: halting(o.observeVolume)},
		{Name: "node", Run: halting(o.observeNode)},
		{Name: "node", Run: o.askAhead},
		{Name: "volume", Run: o.updateLedger},
		{Name: "upgrade", Run: o.checkVersion},

		{Name: memberEndpoint, Run: o.onLeader(o.takeOver)},
		{Name: orchestratorEndpoint, Run: o.onLeader(o.orchestrate)},
		{Name: "upgrade", Run: o.onLeader(o.paceUpgrade)},
		{Name: "upgrade", Run: o.reportUpgrade},
		{Name: "upgrade", Run: o.onMain(o.unlessUpgrading(o.rejudgeSettings))},
		{Name: "config", Run: o.acceptOptions},
		{Name: "plugins", Run: halting(o.resolvePlugins)},
		{Name: "settings", Run: o.onMain(o.applySettings)},
		{Name: "cluster", Run: o.onMain(o.identifyCluster)},
		{Name: "cluster", Run: o.checkFleet},
		{Name: "settings", Run: o.reportSettings},

		{Name: "volume", Run: halting(o.checkVolume)},
		{Name: "boot", Run: o.onNode(o.chooseInputs)},
		{Name: "keystore", Run: o.onNode(o.writeSecrets)},
		{Name: "keystore", Run: o.onNode(o.reloadSecrets)},
		{Name: "node", Run: o.onNode(o.writeFiles)},
		{Name: "node", Run: o.withFiles(o.runNode)},
		{Name: "certificates", Run: o.withFiles(o.reloadCertificates)},
		{Name: "restart", Run: o.onLeader(o.announceRevision)},
		{Name: "restart", Run: o.withFiles(o.takeTurn)},

		{Name: "security", Run: o.onMain(o.ensureAdmin)},
		{Name: clientsEndpoint, Run: o.onLeader(o.serveClients)},
		{Name: "scaling", Run: o.onMain(o.tidyDepartures)},
		{Name: "restart", Run: o.onMain(o.grantTurn)},
		{Name: "plugins", Run: o.onMain(o.callPlugins)},
		{Name: "cluster", Run: o.withFiles(o.reportHealth)},
		{Name: "volume", Run: o.withFiles(o.reportStaleIndices)},

		{Name: metricsEndpoint, Run: o.onLeader(o.offerMetrics), Always: true},
		{Name: metricsEndpoint, Run: o.serveMetrics, Always: true},
		{Name: dashboardEndpoint, Run: o.onLeader(o.offerDashboard), Always: true},
		{Name: loggingEndpoint, Run: o.forwardLogs, Always: true},
		{Name: "claims", Run: o.onLeader(o.enforceClaimPolicy), Always: true},
		{Name: memberEndpoint, Run: o.onLeader(o.publishFleet), Always: true},
		{Name: "unit", Run: o.savePeers, Always: true},
		{Name: "watcher", Run: o.setAlarm, Always: true},
	}
}

type stepFunc = func(context.Context) error

func halting(step stepFunc) stepFunc {
	return func(ctx context.Context) error { return charm.Halt(step(ctx)) }
}

func only(condition *bool, step stepFunc) stepFunc {
	return func(ctx context.Context) error {
		if !*condition {
			return nil
		}
		return step(ctx)
	}
}

func (o *operator) onLeader(step stepFunc) stepFunc  { return only(&o.leader, step) }
func (o *operator) onMain(step stepFunc) stepFunc    { return only(&o.orchestrates, step) }
func (o *operator) onNode(step stepFunc) stepFunc    { return only(&o.mayStart, step) }
func (o *operator) withFiles(step stepFunc) stepFunc { return only(&o.filesWritten, step) }

// observe reads what an action needs, and changes nothing of the workload.
func (o *operator) observe(ctx context.Context) error {
	for _, step := range []stepFunc{o.observeUnit, o.observeImage, o.readAuthority, o.observeVolume, o.observeNode, o.resolvePlugins} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
