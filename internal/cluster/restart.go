package cluster

import (
	"fmt"
	"slices"
	"strings"

	"opensearch-charm/internal/api"
)

// Roster is who should be in the cluster, and who is. All names are node names.
type Roster struct {
	Members   api.Members
	Staying   []string
	Leaving   []string
	Suspended []string
}

// Absence names the staying nodes that are not in the cluster, or returns "".
func (r Roster) Absence() string {
	var absent []string
	for _, name := range r.Staying {
		switch {
		case slices.Contains(r.Suspended, name):
			absent = append(absent, name+" is suspended")
		case !r.Members.Has(name):
			absent = append(absent, name+" is not in the cluster")
		}
	}
	return Some(absent)
}

// Some joins the first few of a list, for a status.
func Some[T ~string](items []T) string {
	const most = 4
	var first []string
	for _, item := range items[:min(most, len(items))] {
		first = append(first, string(item))
	}
	if len(items) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(first, ", "), len(items)-most)
	}
	return strings.Join(first, ", ")
}

// State is what the restart rules judge by.
type State struct {
	Roster
	Health api.Health
	// Red names the indices that lack a primary shard which they once had.
	Red []string
	// Snapshots names those that are being made. A node that stops fails its part.
	Snapshots []string
	// Placeable counts the unassigned copies that have somewhere to go. Those
	// with nowhere to go would hold up a restart for ever.
	Placeable int
	// Allocation is the value of AllocationKey, unless it is the restart's own.
	Allocation string
}

// Rule is one condition for taking a node down.
type Rule struct {
	Name string
	// refuse says why the rule is not met, or returns "".
	refuse func(State) string
}

// RestartRules returns the rules, in the order in which they are tried.
func RestartRules() []Rule {
	when := func(refused bool, format string, args ...any) string {
		if !refused {
			return ""
		}
		return fmt.Sprintf(format, args...)
	}
	return []Rule{
		{"manager-elected", func(s State) string {
			return when(s.Members.Manager == "", "the cluster has no elected manager")
		}},
		{"all-nodes-present", func(s State) string { return s.Absence() }},
		{"no-node-leaving", func(s State) string {
			return when(len(s.Leaving) > 0, "the cluster is losing %s", Some(s.Leaving))
		}},
		{"primaries-assigned", func(s State) string {
			// With no data node there is nothing to lose, and a restart may bring one.
			return when(len(s.Red) > 0 && s.Health.DataNodes > 0, "a primary shard is unassigned in %s", Some(s.Red))
		}},
		{"allocation-enabled", func(s State) string {
			restricted := s.Allocation != "" && !strings.EqualFold(s.Allocation, "all")
			return when(restricted && s.Health.DataNodes > 1, "%s is %q, so replicas would not recover", AllocationKey, s.Allocation)
		}},
		{"no-backup-running", func(s State) string {
			return when(len(s.Snapshots) > 0, "%s is being made", Some(s.Snapshots))
		}},
		{"shards-recovered", func(s State) string {
			unsettled := s.Health.Moving() + s.Placeable
			return when(unsettled > 0, "%d shard copies are recovering or moving", unsettled)
		}},
	}
}

// RestartBlocker names the rule that keeps every node running and says why, or
// returns "" if one may restart.
func RestartBlocker(state State) string {
	for _, rule := range RestartRules() {
		if reason := rule.refuse(state); reason != "" {
			return rule.Name + ": " + reason
		}
	}
	return ""
}

// NextToRestart picks from the nodes that ask, given in order of ordinal. The
// elected manager goes last, so that a roll costs one election.
func NextToRestart(asking []string, manager string) string {
	for _, name := range slices.Backward(asking) {
		if name != manager {
			return name
		}
	}
	if len(asking) > 0 {
		return manager
	}
	return ""
}

// RedIndices names the indices with a primary shard that no node serves. One that has
// never started does not count: it has nothing to lose, and a restart may be its cure.
func RedIndices(copies []api.Copy) []string {
	var names []string
	for _, shard := range copies {
		if shard.Primary && shard.State == api.Unassigned && !shard.New() {
			names = append(names, shard.Index)
		}
	}
	return slices.Compact(names)
}
