package restart

import (
	"context"
	"slices"
	"strings"

	"opensearch-charm/charm/opensearch/internal/unit"
	"opensearch-charm/juju"
)

// ApplySuspend stops the node if the operator says so. It needs no leader and no
// cluster, since it is for when those are broken.
//
// While the option has a word that names no unit, a suspended node stays so: the
// word may be a mistyped name of this one.
func (p *Part) ApplySuspend(context.Context) error {
	named, strangers := unit.ParseSuspend(p.Unit.Options.Suspend, p.Peers.OwnUnits())
	p.Peers.Own.Suspended = slices.Contains(named, p.Juju.Unit) || p.Peers.Own.Suspended && len(strangers) > 0
	if len(strangers) > 0 {
		p.Report("suspend", juju.Blocked("the option names what is no unit of %s: use numbers such as 0,2, not %s", p.Juju.Unit.App(), strings.Join(strangers, ", ")).UntilEvent())
	}
	if !p.Peers.Own.Suspended {
		return nil
	}
	if err := p.Node.Stop(); err != nil {
		return err
	}
	return juju.Blocked("the node is suspended: take %d out of the suspend option to resume", p.Juju.Unit.Number())
}
