package opensearch

import (
	"cmp"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/testbench/sim"
)

// The rig holds each status that a scenario reaches to sim.Misfit. This does the
// same for those in the source, with a usual length for each argument.
func TestEveryStatusInTheSourceFits(t *testing.T) {
	var files []*ast.File
	positions, constants := token.NewFileSet(), map[string]string{}
	require.NoError(t, filepath.WalkDir("../..", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") || strings.Contains(name, "testbench") {
			return err
		}
		file, err := parser.ParseFile(positions, name, nil, 0)
		files = append(files, file)
		return err
	}))
	for _, file := range files {
		for n := range ast.Preorder(file) {
			if spec, ok := n.(*ast.ValueSpec); ok && len(spec.Values) == 1 {
				constants[file.Name.Name+"."+spec.Names[0].Name] = literal(spec.Values[0])
			}
		}
	}

	constructor, verb, seen := regexp.MustCompile(`^juju\.(Blocked|Waiting|Maintenance|Active)$`), regexp.MustCompile(`%[\d.]*[a-z]`), 0
	for _, file := range files {
		label := cmp.Or(map[string]string{"access": clientsEndpoint, "fleet": memberEndpoint, "trust": "certificates"}[file.Name.Name], "settings")
		for n := range ast.Preorder(file) {
			call, ok := n.(*ast.CallExpr)
			if !ok || !constructor.MatchString(types.ExprString(call.Fun)) {
				continue
			}
			seen++
			args := call.Args[1:]
			message := "(" + label + ") " + verb.ReplaceAllStringFunc(literal(call.Args[0]), func(verb string) string {
				arg := types.ExprString(args[0])
				args = args[1:]
				return cmp.Or(constants[file.Name.Name+"."+arg], constants[arg], usualValue(verb, arg))
			})
			assert.Empty(t, sim.Misfit(message), "%v: %s", positions.Position(call.Pos()), message)
		}
	}
	assert.Greater(t, seen, 100)
}

// literal returns the text of a string, or of a sum of them.
func literal(expr ast.Expr) string {
	switch expr := expr.(type) {
	case *ast.BasicLit:
		text, _ := strconv.Unquote(expr.Value)
		return text
	case *ast.BinaryExpr:
		return literal(expr.X) + literal(expr.Y)
	}
	return ""
}

func usualValue(verb, arg string) string {
	switch {
	case verb == "%d":
		return "12"
	case arg == "fix":
		return "use another image"
	case regexp.MustCompile(`(?i)some\(|^strings.Join\((strangers|keys|names)`).MatchString(arg):
		return "logs-2026.01.01, logs-2026.01.02, logs-2026.01.03, logs-2026.01.04 and 12 more"
	case regexp.MustCompile(`(?i)err$|reason$|failure$|why$|fault$|blocker$`).MatchString(arg):
		return "what another part has to say of it"
	case regexp.MustCompile(`(?i)uuid|^id$`).MatchString(arg):
		return "secret:cs2ev1nmp25c77ko1ssg"
	}
	return "opensearch-0"
}

func TestWhatDoesNotFit(t *testing.T) {
	long := strings.Repeat("word ", 20)
	for message, misfit := range map[string]string{
		"(node) the disk is full: delete an index; " + long:      "",
		"(node) the disk is " + long + "full: delete an index":   "its fix is cut off",
		"(node) it is refused; correct it: " + long:              "",
		"(node) it is " + long + "refused; correct it: bad port": "its cause is cut off",
	} {
		assert.Equal(t, misfit, sim.Misfit(message), message)
	}
}
