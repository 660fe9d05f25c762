package opensearch

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// owners says which package writes each field of the peer data. The package unit
// loads all of it, and on a member copies the main's decisions.
var owners = map[string][]string{
	"unit": {"Shared.Version", "Shared.Secrets"},
	"live": {"Shared.Archived"},
	"workload": {
		"Own.Release", "Own.Volume", "Own.Up", "Own.Booted", "Own.Installed", "Own.Unloaded", "Own.Secrets", "Own.Authority",
		"Own.Rejected", "Own.Nudges", "Own.Files", "Own.Failing",
	},
	"trust":   {"Own.NextAuthority", "Own.Trust", "Own.HasKeyChoices", "Own.HasSigningKeys", "Own.Hosts"},
	"outside": {"Shared.Outside", "Own.HasProxy"},
	"config": {
		"Shared.Accepted", "Shared.Judged", "Shared.Heap", "Shared.Roles", "Shared.CertificateLifetime", "Shared.Rejected",
		"Shared.JVMOptions", "Shared.RemoteCAs", "Shared.Origins", "Shared.Plugins", "Shared.Fleet.Inherited", "Shared.ZoneAware",
	},
	"declared": {"Shared.Files"},
	"access":   {"Shared.AdminReady", "Shared.AdminLogin", "Shared.Clients", "Shared.ClientsSwept", "Shared.Announced"},
	"storage":  {"Shared.Cluster", "Shared.ClaimsOwned", "Shared.Fleet.ClaimTemplates"},
	"restart": {
		"Shared.Turn", "Shared.Forced", "Shared.RestartDigest", "Shared.Restarts", "Shared.Retries", "Own.RestartDigest", "Own.Requests", "Own.Restarting", "Own.Suspended",
	},
	"upgrade":    {"Shared.Upgrade", "Own.PodRevision", "Own.Upgrade", "Own.Approval"},
	"disruption": {"Own.ClosedBudget"},
	"placement":  {"Own.Place"},
	"fleet":      {"Shared.Fleet"},
	"telemetry":  {"Shared.MetricsLogin"},
}

// inspectParts visits the syntax of every package under internal.
func inspectParts(t *testing.T, visit func(part string, at token.Position, n ast.Node)) {
	t.Helper()
	files, err := filepath.Glob("internal/*/*.go")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, name := range slices.DeleteFunc(files, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
		positions := token.NewFileSet()
		file, err := parser.ParseFile(positions, name, nil, 0)
		require.NoError(t, err)
		for n := range ast.Preorder(file) {
			visit(file.Name.Name, positions.Position(n.Pos()), n)
		}
	}
}

// written returns what a piece of syntax changes, or takes the address of.
func written(n ast.Node) []ast.Expr {
	switch n := n.(type) {
	case *ast.AssignStmt:
		return n.Lhs
	case *ast.IncDecStmt:
		return []ast.Expr{n.X}
	case *ast.UnaryExpr:
		if n.Op == token.AND {
			return []ast.Expr{n.X}
		}
	case *ast.CallExpr:
		if types.ExprString(n.Fun) == "delete" {
			return n.Args[:1]
		}
	}
	return nil
}

func TestPeerDataHasOwners(t *testing.T) {
	field, writes := regexp.MustCompile(`^[\w.]+\.Peers\.((?:Own|Shared)\b[\w.]*)`), 0
	inspectParts(t, func(part string, at token.Position, n ast.Node) {
		for _, target := range written(n) {
			found := field.FindStringSubmatch(types.ExprString(target))
			if found == nil || part == "unit" {
				continue
			}
			writes++
			owns := slices.ContainsFunc(owners[part], func(owned string) bool { return strings.HasPrefix(found[1]+".", owned+".") })
			assert.True(t, owns, "%v: %s writes %s, which it does not own", at, part, found[1])
		}
	})
	assert.Greater(t, writes, len(owners))
}

func TestNoTypeOutgrowsItsJob(t *testing.T) {
	methods := map[string]int{}
	inspectParts(t, func(part string, _ token.Position, n ast.Node) {
		if method, ok := n.(*ast.FuncDecl); ok && method.Recv != nil {
			methods[part+" "+strings.TrimPrefix(types.ExprString(method.Recv.List[0].Type), "*")]++
		}
	})
	for name, count := range methods {
		assert.LessOrEqual(t, count, 32, "methods of %s: split it", name)
	}
}
