package main

import (
	"io/fs"
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/cluster"
)

var root = os.DirFS("../../..")

func TestPageIsFresh(t *testing.T) {
	want, err := render(root)
	require.NoError(t, err)
	have, err := fs.ReadFile(root, page)
	require.NoError(t, err)
	require.Equal(t, want, string(have), `run "make docs"`)
}

func TestReferenceListsTheRestartRules(t *testing.T) {
	text, err := fs.ReadFile(root, "docs/reference/restart-rules.md")
	require.NoError(t, err)
	var documented, rules []string
	for _, row := range regexp.MustCompile("(?m)^\\| `([a-z]+(?:-[a-z]+)+)` \\|").FindAllSubmatch(text, -1) {
		documented = append(documented, string(row[1]))
	}
	for _, rule := range cluster.RestartRules() {
		rules = append(rules, rule.Name)
	}
	require.Equal(t, rules, documented)
}
