package opensearch

import (
	"context"
	"errors"
	"slices"

	"opensearch-charm/internal/cluster"
)

var errNoHeir = errors.New("no cluster manager that stays is in the cluster")

// clusterGoesOn reports whether Juju vouches for a unit of this application that
// stays, or for another's manager. Juju knows only the related applications, so
// hearsay names the managers of the others, which may be leaving or long gone.
func (o *operator) clusterGoesOn() (vouched bool, hearsay []string) {
	vouched = len(o.plan.Staying) > 0
	for name, app := range o.shared.Fleet.Apps {
		switch live, related := o.plan.Related[name]; {
		case !app.Roles.Manager():
		case related:
			vouched = vouched || len(live.Staying) > 0
		default:
			hearsay = append(hearsay, nodeNames(app.Staying)...)
		}
	}
	return vouched, hearsay
}

// findHeir returns errNoHeir unless the cluster has a manager of another
// application that has not begun to leave.
func (o *operator) findHeir(ctx context.Context, hearsay []string) error {
	if o.cluster(ctx) == nil {
		return errNoHeir
	}
	_, departures, err := o.fleetRecords(ctx)
	if err != nil {
		return err
	}
	for _, name := range append(hearsay, o.view.members.Manager) {
		if _, departing := departures[name]; !departing && o.view.members.Has(name) && !isPodOf(o.Juju.Unit.App(), name) {
			return nil
		}
	}
	return errNoHeir
}

// unrelatedNodes names the nodes of detached applications that are in the cluster,
// and not known to be leaving it.
func (o *operator) unrelatedNodes(departures map[string]cluster.Departure) []string {
	var names []string
	for name, app := range o.shared.Fleet.Apps {
		if live, related := o.plan.Related[name]; related {
			app.Staying = live.Staying
		}
		if app.Detached {
			names = append(names, nodeNames(app.Staying)...)
		}
	}
	return slices.DeleteFunc(names, func(name string) bool {
		_, departing := departures[name]
		return departing || !o.view.members.Has(name)
	})
}
