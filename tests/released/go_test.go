//go:build integration

package released_test

import (
	"go/types"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/packages"
)

func isInternal(path string) bool { return slices.Contains(strings.Split(path, "/"), "internal") }

// loadModule returns the packages that are not commands, by import path.
func loadModule(t *testing.T, dir string) map[string]*types.Package {
	t.Helper()
	loaded, err := packages.Load(&packages.Config{
		Context: t.Context(), Dir: dir, Mode: packages.NeedName | packages.NeedTypes,
		// As the charm is packed, so that Go's cache serves both.
		BuildFlags: []string{"-trimpath"}, Env: append(os.Environ(), "CGO_ENABLED=0"),
	}, "./...")
	require.NoError(t, err)
	byPath := map[string]*types.Package{}
	for _, pkg := range loaded {
		require.Empty(t, pkg.Errors)
		if pkg.Name != "main" && pkg.Types.Scope().Len() > 0 {
			byPath[pkg.PkgPath] = pkg.Types
		}
	}
	require.NotEmpty(t, byPath)
	return byPath
}

// exposedBy lists the internal types that a package exports under an alias.
// Their fields and methods are as public as its own, but apidiff passes over them.
func exposedBy(pkg *types.Package) []*types.TypeName {
	var exposed []*types.TypeName
	for _, name := range pkg.Scope().Names() {
		alias, ok := pkg.Scope().Lookup(name).(*types.TypeName)
		if !ok || !alias.Exported() {
			continue
		}
		if target, ok := types.Unalias(alias.Type()).(*types.Named); ok && target.Obj().Pkg() != nil && isInternal(target.Obj().Pkg().Path()) {
			exposed = append(exposed, target.Obj())
		}
	}
	return exposed
}

func lostFromGo(t *testing.T, release, tree string) []string {
	t.Helper()
	before, after, l := loadModule(t, release), loadModule(t, tree), &losses{}
	diff := func(path, subject string) {
		l.addIf(after[path] == nil, "%s is gone", path)
		if after[path] == nil {
			return
		}
		about := regexp.MustCompile(subject)
		for _, change := range apidiff.Changes(before[path], after[path]).Changes {
			l.addIf(!change.Compatible && about.MatchString(change.Message), "%s: %s", path, change.Message)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(before)) {
		if isInternal(path) {
			continue
		}
		diff(path, "")
		for _, target := range exposedBy(before[path]) {
			diff(target.Pkg().Path(), `^(\(\*)?`+target.Name()+`\b`)
		}
	}
	return *l
}

func TestTheCheckOfGoNamesFails(t *testing.T) {
	module := func(public, private, other string) string {
		dir := t.TempDir()
		require.NoError(t, os.CopyFS(dir, fstest.MapFS{
			"go.mod":          {Data: []byte("module m\ngo 1.26")},
			"p/p.go":          {Data: []byte(`package p; import "m/internal/i"; type Alias = i.Shown; ` + public)},
			"internal/i/i.go": {Data: []byte("package i; type Shown struct{}; " + private)},
			other + "/o.go":   {Data: []byte("package o; func F() {}")},
		}))
		return dir
	}
	assert.ElementsMatch(t, []string{
		"m/o is gone",
		"m/p: Gone: removed",
		"m/p: Changed: changed from func() to func(int)",
		"m/p: Handler.More: added",
		"m/p: Options.Field: removed",
		"m/internal/i: (*Shown).Method: removed",
	}, lostFromGo(t,
		module("func Gone() {}; func Changed() {}; type Handler interface{ Do() }; type Options struct{ Field int }", "func (*Shown) Method() {}; func Private() {}", "o"),
		module("func Added() {}; func Changed(int) {}; type Handler interface{ Do(); More() }; type Options struct{}", "", "moved"),
	))
}
