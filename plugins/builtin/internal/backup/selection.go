package backup

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// RestoreRequest holds the parameters of the restore action.
type RestoreRequest struct {
	BackupID string `json:"backup-id"`
	// Include is a comma list of parts, by default the data.
	Include string `json:"include"`
	DryRun  bool   `json:"dry-run"`
	// Indices is a comma list of names or "*" patterns; a leading "-" excludes.
	Indices           string `json:"indices"`
	RenamePattern     string `json:"rename-pattern"`
	RenameReplacement string `json:"rename-replacement"`
	// Aliases brings back the aliases of indices that are not renamed.
	Aliases bool `json:"aliases"`
}

// names is what the cluster has, in the shape of _resolve/index.
type names struct {
	Indices     []named `json:"indices"`
	Aliases     []named `json:"aliases"`
	DataStreams []named `json:"data_streams"`
}

type named struct {
	Name       string   `json:"name"`
	Attributes []string `json:"attributes"`
	// Aliases are those of an index.
	Aliases []string `json:"aliases"`
	// Backing are the indices of a data stream. It writes to the last.
	Backing []string `json:"backing_indices"`
}

func (n *named) closed() bool { return n != nil && slices.Contains(n.Attributes, "closed") }

func lookUp(list []named, name string) *named {
	if i := slices.IndexFunc(list, func(n named) bool { return n.Name == name }); i >= 0 {
		return &list[i]
	}
	return nil
}

// restorePlan is what a restore will do.
type restorePlan struct {
	// sources are indices and data streams of the backup, and targets their
	// names once restored.
	sources, targets []string
	// replaced are the targets that exist, and toClose those of them that are open.
	replaced, toClose []string
	// toDelete are the targets that an earlier run has made and left red.
	toDelete []string
}

// planRestore refuses what OpenSearch would refuse only after indices are
// closed, and what would overwrite data that the operator did not name.
func planRestore(request RestoreRequest, backup snapshot, have names) (restorePlan, error) {
	var plan restorePlan
	rename, err := renamer(request.RenamePattern, request.RenameReplacement)
	if err != nil {
		return plan, err
	}
	if plan.sources, err = selectSources(request.Indices, backup); err != nil {
		return plan, err
	}
	const fix = "leave it out with indices, or restore under another name with rename-pattern"
	for _, source := range plan.sources {
		target := rename(source)
		index := lookUp(have.Indices, target)
		switch {
		case target == "" || strings.HasPrefix(target, "."):
			return plan, fmt.Errorf("%q would be renamed to %q, which is empty or a system name", source, target)
		case slices.Contains(plan.targets, target):
			return plan, fmt.Errorf("more than one index would be renamed to %q", target)
		case lookUp(have.Aliases, target) != nil:
			return plan, fmt.Errorf("%q is an alias now: %s", target, fix)
		case lookUp(have.DataStreams, target) != nil:
			return plan, fmt.Errorf("data stream %q exists, and OpenSearch cannot replace one: delete it, %s", target, fix)
		case index != nil && slices.Contains(backup.DataStreams, source):
			return plan, fmt.Errorf("data stream %q is an index now: delete it, %s", target, fix)
		case index != nil && request.RenamePattern != "":
			return plan, fmt.Errorf("index %q exists, and a restore with a rename replaces nothing: choose another name, or narrow indices", target)
		case index != nil:
			plan.replaced = append(plan.replaced, target)
			if !index.closed() {
				plan.toClose = append(plan.toClose, target)
			}
		}
		plan.targets = append(plan.targets, target)
	}
	return plan, nil
}

// selectSources never picks a name that starts with a dot. Those are system
// indices, and the backing indices that come with their data stream.
func selectSources(expression string, backup snapshot) ([]string, error) {
	candidates := slices.DeleteFunc(slices.Concat(backup.Indices, backup.DataStreams), func(name string) bool { return strings.HasPrefix(name, ".") })
	slices.Sort(candidates)
	terms := strings.FieldsFunc(expression, func(r rune) bool { return r == ',' || r == ' ' })
	all := len(terms) == 0 || strings.HasPrefix(terms[0], "-")
	chosen := map[string]bool{}
	for _, name := range candidates {
		chosen[name] = all && logPrefix(name) == ""
	}
	for _, term := range terms {
		if strings.HasPrefix(term, ".") {
			return nil, fmt.Errorf("%q names system indices: for users and saved objects, give include=security,dashboards", term)
		}
		glob, exclude := strings.CutPrefix(term, "-")
		pattern, err := regexp.Compile("^" + strings.ReplaceAll(regexp.QuoteMeta(glob), `\*`, ".*") + "$")
		if err != nil {
			return nil, fmt.Errorf("cannot read %q in indices: %w", term, err)
		}
		matches := func(name string) bool {
			return pattern.MatchString(name) && (exclude || strings.HasPrefix(glob, logPrefix(name)))
		}
		if !exclude && !slices.ContainsFunc(candidates, matches) {
			if i := slices.IndexFunc(candidates, pattern.MatchString); i >= 0 {
				return nil, fmt.Errorf("%q matches only the logs of plugins: to restore those, start a term with %s", term, logPrefix(candidates[i]))
			}
			return nil, fmt.Errorf("it has no index or data stream that matches %q", term)
		}
		for _, name := range candidates {
			if matches(name) {
				chosen[name] = !exclude
			}
		}
	}
	sources := slices.DeleteFunc(candidates, func(name string) bool { return !chosen[name] })
	if len(sources) == 0 {
		return nil, errors.New("there is no index or data stream to restore")
	}
	return sources, nil
}

// logPrefix returns what a term must start with to select a log that a plugin
// keeps, or "" for another index. Replacing a log loses what has happened since.
func logPrefix(index string) string {
	for _, prefix := range []string{"security-auditlog", "top_queries"} {
		if strings.HasPrefix(index, prefix+"-") {
			return prefix
		}
	}
	return ""
}

var groupReference = regexp.MustCompile(`\$([0-9])`)

// renamer predicts OpenSearch's rename. It refuses the forms on which Java's
// regular expressions and Go's disagree.
func renamer(pattern, replacement string) (func(string) string, error) {
	if pattern == "" && replacement == "" {
		return func(name string) string { return name }, nil
	}
	if pattern == "" || replacement == "" {
		return nil, errors.New("give both rename-pattern and rename-replacement, such as '(.+)' and 'restored-$1'")
	}
	re, err := regexp.Compile(pattern)
	if err != nil {
		return nil, fmt.Errorf("cannot read rename-pattern: %w", err)
	}
	const maxGroups = 9
	if re.MatchString("") || re.NumSubexp() > maxGroups {
		return nil, fmt.Errorf("rename-pattern must match at least one character and have at most %d groups, such as '(.+)'", maxGroups)
	}
	stray := strings.ContainsAny(groupReference.ReplaceAllString(replacement, ""), `$\`)
	for _, match := range groupReference.FindAllStringSubmatch(replacement, -1) {
		stray = stray || int(match[1][0]-'0') > re.NumSubexp()
	}
	if stray {
		return nil, fmt.Errorf("rename-replacement may hold only text and $0 to $%d", re.NumSubexp())
	}
	template := groupReference.ReplaceAllString(replacement, `$${$1}`)
	return func(name string) string { return re.ReplaceAllString(name, template) }, nil
}
