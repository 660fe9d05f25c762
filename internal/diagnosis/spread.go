package diagnosis

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"opensearch-charm/internal/api"
	"opensearch-charm/internal/cluster"
)

// Placed is where a node runs. What is not known is empty, and shared with no other.
type Placed struct {
	Name, Host, Zone string
	Manager, Data    bool
}

// domain is what can fail as one.
type domain struct {
	name string
	of   func(Placed) string
}

// domains go from the smallest.
func domains() []domain {
	return []domain{{"host", func(p Placed) string { return p.Host }}, {"zone", func(p Placed) string { return p.Zone }}}
}

// crowds names, for each host or zone that has several of the nodes, those nodes.
func (d domain) crowds(nodes []Placed) map[string][]string {
	crowds := map[string][]string{}
	for _, node := range nodes {
		crowds[d.of(node)] = append(crowds[d.of(node)], node.Name)
	}
	maps.DeleteFunc(crowds, func(where string, names []string) bool { return where == "" || len(names) < 2 })
	return crowds
}

const (
	spreadFix = "spread the pods with constraints"
	listPods  = "kubectl get pods --all-namespaces -o wide -l app.kubernetes.io/name="
)

// Managers finds the managers that share a host, and a zone that has half of them or
// more. Five managers in three zones have to share, and outlast the loss of any.
func (s Site) Managers(nodes []Placed) (findings []Finding) {
	managers := slices.DeleteFunc(slices.Clone(nodes), func(p Placed) bool { return !p.Manager })
	told := map[string]bool{}
	for _, d := range domains() {
		crowds := d.crowds(managers)
		for _, where := range slices.Sorted(maps.Keys(crowds)) {
			names := crowds[where]
			if who := strings.Join(names, " "); !told[who] && (d.name == "host" || 2*len(names) >= len(managers)) {
				told[who] = true
				findings = append(findings, Finding{
					Severity: Warning, Kind: "shared-" + d.name, Problem: fmt.Sprintf("%d of %d managers share a %s", len(names), len(managers), d.name),
					Fix: spreadFix, Evidence: where + " has " + cluster.Some(names), Command: listPods + s.App,
				})
			}
		}
	}
	return findings
}

// MayShareCopies reports whether Copies could find anything, which spares a listing of
// every shard. Allocation awareness keeps the copies apart wherever there are two zones.
func MayShareCopies(nodes []Placed, aware bool) bool {
	data := slices.DeleteFunc(slices.Clone(nodes), func(p Placed) bool { return !p.Data })
	if aware && !slices.ContainsFunc(data, func(p Placed) bool { return p.Zone == "" }) &&
		slices.ContainsFunc(data, func(p Placed) bool { return p.Zone != data[0].Zone }) {
		return false
	}
	return slices.ContainsFunc(domains(), func(d domain) bool { return len(d.crowds(data)) > 0 })
}

// Copies finds the shards whose copies are all on one host, or else all in one zone.
// Replicas tells of those that have only one.
func (s Site) Copies(nodes []Placed, members api.Members, copies []api.Copy, aware bool) (findings []Finding) {
	type shard struct {
		index  string
		number int
	}
	byName, holders, zones := map[string]Placed{}, map[shard][]Placed{}, map[string]bool{}
	for _, node := range nodes {
		if byName[node.Name] = node; node.Data && node.Zone != "" {
			zones[node.Zone] = true
		}
	}
	for _, one := range copies {
		if id := (shard{one.Index, one.Shard}); one.State != api.Unassigned {
			holders[id] = append(holders[id], byName[members.Nodes[cmp.Or(one.Target, one.Node)]])
		}
	}
	for _, d := range domains() {
		indices, places := map[string]bool{}, map[string]bool{}
		for id, held := range holders {
			if where := d.of(held[0]); len(d.crowds(held)[where]) == len(held) {
				indices[id.index], places[where] = true, true
				delete(holders, id)
			}
		}
		if len(indices) == 0 {
			continue
		}
		f := Finding{
			Severity: Warning, Kind: "shared-" + d.name, Problem: "all copies of a shard share a " + d.name, Fix: spreadFix, Command: listPods + s.App,
			Evidence: fmt.Sprintf("shards of %s, in %s", cluster.Some(slices.Sorted(maps.Keys(indices))), cluster.Some(slices.Sorted(maps.Keys(places)))),
		}
		if !aware && len(zones) > 1 {
			f.Fix, f.Command = "set zone_awareness=true", "juju config "+s.App+" zone_awareness=true"
		}
		findings = append(findings, f)
	}
	return findings
}

// UnknownZones is the finding for nodes whose host is known, and whose zone is not.
func (s Site) UnknownZones(nodes []Placed) []Finding {
	var names []string
	for _, node := range nodes {
		if node.Host != "" && node.Zone == "" {
			names = append(names, node.Name)
		}
	}
	if len(names) == 0 || len(nodes) < 2 {
		return nil
	}
	return []Finding{{
		Severity: Info, Kind: "unknown-zone", Problem: "the spread over zones is not checked", Evidence: "no zone is known for " + cluster.Some(names),
		Fix: "trust each application, and give the Kubernetes nodes the label topology.kubernetes.io/zone", Command: "juju trust " + s.App + " --scope=cluster",
	}}
}

// NoBudget is the finding for an application that Kubernetes does not let keep one.
func (s Site) NoBudget() Finding {
	return Finding{
		Severity: Info, Kind: "disruption-budget", Problem: "no PodDisruptionBudget is kept", Fix: "trust the application",
		Evidence: "a drain may take several pods at once, or wait for a budget that is left from before", Command: "juju trust " + s.App + " --scope=cluster",
	}
}

// ClosedBudget is the finding for a budget that lets no pod go.
func (s Site) ClosedBudget(reason string) Finding {
	return Finding{
		Severity: Info, Kind: "disruption-budget", Problem: "a drain of a Kubernetes node would wait", Fix: "wait, or remove the cause",
		Evidence: reason, Command: "kubectl get poddisruptionbudgets --all-namespaces",
	}
}
