package diagnosis

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"opensearch-charm/internal/api"
	"opensearch-charm/internal/cluster"
	"opensearch-charm/juju"
)

// Pressure finds the nodes that are short of heap or of threads.
func (s Site) Pressure(nodes []api.NodeStats) (findings []Finding) {
	const fullHeap = 90
	for _, node := range nodes {
		if used := node.JVM.Mem.HeapPercent; used >= fullHeap {
			findings = append(findings, Finding{
				Severity: Warning, Kind: "heap-pressure", Problem: "the heap of " + node.Name + " is nearly full", Fix: "raise heap_size, or add a unit",
				Evidence: fmt.Sprintf("%d%% in use", used), Command: "juju config " + s.App + " heap_size",
			})
		}
		var tripped, rejected []string
		for _, name := range slices.Sorted(maps.Keys(node.Breakers)) {
			if count := node.Breakers[name].Tripped; count > 0 {
				tripped = append(tripped, fmt.Sprintf("%s %d", name, count))
			}
		}
		for _, name := range slices.Sorted(maps.Keys(node.Pools)) {
			if count := node.Pools[name].Rejected; count > 0 {
				rejected = append(rejected, fmt.Sprintf("%s %d", name, count))
			}
		}
		if len(tripped) > 0 {
			findings = append(findings, Finding{
				Severity: Warning, Kind: "tripped-breaker", Problem: node.Name + " has refused requests for lack of heap", Fix: "make the requests smaller, or raise heap_size",
				Evidence: "trips since it started: " + strings.Join(tripped, ", "), Command: s.curl("GET", "/_nodes/"+node.Name+"/stats/breaker?pretty", ""),
			})
		}
		if len(rejected) > 0 {
			findings = append(findings, Finding{
				Severity: Warning, Kind: "rejected-tasks", Problem: node.Name + " has rejected tasks", Fix: "lower the load, or add a unit",
				Evidence: "rejected since it started: " + strings.Join(rejected, ", "), Command: s.curl("GET", "/_cat/thread_pool?v", ""),
			})
		}
	}
	return findings
}

// NoManager is the finding for a cluster in which no node that answers knows one.
func (s Site) NoManager(down []string, managers int) Finding {
	return Finding{
		Severity: Critical, Kind: "no-quorum", Problem: "the cluster has no elected manager", Fix: "bring back the nodes that are down",
		Evidence: fmt.Sprintf("an election needs most of its %d managers; down or suspended: %s", managers, cmp.Or(cluster.Some(down), "none, by their own reports")),
		Command:  "juju status " + s.App,
	}
}

// NoSecurityIndex is the finding for a cluster whose users and roles were deleted.
func (s Site) NoSecurityIndex() Finding {
	return Finding{
		Severity: Critical, Kind: "no-security-index", Problem: "the security index is gone", Fix: "run restart on the leader", Command: s.run("restart"),
		Evidence: "there is no .opendistro_security; a node that starts makes a new one, with the users of admin and of the related clients alone",
	}
}

// Unit makes a finding of what a unit's status says, or of its node's absence.
func (s Site) Unit(name juju.Unit, status juju.Status, absent bool) []Finding {
	f := Finding{
		Severity: Warning, Kind: "unit-status", Problem: fmt.Sprintf("%s is %s", name, status.State), Fix: "do as its status says",
		Evidence: status.Message, Command: fmt.Sprintf("juju run %s status-detail", name),
	}
	if command := regexp.MustCompile(`run (juju [^;,]+)`).FindStringSubmatch(status.Message); command != nil {
		f.Command = command[1]
	}
	switch {
	case absent:
		f.Severity, f.Kind, f.Problem = Critical, "missing-node", name.Pod()+" is not in the cluster"
		f.Evidence = cmp.Or(status.Message, "its status gives no reason, or only the leader of its application can see it")
	case status.Message == "", strings.HasPrefix(status.Message, "(cluster) "):
		// The other rules say more of the cluster.
		return nil
	case status.State == juju.StateActive:
		f.Severity, f.Problem = Info, fmt.Sprintf("%s has a note", name)
	}
	return []Finding{f}
}

// HeldRoll is the finding for nodes that wait to restart.
func (s Site) HeldRoll(waiting []string, blocker string) Finding {
	return Finding{
		Severity: Warning, Kind: "held-roll", Problem: "a rolling restart is held for " + cluster.Some(waiting), Evidence: blocker,
		Fix: "remove the cause, or let one node go regardless", Command: s.run("restart force=true"),
	}
}
