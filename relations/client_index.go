package relations

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

const maxIndexName = 255

// indexNameProblem says why a client may not have an index, or "". The name also
// goes into a role as an index pattern, where it must match nothing but itself.
func indexNameProblem(name string) string {
	switch {
	case name == "":
		return "is empty"
	case len(name) > maxIndexName:
		return fmt.Sprintf("is longer than %d bytes", maxIndexName)
	case strings.ContainsAny(name, "*?"):
		return "has a wildcard, which would match other indices"
	case strings.HasPrefix(name, "/"):
		return `starts with "/", which would make it a regular expression`
	case strings.ContainsAny(name, "${}"):
		return `has "$", "{" or "}", which the security plugin would expand`
	case strings.HasPrefix(name, "."), strings.HasPrefix(name, "security-auditlog-"), strings.HasPrefix(name, "top_queries-"):
		return "is reserved for OpenSearch and its plugins"
	case strings.HasPrefix(name, "_"), strings.HasPrefix(name, "-"):
		return fmt.Sprintf("starts with %q", name[:1])
	case name != strings.ToLower(name):
		return "has upper case"
	}
	for _, r := range name {
		if strings.ContainsRune(` \/"<>|,#:+`, r) || !unicode.IsPrint(r) || r == utf8.RuneError {
			return fmt.Sprintf("has the character %q", string(r))
		}
	}
	return ""
}
