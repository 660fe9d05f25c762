package node

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Roles are the words of the roles option, sorted.
type Roles []string

const (
	managerRole      = "cluster_manager"
	dataRole         = "data"
	coordinatingRole = "coordinating"
	mlRole           = "ml"
	mlPlugin         = "opensearch-ml"
)

// Words splits an option that is a list, at commas and white space.
func Words(text string) []string {
	return strings.Fields(strings.ReplaceAll(text, ",", " "))
}

// ParseRoles reads the roles option. Empty gives the default for the image.
func ParseRoles(text string, image Image) (Roles, error) {
	known := []string{managerRole, dataRole, "data.hot", "data.warm", "data.cold", "ingest", coordinatingRole, mlRole}
	roles := Roles(Words(text))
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

// Data reports whether the node holds shards.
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

// Setting returns the value of node.roles.
func (r Roles) Setting() []string {
	names := []string{}
	for _, role := range r {
		if name, _, _ := strings.Cut(role, "."); name != coordinatingRole {
			names = append(names, name)
		}
	}
	return slices.Compact(names)
}
