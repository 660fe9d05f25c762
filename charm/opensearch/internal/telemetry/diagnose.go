package telemetry

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"opensearch-charm/charm/opensearch/internal/unit"
	"opensearch-charm/charm/opensearch/internal/workload"
	"opensearch-charm/internal/api"
	"opensearch-charm/internal/diagnosis"
	"opensearch-charm/internal/node"
	"opensearch-charm/internal/peer"
	"opensearch-charm/internal/pki"
)

// diagnose is the diagnose action. What it cannot ask is a finding too, so it always answers.
func (p *Part) diagnose(ctx context.Context) (map[string]string, error) {
	const patience = 9 * time.Second
	var params struct {
		Output string `json:"output"`
	}
	if err := p.Juju.ActionParams(&params); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()

	findings := []diagnosis.Finding{}
	check := func(what string, rule func(context.Context) ([]diagnosis.Finding, error)) {
		found, err := rule(ctx)
		if findings = append(findings, found...); err != nil {
			findings = append(findings, p.site().Unasked(what, err))
		}
	}
	check("this unit", p.checkUnit)
	if p.Unit.Authority != nil && p.Live.Cluster(ctx) != nil {
		findings = append(findings, p.site().Blocks(p.Live.Members.Blocks)...)
		if p.Live.Members.SecurityIndex {
			check("the certificates of the other nodes", p.checkCertificates)
		} else {
			findings = append(findings, p.site().NoSecurityIndex())
		}
		check("the shards", p.checkShards)
		check("the nodes and settings", p.checkNodes)
		check("the hosts and zones", p.checkSpread)
		check("the restart rules", p.checkRoll)
	} else if p.Peers.Joined {
		down := p.Peers.StayingWhere(func(u peer.Unit) bool { return !u.Up || u.Suspended })
		findings = append(findings, p.site().NoManager(unit.NodeNames(down), p.Peers.CountStaying(p.Peers.Shared.Roles, node.Roles.Manager)))
	}
	check("the units", p.checkStatuses)
	check("the PodDisruptionBudget", p.checkBudget)
	if !p.Peers.Shared.Fleet.Member {
		findings = append(findings, p.site().Backup(p.backups(), p.Now()))
	}

	diagnosis.Sort(findings)
	results := map[string]string{"findings": diagnosis.Text(findings)}
	if params.Output == "json" {
		encoded, err := json.Marshal(findings)
		if err != nil {
			return nil, err
		}
		results["findings"] = string(encoded)
	}
	return results, nil
}

// checkUnit also reads all that the other checks go by.
func (p *Part) checkUnit(ctx context.Context) ([]diagnosis.Finding, error) {
	if err := p.Unit.Read(ctx); err != nil {
		return nil, err
	}
	if err := p.Node.Read(ctx); err != nil {
		// Another unit's node may answer all the same.
		return nil, cmp.Or(p.Unit.ReadAuthority(ctx), err)
	}
	full, err := p.Volume.Full()
	findings := p.site().Volumes(p.Juju.Unit, full)
	for _, use := range []workload.Use{workload.Transport, workload.HTTP} {
		pair, readErr := p.Files.ReadPair(use)
		if leaf, unwritten := pair.Leaf(); unwritten == nil {
			certificate := api.Certificate{Layer: string(use), Issuer: leaf.Issuer.String(), End: leaf.NotAfter}
			findings = append(findings, p.site().Certificate(p.Juju.Unit, certificate, pki.RenewAt(leaf), p.Now())...)
		}
		err = cmp.Or(err, readErr)
	}
	return findings, err
}

// checkCertificates cannot know when another node's was due, so it goes by the time that is left.
func (p *Part) checkCertificates(ctx context.Context) (findings []diagnosis.Finding, _ error) {
	little := min(48*time.Hour, p.Peers.Shared.CertificateLifetime/4)
	// A provider chooses the life of its certificates, which this unit's shows.
	pair, readErr := p.Files.ReadPair(workload.HTTP)
	if leaf, unwritten := pair.Leaf(); unwritten == nil {
		little = min(little, leaf.NotAfter.Sub(pki.RenewAt(leaf))/2)
	}
	byNode, err := p.Live.Client.Certificates(ctx)
	delete(byNode, p.Juju.Unit.Pod())
	for _, other := range p.Peers.EveryUnit() {
		for _, certificate := range byNode[other.Pod()] {
			findings = append(findings, p.site().Certificate(other, certificate, certificate.End.Add(-little), p.Now())...)
		}
	}
	return findings, cmp.Or(err, readErr)
}

func (p *Part) checkShards(ctx context.Context) ([]diagnosis.Finding, error) {
	health, healthErr := p.Live.Health(ctx)
	copies, copiesErr := p.Live.Copies(ctx)
	if err := cmp.Or(healthErr, copiesErr); err != nil {
		return nil, err
	}
	// An index is told of once, for the worst that it lacks.
	primaries := slices.DeleteFunc(slices.Clone(copies), func(shard api.Copy) bool { return !shard.Primary })
	findings, err := p.unassigned(ctx, slices.Concat(primaries, copies))
	return append(findings, p.site().Replicas(copies, health.DataNodes)...), err
}

func (p *Part) checkNodes(ctx context.Context) ([]diagnosis.Finding, error) {
	settings, settingsErr := p.Live.Settings(ctx)
	inForce, defaultsErr := p.Live.Defaults(ctx)
	health, healthErr := p.Live.Health(ctx)
	copies, copiesErr := p.Live.Copies(ctx)
	if err := cmp.Or(settingsErr, defaultsErr, healthErr, copiesErr); err != nil {
		return nil, err
	}
	maps.Copy(inForce, settings.Persistent)
	maps.Copy(inForce, settings.Transient)
	site := p.site()
	nodes, err := p.Live.Client.Stats(ctx)
	return slices.Concat(
		site.Watermarks(nodes, inForce), site.Pressure(nodes), site.ShardLimit(len(copies), health.DataNodes, inForce),
		site.Hidden(p.Peers.Shared.Inputs().Settings, settings),
	), err
}

func (p *Part) checkRoll(ctx context.Context) ([]diagnosis.Finding, error) {
	waiting := p.Peers.StayingWhere(func(u peer.Unit) bool { return u.Restarting != "" })
	if len(waiting) == 0 {
		return nil, nil
	}
	blocker, err := p.Live.RestartBlocker(ctx, *cmp.Or(p.Peers.Shared.Turn, &peer.Turn{}))
	if blocker == "" {
		return nil, err
	}
	return []diagnosis.Finding{p.site().HeldRoll(unit.NodeNames(waiting), blocker)}, nil
}

// checkStatuses has what only a unit itself knows: why its node does not boot, what
// holds its drain or its upgrade, a mistake in an option, a provider that is late.
func (p *Part) checkStatuses(context.Context) (findings []diagnosis.Finding, _ error) {
	statuses, err := p.Juju.Statuses()
	if err != nil {
		return nil, err
	}
	told := map[string]bool{}
	for _, name := range p.Peers.EveryUnit() {
		absent := !p.Peers.Of(name).Up
		if p.Live.Client != nil {
			absent = !p.Live.Members.Has(name.Pod())
		}
		status := statuses[name]
		if absent = absent && slices.Contains(p.Peers.FleetGoal.Staying, name); absent || !told[status.Message] {
			findings = append(findings, p.site().Unit(name, status, absent)...)
		}
		told[status.Message] = true
	}
	if len(statuses) < len(p.Peers.Goal.Staying) && !p.Unit.Leader {
		return findings, errors.New("only the leader sees the statuses of the others")
	}
	return findings, nil
}

func (p *Part) backups() (backups diagnosis.Backups) {
	for _, gauge := range p.pluginGauges() {
		switch gauge.Name {
		case "backup_failed_bool":
			backups.Related, backups.Failed = true, gauge.Value > 0
		case "backup_age_seconds":
			backups.LastGood = gauge.Since
		}
	}
	return backups
}
