package unit

import (
	"slices"
	"strconv"

	"opensearch-charm/internal/node"
	"opensearch-charm/juju"
)

// Suspended lists the units that are stopped on purpose, or about to be.
func (u *Unit) Suspended() []juju.Unit {
	units, _ := ParseSuspend(u.Options.Suspend, u.Peers.OwnUnits())
	for _, unit := range u.Peers.EveryUnit() {
		if u.Peers.Of(unit).Suspended && !slices.Contains(units, unit) {
			units = append(units, unit)
		}
	}
	return units
}

// IsSuspended is Suspended for one node.
func (u *Unit) IsSuspended(name string) bool {
	return slices.Contains(NodeNames(u.Suspended()), name)
}

// ParseSuspend returns the units that the option names, and its other words, quoted.
func ParseSuspend(text string, units []juju.Unit) (named []juju.Unit, strangers []string) {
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
