package cluster

import (
	"fmt"
	"slices"

	"opensearch-charm/internal/api"
)

// RestartRisks says what it may cost to take a node down now.
func RestartRisks(name string, roster Roster, managers int, copies []api.Copy) []string {
	var risks []string
	others := roster
	others.Staying = slices.DeleteFunc(slices.Clone(roster.Staying), func(other string) bool { return other == name })
	if sole := JudgeDrain(name, others, copies).Indices(); len(sole) > 0 {
		risks = append(risks, fmt.Sprintf("%s has the only started copy of %s: they do not serve until it is back, and are lost if it stays away", name, Some(sole)))
	}
	absent := slices.DeleteFunc(slices.Clone(roster.Staying), roster.Members.Has)
	if 2*(managers-len(absent)-1) <= managers {
		risks = append(risks, "the cluster may have no elected manager, and take no writes, until it is back")
	}
	return append(risks, "a backup that is being made fails, and a shard that is being copied starts over")
}
