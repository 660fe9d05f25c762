// Package catalog knows the settings of OpenSearch when no node can be asked. Its
// tables come from real nodes, by make catalog. A node's own answer always wins:
// another release or image has other keys.
package catalog

import (
	_ "embed"
	"encoding/json"
	"iter"
	"path"
	"strings"

	"github.com/agnivade/levenshtein"

	"opensearch-charm/internal/setting"
)

// Each table starts with the release that it is of. Each other line has a key, its
// verdict and maybe its default as JSON, with tabs between. "*" stands for any text.
var (
	//go:embed settings-2.tsv
	settings2 string
	//go:embed settings-3.tsv
	settings3 string
)

// Setting is what is known of a key.
type Setting struct {
	Verdict setting.Verdict
	// Default is that of a dynamic key. It is nil if it depends on the machine,
	// or the table is of another minor release.
	Default *setting.Value
}

// table returns the release that a version's table is of, and its other lines.
func table(version string) (release string, rows iter.Seq[string]) {
	text := settings3
	if strings.HasPrefix(version, "2.") {
		text = settings2
	}
	release, text, _ = strings.Cut(strings.TrimSuffix(text, "\n"), "\n")
	return release, strings.SplitSeq(text, "\n")
}

// Lookup returns what is known of a key. Its verdict is "" if nothing is.
func Lookup(version, key string) Setting {
	release, rows := table(version)
	var found Setting
	for row := range rows {
		known, rest, _ := strings.Cut(row, "\t")
		verdict, fallback, _ := strings.Cut(rest, "\t")
		if known == key {
			found = Setting{Verdict: setting.Verdict(verdict)}
			if strings.HasPrefix(version, release+".") {
				// A key with no default leaves it nil.
				_ = json.Unmarshal([]byte(fallback), &found.Default)
			}
			break
		}
		if strings.Contains(known, "*") {
			if matches, _ := path.Match(known, key); matches {
				found.Verdict = setting.Verdict(verdict)
			}
		}
	}
	return found
}

// Nearest returns the key that was probably meant by one that is not known, or "".
func Nearest(version, key string) string {
	_, rows := table(version)
	nearest, least := "", 2+len(key)/16
	for row := range rows {
		known, _, _ := strings.Cut(row, "\t")
		if known == key {
			return ""
		}
		if max(len(known)-len(key), len(key)-len(known)) > least || strings.Contains(known, "*") {
			continue
		}
		if distance := levenshtein.ComputeDistance(key, known); distance < least || distance == least && nearest == "" {
			nearest, least = known, distance
		}
	}
	return nearest
}
