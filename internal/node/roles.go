package node

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Roles are the words of the roles option as OpenSearch 3 has them, sorted.
type Roles []string

const (
	managerRole      = "cluster_manager"
	dataRole         = "data"
	coordinatingRole = "coordinating"
	mlRole           = "ml"
	mlPlugin         = "opensearch-ml"
	// A warm node serves searchable snapshots from a cache. OpenSearch 2 calls that role
	// search, and 3 has given that name to the nodes that hold search replicas. Roles
	// has the words of 3, so that an upgrade leaves a node what it was.
	warmRole   = "warm"
	searchRole = "search"
)

// WarmRole returns what a version calls the role that serves searchable snapshots.
func WarmRole(version string) string {
	if strings.HasPrefix(version, "2.") {
		return searchRole
	}
	return warmRole
}

// RewordWarm reads the roles option of warm nodes as a version has it. One text must
// hold for both sides of an upgrade, so either name means the role that they have.
func RewordWarm(text, version string) (reworded string, changed bool) {
	words := Words(text)
	for i, word := range words {
		if word == warmRole || word == searchRole {
			words[i] = WarmRole(version)
		}
	}
	return strings.Join(words, ","), !slices.Equal(words, Words(text))
}

// Words splits an option that is a list, at commas and white space.
func Words(text string) []string {
	return strings.Fields(strings.ReplaceAll(text, ",", " "))
}

// ParseRoles reads the roles option. Empty gives the default for the image.
func ParseRoles(text string, image Image) (Roles, error) {
	known := []string{managerRole, dataRole, "data.hot", "data.warm", "data.cold", "ingest", coordinatingRole, mlRole, "remote_cluster_client", searchRole, warmRole}
	roles := Roles(Words(text))
	if WarmRole(image.Version) == searchRole {
		if roles.Warm() {
			return nil, errors.New("OpenSearch 2 has no role warm: use search, which becomes warm in an upgrade to 3")
		}
		text, _ = RewordWarm(text, "3")
		roles = Words(text)
	}
	if len(roles) == 0 {
		roles = Roles{managerRole, dataRole, "ingest"}
		if image.Has(mlPlugin) {
			roles = append(roles, mlRole)
		}
	}
	slices.Sort(roles)
	roles = slices.Compact(roles)
	tiers := 0
	for _, role := range roles {
		switch {
		case role == "voting_only":
			return nil, errors.New("OpenSearch has no voting-only nodes: use cluster_manager")
		case !slices.Contains(known, role):
			return nil, fmt.Errorf("%q is no role: use %s", role, strings.Join(known, ", "))
		case role == coordinatingRole && len(roles) > 1:
			return nil, errors.New("a coordinating node is one with no other role: drop coordinating, or the others")
		case role == searchRole && len(roles) > 1:
			return nil, errors.New("since OpenSearch 3 a search node has no other role: use warm for searchable snapshots")
		case role == mlRole && !image.Has(mlPlugin):
			return nil, fmt.Errorf("the image has no %s plugin: drop ml", mlPlugin)
		case strings.HasPrefix(role, dataRole+"."):
			tiers++
		}
	}
	if tiers > 1 {
		return nil, errors.New("a node is in one tier: keep one of data.hot, data.warm and data.cold")
	}
	return roles, nil
}

// Manager reports whether the node may be elected.
func (r Roles) Manager() bool {
	return slices.Contains(r, managerRole)
}

// Warm reports whether the node serves searchable snapshots.
func (r Roles) Warm() bool { return slices.Contains(r, warmRole) }

// Search reports whether the node holds search replicas.
func (r Roles) Search() bool { return slices.Contains(r, searchRole) }

// CacheSize returns the default of node.search.cache.size, or "" to leave it to
// OpenSearch. That has one only for a warm node with no other role, and stops any other.
func (r Roles) CacheSize() string {
	switch {
	case !r.Warm() || len(r) == 1:
		return ""
	case r.Data():
		return "10%"
	}
	return "80%"
}

// Data reports whether the node holds the shards of ordinary indices.
func (r Roles) Data() bool {
	return slices.Contains(r, dataRole) || r.Tier() != ""
}

// Tier returns "hot", "warm", "cold" or "", for the node attribute "temp".
func (r Roles) Tier() string {
	for _, role := range r {
		if tier, ok := strings.CutPrefix(role, dataRole+"."); ok {
			return tier
		}
	}
	return ""
}

// Setting returns the value of node.roles on a version.
func (r Roles) Setting(version string) []string {
	names := []string{}
	for _, role := range r {
		if role == warmRole {
			role = WarmRole(version)
		}
		if name, _, _ := strings.Cut(role, "."); name != coordinatingRole {
			names = append(names, name)
		}
	}
	return slices.Compact(names)
}
