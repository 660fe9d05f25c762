package opensearch

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"opensearch-charm/internal/node"
	"opensearch-charm/juju"
)

// suspend stops the node if the operator says so. It needs no leader and no
// cluster, since it is for when those are broken.
//
// While the option has a word that names no unit, a suspended node stays so: the
// word may be a mistyped name of this one.
func (o *operator) suspend(context.Context) error {
	named, strangers := parseSuspend(o.options.Suspend, o.ownUnits())
	o.own.Suspended = slices.Contains(named, o.Juju.Unit) || o.own.Suspended && len(strangers) > 0
	if len(strangers) > 0 {
		o.Report("suspend", juju.Blocked("%s names no unit of %s: use numbers such as 0,2", strings.Join(strangers, ", "), o.Juju.Unit.App()))
	}
	if !o.own.Suspended {
		return nil
	}
	if err := o.container.Stop(node.Service); err != nil {
		return err
	}
	return juju.Blocked("the node is suspended: take %d out of the suspend option to resume", o.Juju.Unit.Number())
}

// suspended lists the units that are stopped on purpose, or about to be.
func (o *operator) suspended() []juju.Unit {
	units, _ := parseSuspend(o.options.Suspend, o.ownUnits())
	for _, unit := range o.everyUnit() {
		if o.report(unit).Suspended && !slices.Contains(units, unit) {
			units = append(units, unit)
		}
	}
	return units
}

func (o *operator) isSuspended(name string) bool {
	return slices.Contains(nodeNames(o.suspended()), name)
}

// parseSuspend returns the units that the option names, and its other words, quoted.
func parseSuspend(text string, units []juju.Unit) (named []juju.Unit, strangers []string) {
	for _, word := range node.Words(text) {
		i := slices.IndexFunc(units, func(unit juju.Unit) bool {
			return word == string(unit) || word == unit.Pod() || word == strconv.Itoa(unit.Number())
		})
		if i < 0 {
			strangers = append(strangers, strconv.Quote(word))
		} else {
			named = append(named, units[i])
		}
	}
	return named, strangers
}
