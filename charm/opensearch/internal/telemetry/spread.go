package telemetry

import (
	"context"
	"errors"

	"opensearch-charm/internal/diagnosis"
	"opensearch-charm/internal/kube"
	"opensearch-charm/internal/node"
)

// placed says where each staying node runs. The report of one that is not in the
// cluster may be that of its last pod.
func (p *Part) placed() (nodes []diagnosis.Placed) {
	for _, name := range p.Peers.FleetGoal.Staying {
		roles := p.Peers.Shared.Roles
		if app, other := p.Peers.Shared.Fleet.Apps[name.App()]; other {
			roles = app.Roles
		}
		placed := diagnosis.Placed{Name: name.Pod(), Manager: roles.Manager(), Data: roles.Data()}
		if place := p.Peers.Of(name).Place; p.Live.Members.Has(placed.Name) && !place.Guessed {
			placed.Host, placed.Zone = place.Host, place.Zone
		}
		nodes = append(nodes, placed)
	}
	return nodes
}

// checkSpread finds what the loss of one host or zone would take too much of.
func (p *Part) checkSpread(ctx context.Context) ([]diagnosis.Finding, error) {
	nodes, aware, site := p.placed(), p.Peers.Shared.Accepted.Aware(), p.site()
	findings := append(site.Managers(nodes), site.UnknownZones(nodes)...)
	if !diagnosis.MayShareCopies(nodes, aware) {
		return findings, nil
	}
	if p.Peers.Shared.Fleet.Member {
		site.App = p.Peers.Shared.Fleet.Main
	}
	copies, err := p.Live.Copies(ctx)
	return append(findings, site.Copies(nodes, p.Live.Members, copies, aware)...), err
}

// reportSpread puts those warnings into the leader's status, where the operator
// has asked for a cluster that outlasts such a loss.
func (p *Part) reportSpread(ctx context.Context) error {
	asked := p.Peers.Shared.Heap.Profile == node.Production || p.Peers.Shared.ZoneAware && p.Unit.LeadsMain
	if !asked || !p.Live.Joined {
		return nil
	}
	findings, err := p.checkSpread(ctx)
	for _, finding := range findings {
		if finding.Severity == diagnosis.Warning {
			p.Report("spread", statusOf(finding))
		}
	}
	return err
}

// checkBudget says what a drain of a Kubernetes node would meet.
func (p *Part) checkBudget(ctx context.Context) (findings []diagnosis.Finding, _ error) {
	if p.Kubernetes == nil || len(p.Peers.EveryUnit()) < 2 {
		return nil, nil
	}
	var budgets []kube.Budget
	client, err := p.Kubernetes()
	if err == nil {
		budgets, err = client.Budgets(ctx)
	}
	if errors.Is(err, kube.ErrForbidden) {
		return []diagnosis.Finding{p.site().NoBudget()}, nil
	}
	for _, budget := range budgets {
		if budget.Reason() != "" && !budget.Open() && budget.MayCover(p.Juju.Unit.App()) {
			findings = append(findings, p.site().ClosedBudget(budget.Reason()))
		}
	}
	return findings, err
}
