package setting

import (
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Text copied from a web page may hold no-break spaces, which YAML takes for letters.
const (
	noBreakSpace   = "\u00a0"
	noBreakProblem = "this line has a no-break space: type a plain space in its place"
)

// normalize undoes what editors do to a file: UTF-16, a byte-order mark, and
// other ends of lines.
func normalize(text string) string {
	text, _, _ = transform.String(unicode.BOMOverride(transform.Nop), text) // It replaces what it cannot decode.
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimLeft(text, "\ufeff"))
}

// withoutStrayTabs empties the lines that hold only white space. The library
// refuses a tab there, which nobody can see.
func withoutStrayTabs(text string) string {
	return regexp.MustCompile(`(?m)^[ \t]+$`).ReplaceAllString(text, "")
}

// decode returns the roots of the first two documents that are not empty.
func decode(text string) ([]*yaml.Node, error) {
	var roots []*yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for len(roots) < 2 {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if len(document.Content) > 0 && !isBlank(document.Content[0]) {
			roots = append(roots, document.Content[0])
		}
	}
	return roots, nil
}

func isBlank(root *yaml.Node) bool {
	return root.Kind == yaml.ScalarNode && (root.Value == "" || root.ShortTag() == "!!null")
}

// splitError takes a library error apart. The line is 0 if it gives none.
func splitError(err error) (line int, problem string) {
	problem = strings.TrimPrefix(err.Error(), "yaml: ")
	if rest, ok := strings.CutPrefix(problem, "line "); ok {
		number, after, _ := strings.Cut(rest, ": ")
		line, _ = strconv.Atoi(number)
		problem = after
	}
	return line, problem
}

// syntaxError words the library's error for an operator. The library often
// names the line where the enclosing block starts, or none, so for most faults
// we look for the shortest run of lines that has the same one.
func syntaxError(text string, err error) *Error {
	rows := strings.SplitAfter(strings.TrimSuffix(text, "\n"), "\n")
	line, problem := splitError(err)
	switch {
	case strings.HasPrefix(problem, "did not find expected ','"), problem == "did not find expected node content":
		line++ // Here the library counts from 0.
	case problem == "found unexpected end of stream", problem == "could not find expected ':'":
	default:
		line = 1 + sort.Search(len(rows), func(i int) bool {
			_, err := decode(strings.Join(rows[:i+1], ""))
			if err == nil {
				return false
			}
			_, found := splitError(err)
			return found == problem
		})
	}
	line = max(1, min(line, len(rows)))
	noBreak := slices.IndexFunc(rows[:line], func(row string) bool { return strings.Contains(row, noBreakSpace) })
	switch {
	case strings.HasPrefix(strings.TrimLeft(rows[line-1], " "), "\t") && strings.Contains(problem, "character"):
		return errorAt(line, "a tab indents this line: use spaces")
	case strings.HasPrefix(strings.TrimSpace(rows[line-1]), "```"):
		return errorAt(line, "remove the ``` lines, which belong to Markdown")
	case noBreak >= 0:
		return errorAt(noBreak+1, noBreakProblem)
	case strings.Contains(problem, "anchor"):
		// The library would quote the rest of the value.
		return errorAt(line, "an alias has no anchor: put quotes around a value that starts with *")
	case strings.Contains(problem, "max depth"):
		return errorAt(line, "nested deeper than the limit of %d levels: use dotted keys", maxDepth)
	case strings.Contains(problem, "UTF-8"), strings.Contains(problem, "control characters"):
		return errorAt(line, "%s: save the text as UTF-8", problem)
	}
	return errorAt(line, "not valid YAML: check the indentation, brackets and quotes (%s)", problem)
}

// jsonEscapes rewrites the strings of a JSON document as the YAML library reads them:
// it knows neither "\/" nor a character that is escaped as a pair. Each stays on its line.
func jsonEscapes(text string) string {
	if !json.Valid([]byte(text)) {
		return text
	}
	return regexp.MustCompile(`"(?:[^"\\]|\\.)*"`).ReplaceAllStringFunc(text, func(quoted string) string {
		var plain string
		_ = json.Unmarshal([]byte(quoted), &plain) // The document is valid.
		return strconv.Quote(plain)
	})
}
