package unit

import (
	"maps"

	"opensearch-charm/internal/node"
	"opensearch-charm/internal/peer"
)

// In a member of a large deployment, the main decides what the leader otherwise would.

// Follow copies the decisions of a main.
func (p *Peers) Follow(main string, decided peer.Decisions) {
	shared := &p.Shared
	if seen := shared.Fleet.MainRestarts; shared.Fleet.Main == main && seen != nil && *seen != decided.Restarts {
		shared.Restarts++
	}
	apps := maps.Clone(decided.Apps)
	delete(apps, p.self.App())
	shared.Fleet = peer.Fleet{
		Member: true, Main: main, Term: decided.Term, Failover: decided.Failover, Apps: apps,
		MainRestarts: &decided.Restarts, Rejected: decided.Rejected,
	}
	shared.Cluster, shared.Accepted, shared.Judged, shared.Retries = decided.Cluster, decided.Accepted, decided.Judged, decided.Retries
	shared.Files, shared.RemoteCAs, shared.ZoneAware = decided.Files, decided.RemoteCAs, decided.ZoneAware
	shared.RestartDigest, shared.Turn, shared.Forced, shared.AdminReady = decided.RestartDigest, decided.Turn, decided.Forced, decided.AdminReady
}

// ChoosePlace gives a new application its first roles, and says whether it is a member.
func (p *Peers) ChoosePlace(roles node.Roles, member bool) {
	p.Shared.Roles, p.Shared.Fleet.Member = roles, member
}

// YieldTo makes this application a member of the one that has taken over. It is
// nobody's failover until that one says so.
func (p *Peers) YieldTo(main string, term int) {
	p.Shared.Fleet = peer.Fleet{Member: true, Main: main, Term: term, Apps: p.Shared.Fleet.Apps}
	p.Shared.Turn = nil
}
