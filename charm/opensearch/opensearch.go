// Package opensearch is the OpenSearch charm: it joins the parts, and puts their steps in order.
package opensearch

import (
	"context"
	"crypto/tls"
	"net/http"
	"slices"
	"sync"
	"time"

	"opensearch-charm/charm"
	"opensearch-charm/charm/opensearch/internal/access"
	"opensearch-charm/charm/opensearch/internal/config"
	"opensearch-charm/charm/opensearch/internal/declared"
	"opensearch-charm/charm/opensearch/internal/disruption"
	"opensearch-charm/charm/opensearch/internal/fleet"
	"opensearch-charm/charm/opensearch/internal/outside"
	"opensearch-charm/charm/opensearch/internal/placement"
	"opensearch-charm/charm/opensearch/internal/restart"
	"opensearch-charm/charm/opensearch/internal/scale"
	"opensearch-charm/charm/opensearch/internal/storage"
	"opensearch-charm/charm/opensearch/internal/telemetry"
	"opensearch-charm/charm/opensearch/internal/trust"
	"opensearch-charm/charm/opensearch/internal/unit"
	"opensearch-charm/charm/opensearch/internal/upgrade"
	"opensearch-charm/charm/opensearch/internal/workload"
	"opensearch-charm/internal/api"
	"opensearch-charm/internal/kube"
	"opensearch-charm/internal/node"
)

// New returns the charm, ready to dispatch.
func New(env charm.Environment) (*charm.Charm, error) {
	return build(env, unit.World{
		Now:        time.Now,
		Sleep:      sleep,
		Transport:  func(config *tls.Config) http.RoundTripper { return api.NewTransport(config) },
		Kubernetes: sync.OnceValues(func() (unit.Kubernetes, error) { return kube.InCluster() }),
	})
}

func build(env charm.Environment, world unit.World) (*charm.Charm, error) {
	c, err := charm.New(env)
	if err != nil {
		return nil, err
	}
	if err := c.Juju.CacheSecrets(); err != nil {
		return nil, err
	}
	c.Ports = []int{node.HTTPPort}

	// No part imports another. What one needs of another is handed over here.
	var needs workload.Needs
	base := workload.New(unit.New(c, env.Dir, world), &needs)
	var hear unit.Run
	hearMembers := func(ctx context.Context) error { return hear(ctx) }
	fromConfig := new(declared.Needs)
	trust, declared, telemetry := trust.New(base, trust.Needs{HearMembers: hearMembers}), declared.New(base, fromConfig), telemetry.New(base)
	access := access.New(base, access.Needs{Password: declared.Password, SetPassword: declared.SetPassword, AwaitsTemplate: declared.AwaitsTemplate})
	outside := outside.New(base)
	restart := restart.New(base, restart.Needs{HearMembers: hearMembers})
	config := config.New(base, config.Needs{RequestRoll: restart.RequestRoll, PlanDeclared: declared.Plan})
	fleet := fleet.New(base, fleet.Needs{Plugins: config.Plugins, Secrets: config.SecretsForMembers})
	disruption := disruption.New(base)
	upgrade := upgrade.New(base, upgrade.Needs{Read: config.Read, Stop: disruption.Stop})
	storage := storage.New(base, storage.Needs{Read: config.Read, OptionsValid: config.Valid, ForThisVersion: config.ForThisVersion})
	scale := scale.New(base, scale.Needs{
		JudgeVolume: storage.JudgeVolume, SettleClaimOwners: storage.SettleClaimOwners, ApplySuspend: restart.ApplySuspend,
	})
	hear = fleet.Hear
	fromConfig.Read, fromConfig.Diffs, fromConfig.Unknown = config.Read, config.Diffs, config.Unknown
	needs = workload.Needs{
		WantedInputs: config.WantedInputs, WantedSecrets: config.WantedSecrets, Plugins: config.Plugins, WriteCertificates: trust.WriteCertificates,
	}

	relationsAndPorts := []charm.Step{{Name: "relations", Run: c.CheckRelations}, {Name: "ports", Run: c.OpenPorts}}
	c.Steps = slices.Concat(
		// Observe.
		base.Unit.Observe(), upgrade.Observe(), relationsAndPorts, upgrade.DefaultVersion(),
		base.Node.Inspect(), restart.Suspend(), base.Alarm.Relay(),
		fleet.Observe(), trust.Establish(), base.Node.Observe(), storage.CheckVersion(), placement.New(base).Observe(),
		// Decide.
		fleet.Lead(), upgrade.Pace(), config.Accept(), declared.Accept(),
		storage.Identify(), fleet.Check(), config.Verdicts(), outside.Accept(),
		// Bring this node in line.
		storage.Admit(), base.Files.Apply(), trust.Reload(), config.ShareRejection(), restart.TakeTurn(),
		// Work on the cluster.
		declared.Apply(), outside.Offer(), access.Serve(), scale.Tidy(), restart.Grant(), config.Call(),
		telemetry.Health(), storage.ReportStale(), trust.Confirm(),
		// Even after a halt, but for Advance.
		outside.Verdict(),
		telemetry.Publish(), storage.Enforce(), disruption.Keep(), fleet.Publish(), trust.Advance(), base.Unit.Save(), base.Alarm.Set(),
	)
	return c, nil
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
