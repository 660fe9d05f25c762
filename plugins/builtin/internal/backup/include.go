package backup

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// The parts of a backup, as the parameter include names them.
const (
	partData       = "data"
	partTemplates  = "templates"
	partPipelines  = "pipelines"
	partSecurity   = "security"
	partDashboards = "dashboards"
)

var allParts = []string{partData, partTemplates, partPipelines, partSecurity, partDashboards}

// choosesIndices reports whether the request says which indices, or under which names.
func (r RestoreRequest) choosesIndices() bool {
	return strings.Trim(r.Indices, "* ") != "" || r.RenamePattern != "" || r.RenameReplacement != ""
}

// parts returns those that the request includes, in the order of allParts.
func (r RestoreRequest) parts() ([]string, error) {
	terms := strings.FieldsFunc(strings.ToLower(r.Include), func(c rune) bool { return c == ',' || c == '\uFEFF' || unicode.IsSpace(c) })
	if len(terms) == 0 {
		terms = []string{partData}
	}
	var mistakes []error
	unknown := slices.DeleteFunc(slices.Clone(terms), func(term string) bool { return term == "all" || slices.Contains(allParts, term) })
	if len(unknown) > 0 {
		mistakes = append(mistakes, fmt.Errorf("include has %.40q: give a comma list of %s, or all", unknown[:min(len(unknown), 10)], strings.Join(allParts, ", ")))
	}
	parts := slices.DeleteFunc(slices.Clone(allParts), func(part string) bool { return !slices.Contains(terms, part) && !slices.Contains(terms, "all") })
	if r.choosesIndices() && !slices.Contains(parts, partData) {
		mistakes = append(mistakes, errors.New("indices and rename-pattern apply to data alone: add data to include, or leave them out"))
	}
	return parts, errors.Join(mistakes...)
}
