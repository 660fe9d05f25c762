package telemetry

import (
	"context"
	"maps"
	"net/http"
	"slices"

	"opensearch-charm/charm/opensearch/internal/unit"
	"opensearch-charm/internal/api"
	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/diagnosis"
	"opensearch-charm/internal/node"
	"opensearch-charm/juju"
)

func (p *Part) site() diagnosis.Site {
	return diagnosis.Site{App: p.Juju.Unit.App(), Units: len(p.Peers.Goal.Staying), URL: api.URL(p.Node.Host(p.Juju.Unit), node.HTTPPort)}
}

// reportHealth says what is wrong with the cluster, as this node sees it. It asks
// only what is cheap, and the diagnose action the rest.
func (p *Part) reportHealth(ctx context.Context) error {
	if !p.Live.Joined {
		return nil
	}
	for _, finding := range p.site().Blocks(p.Live.Members.Blocks) {
		p.Report("cluster", statusOf(finding))
	}
	if !p.Peers.Shared.AdminReady {
		return juju.Waiting("waiting for the leader to create the admin user").UntilEvent()
	}
	health, err := p.Live.Health(ctx)
	if err != nil {
		return err
	}
	p.Alarm.Health = health
	if !p.Live.Members.SecurityIndex {
		return statusOf(p.site().NoSecurityIndex())
	}
	if health.Status == api.Red {
		return p.explainRed(ctx)
	}
	if len(p.Peers.Goal.Leaving) > 0 {
		// No event tells when a unit has gone, and the files name it until then.
		return juju.Maintenance("waiting for %s to leave", cluster.Some(unit.NodeNames(p.Peers.Goal.Leaving)))
	}
	if absence := p.Live.Roster().Absence(); absence != "" {
		return juju.Active("%s", absence)
	}
	if health.Status == api.Yellow {
		return p.explainYellow(ctx, health)
	}
	return nil
}

// reportVolumes tells of a volume that the watcher has found full.
func (p *Part) reportVolumes(context.Context) error {
	full, err := p.Volume.Full()
	for _, finding := range p.site().Volumes(p.Juju.Unit, full) {
		p.Report("volume", statusOf(finding))
	}
	return err
}

// statusOf shows a finding that is not critical as a note.
func statusOf(finding diagnosis.Finding) juju.Status {
	status := juju.Active("%s: %s; %s", finding.Problem, finding.Fix, finding.Evidence)
	if finding.Severity != diagnosis.Critical {
		return status
	}
	if status.State = juju.StateBlocked; finding.MayPass {
		status.State = juju.StateWaiting
	}
	return status.Urgent()
}

func (p *Part) explainYellow(ctx context.Context, health api.Health) error {
	const recovering = "health is yellow, as replicas are recovering"
	if health.Unassigned == 0 {
		return juju.Active(recovering)
	}
	explanation, err := p.Live.Client.ExplainAny(ctx)
	if api.HasStatus(err, http.StatusBadRequest) {
		// The last copy has just been assigned.
		return juju.Active(recovering)
	} else if err != nil {
		return err
	}
	group := diagnosis.Unassigned{Indices: []string{explanation.Index}}
	group.Cause, group.Words = explanation.Cause()
	return statusOf(p.site().Shards(group))
}

func (p *Part) explainRed(ctx context.Context) error {
	copies, err := p.Live.Copies(ctx)
	if err != nil {
		return err
	}
	primaries := slices.DeleteFunc(slices.Clone(copies), func(shard api.Copy) bool { return !shard.Primary || shard.State != api.Unassigned })
	if len(primaries) == 0 {
		return juju.Maintenance("primary shards are recovering")
	}
	if absence, red := p.Live.Roster().Absence(), cluster.RedIndices(copies); absence != "" && len(red) > 0 {
		return juju.Waiting("a primary shard is unassigned in %s: %s", cluster.Some(red), absence).Urgent()
	}
	findings, err := p.unassigned(ctx, primaries)
	for _, finding := range findings {
		p.Report("cluster", statusOf(finding))
	}
	return err
}

// unassigned groups copies by the allocator's reason. That takes a call for each
// index, so past the first few it takes those that look alike to have one cause.
func (p *Part) unassigned(ctx context.Context, copies []api.Copy) ([]diagnosis.Finding, error) {
	const mostCalls = 20
	type likeness struct {
		primary        bool
		reason, status string
	}
	var groups []*diagnosis.Unassigned
	alike, seen := map[likeness]*diagnosis.Unassigned{}, map[string]bool{}
	for _, shard := range copies {
		if shard.State != api.Unassigned || seen[shard.Index] {
			continue
		}
		seen[shard.Index] = true
		looks := likeness{shard.Primary, shard.Unassigned.Reason, shard.Unassigned.Status}
		if alike[looks] == nil || len(seen) <= mostCalls {
			explanation, err := p.Live.Client.Explain(ctx, shard)
			if err != nil {
				return nil, err
			}
			cause, words := explanation.Cause()
			i := slices.IndexFunc(groups, func(g *diagnosis.Unassigned) bool { return g.Primary == shard.Primary && g.Cause == cause })
			if i < 0 {
				i, groups = len(groups), append(groups, &diagnosis.Unassigned{Primary: shard.Primary, Cause: cause, Words: words})
			}
			alike[looks] = groups[i]
		}
		alike[looks].Indices = append(alike[looks].Indices, shard.Index)
	}

	undrained, err := p.Live.Departures(ctx)
	maps.DeleteFunc(undrained, func(name string, departure cluster.Departure) bool {
		return departure.Drained || p.Live.Members.Has(name)
	})
	var findings []diagnosis.Finding
	for _, group := range groups {
		if group.Primary && group.Cause == "no_valid_shard_copy" && len(undrained) > 0 && p.Live.Roster().Absence() == "" {
			findings = append(findings, p.site().Undrained(slices.Sorted(maps.Keys(undrained)), group.Indices, p.Unit.JujuDeletesClaims()))
		} else {
			findings = append(findings, p.site().Shards(*group))
		}
	}
	return findings, err
}

// statusDetail runs a pass, and shows what every part of it found.
func (p *Part) statusDetail(ctx context.Context) (map[string]string, error) {
	if err := p.Charm.Configure(ctx); err != nil {
		return nil, err
	}
	rows := [][]string{{"COMPONENT", "STATUS", "MESSAGE"}}
	for _, component := range p.Charm.Components() {
		rows = append(rows, []string{component.Label, string(component.Status.State), component.Status.Message})
	}
	return map[string]string{"status": string(p.Charm.Status().State), "components": unit.Table(rows)}, nil
}
