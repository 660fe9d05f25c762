package configfile

import (
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"opensearch-charm/internal/object"
)

// Analysis is the analysis settings of an index or a template: by component, such as
// "filter.synonyms", the values of each of its settings.
type Analysis map[string]map[string][]string

var analysisKey = regexp.MustCompile(`\.settings\.(?:index\.)?analysis\.([^.]+\.[^.]+)\.(.+)`)

// AnalysisOf finds it in a body, or in what the API shows.
func AnalysisOf(document json.RawMessage) Analysis {
	a := Analysis{}
	object.EachText(document, func(key, text string) {
		if found := analysisKey.FindStringSubmatch(key); found != nil {
			if a[found[1]] == nil {
				a[found[1]] = map[string][]string{}
			}
			a[found[1]][found[2]] = append(a[found[1]][found[2]], text)
		}
	})
	return a
}

// IsDictionary reports whether a file is Hunspell's, which a node reads once while it runs.
func IsDictionary(file string) bool {
	return path.Base(path.Dir(path.Dir(file))) == "hunspell"
}

// names reports whether a setting's value stands for a file. Every analysis plugin has
// its own keys, and some take a comma list.
func names(key, value, file string) bool {
	if slices.Contains([]string{"locale", "language", "lang"}, key) {
		return IsDictionary(file) && path.Base(path.Dir(file)) == value
	}
	return key != "type" && slices.ContainsFunc(strings.Split(value, ","), func(item string) bool {
		_, found := cutFile(item, file)
		return found
	})
}

// cutFile returns what stands before a file's path in one item of a value, if the item names it.
func cutFile(item, file string) (before string, found bool) {
	before, found = strings.CutSuffix(path.Clean(strings.TrimSpace(item)), file)
	return before, found && (before == "" || strings.HasSuffix(before, ":") || path.IsAbs(before) && strings.HasSuffix(before, "/"))
}

// replaceFile puts another path wherever a value has that of a file.
func replaceFile(value, file, instead string) string {
	items := strings.Split(value, ",")
	for i, item := range items {
		if before, found := cutFile(item, file); found {
			items[i] = before + instead
		}
	}
	return strings.Join(items, ",")
}

// readers lists the components that read a file.
func (a Analysis) readers(file string) (components []string) {
	for _, component := range slices.Sorted(maps.Keys(a)) {
		for key, values := range a[component] {
			// An analyzer lists its parts by names that a file may have too.
			isPart := slices.Contains([]string{"char_filter", "tokenizer", "filter"}, key)
			if !isPart && slices.ContainsFunc(values, func(value string) bool { return names(key, value, file) }) {
				components = append(components, component)
				break
			}
		}
	}
	return components
}

// Reads reports whether anything reads a file.
func (a Analysis) Reads(file string) bool { return len(a.readers(file)) > 0 }

// Updateable counts the components that read a file by whether a refresh has them read it again.
func (a Analysis) Updateable(file string) (are, areNot int) {
	for _, component := range a.readers(file) {
		if slices.Equal(a[component]["updateable"], []string{"true"}) && !IsDictionary(file) {
			are++
		} else {
			areNot++
		}
	}
	return are, areNot
}

// Trials returns a body for _analyze for each custom analyzer that reads a file, with
// another path in its place. Whether a file parses depends on the whole chain. A Hunspell
// dictionary has no path to replace, so it is not tried.
func (a Analysis) Trials(file, instead string) []json.RawMessage {
	var trials []json.RawMessage
	readers := a.readers(file)
	for _, analyzer := range slices.Sorted(maps.Keys(a)) {
		if !strings.HasPrefix(analyzer, "analyzer.") || len(a[analyzer]["tokenizer"]) != 1 {
			continue
		}
		reads := false
		parts := func(kind string) []any {
			all := []any{}
			for _, name := range a[analyzer][kind] {
				reads = reads || slices.Contains(readers, kind+"."+name)
				all = append(all, a.inline(kind, name, file, instead))
			}
			return all
		}
		body := map[string]any{"text": "a", "tokenizer": parts("tokenizer")[0], "char_filter": parts("char_filter"), "filter": parts("filter")}
		if encoded, err := json.Marshal(body); err == nil && reads {
			trials = append(trials, encoded)
		}
	}
	return trials
}

// inline returns the definition of a component, or the name of a built-in one.
func (a Analysis) inline(kind, name, file, instead string) any {
	settings, defined := a[kind+"."+name]
	if !defined {
		return name
	}
	definition := map[string]any{}
	for key, values := range settings {
		switch {
		// A text would be split at its commas.
		case len(values) > 1, key == "synonyms", key == "mappings", key == "rules":
			definition[key] = values
		case key == "type":
			definition[key] = values[0]
		default:
			definition[key] = replaceFile(values[0], file, instead)
		}
	}
	return definition
}
