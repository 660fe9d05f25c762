package scale

import (
	"context"
	"errors"
	"slices"

	"opensearch-charm/charm/opensearch/internal/unit"
	"opensearch-charm/internal/cluster"
)

var errNoManagerStays = errors.New("no cluster manager that stays is in the cluster")

// clusterGoesOn reports whether Juju vouches for a unit of this application that
// stays, or for another's manager. Juju knows only the related applications, so
// unconfirmed names the managers of the others, which may be leaving or long gone.
func (p *Part) clusterGoesOn() (vouched bool, unconfirmed []string) {
	vouched = len(p.Peers.Goal.Staying) > 0
	for name, app := range p.Peers.Shared.Fleet.Apps {
		switch live, related := p.Peers.Goal.Related[name]; {
		case !app.Roles.Manager():
		case related:
			vouched = vouched || len(live.Staying) > 0
		default:
			unconfirmed = append(unconfirmed, unit.NodeNames(app.Staying)...)
		}
	}
	return vouched, unconfirmed
}

// findStayingManager returns errNoManagerStays unless the cluster has a manager of another
// application that has not begun to leave.
func (p *Part) findStayingManager(ctx context.Context, unconfirmed []string) error {
	if p.Unit.ReadAuthority(ctx) != nil || p.Live.Cluster(ctx) == nil {
		return errNoManagerStays
	}
	departures, err := p.Live.Departures(ctx)
	if err != nil {
		return err
	}
	for _, name := range append(unconfirmed, p.Live.Members.Manager) {
		if _, departing := departures[name]; !departing && p.Live.Members.Has(name) && !unit.IsPodOf(p.Juju.Unit.App(), name) {
			return nil
		}
	}
	return errNoManagerStays
}

// unrelatedNodes names the nodes of detached applications that are in the cluster,
// and not known to be leaving it.
func (p *Part) unrelatedNodes(departures map[string]cluster.Departure) []string {
	var names []string
	for name, app := range p.Peers.Shared.Fleet.Apps {
		if live, related := p.Peers.Goal.Related[name]; related {
			app.Staying = live.Staying
		}
		if app.Detached {
			names = append(names, unit.NodeNames(app.Staying)...)
		}
	}
	return slices.DeleteFunc(names, func(name string) bool {
		_, departing := departures[name]
		return departing || !p.Live.Members.Has(name)
	})
}
