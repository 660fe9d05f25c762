package opensearch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"opensearch-charm/charm"
	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/node"
	"opensearch-charm/internal/setting"
	"opensearch-charm/plugins"
)

// What it takes to put a change in force.
const (
	effectLive    = "live"
	effectRestart = "restart"
	effectUnknown = "unknown"
	masked        = "(secret)"
	unset         = "(unset)"
)

// change is one line of a plan.
type change struct {
	source, key, from, to, effect string
}

// planChange is the plan action.
func (o *operator) planChange(ctx context.Context) (map[string]string, error) {
	if err := o.observe(ctx); err != nil {
		return nil, fmt.Errorf("the unit is not ready: %w", err)
	}
	if err := o.requireMain(); err != nil {
		return nil, err
	}
	// The parameters have the names of the options, and leave the rest as they are.
	proposed := o.options
	if err := o.Juju.ActionParams(&proposed); err != nil {
		return nil, err
	}
	current := o.resolution
	o.options, o.resolution = proposed, o.resolve(ctx, proposed)
	if err := o.inherit(); err != nil {
		return nil, err
	}
	var faults []error
	for _, problem := range o.resolution.Problems {
		if !slices.Contains(current.Problems, problem) {
			faults = append(faults, problem)
		}
	}
	for _, source := range o.resolution.Sources {
		if fault := o.planFault(ctx, source); fault != nil && !slices.ContainsFunc(faults, func(known error) bool { return known.Error() == fault.Error() }) {
			faults = append(faults, fault)
		}
	}

	changes, err := o.changes(ctx)
	if err != nil {
		return nil, err
	}
	rows, overall := [][]string{{"SOURCE", "KEY", "FROM", "TO", "EFFECT"}}, "no"
	for _, line := range changes {
		rows = append(rows, []string{line.source, line.key, line.from, line.to, line.effect})
		if line.effect == effectRestart {
			overall = "yes"
		} else if line.effect == effectUnknown && overall == "no" {
			overall = effectUnknown
		}
	}
	results := map[string]string{"plan": "no changes", "restart": overall}
	if len(changes) > 0 {
		results["plan"] = table(rows)
	}
	return results, errors.Join(faults...)
}

// planFault says why a source would be refused. What holds it up whatever is
// proposed, such as a secret that is not granted, is not the proposal's fault.
func (o *operator) planFault(ctx context.Context, source plugins.Source) error {
	if source.Err != nil {
		if slices.ContainsFunc(o.Components(), func(c charm.Component) bool { return errors.Is(source.Err, c.Status) }) {
			return nil
		}
		return source.Err
	}
	if guard, ok := source.Plugin.(plugins.Guard); ok && len(source.Diff.Unload) > 0 && o.cluster(ctx) != nil {
		return guard.Check(ctx, source.Input, pluginCluster{o, source.Name})
	}
	return nil
}

// changes compares the resolution in hand with what the leader has accepted and
// this unit has written.
func (o *operator) changes(ctx context.Context) ([]change, error) {
	defaults := setting.Map{}
	if o.cluster(ctx) != nil {
		settings, err := o.view.Settings(ctx)
		if err == nil {
			defaults, err = cluster.KnownDefaults(settings)
		}
		if err != nil {
			return nil, err
		}
	}
	accepted := o.shared.Accepted
	proposal := cluster.Accepted{Good: map[string]cluster.Source{}}
	for _, name := range accepted.Names() {
		if o.keepsLastGood(name) {
			proposal.Good[name] = accepted.Source(name)
		}
	}
	for _, source := range o.resolution.Sources {
		if !o.keepsLastGood(source.Name) {
			proposal.Good[source.Name] = sourceOf(source.Diff)
		}
	}

	var changes []change
	before, after, booted := describeSources(accepted), describeSources(proposal), o.bootedKeys()
	for _, key := range keysOfBoth(before, after) {
		from, to := before[key], after[key]
		if from.text == to.text {
			continue
		}
		line := change{cmp.Or(to.source, from.source), key, cmp.Or(from.text, unset), cmp.Or(to.text, unset), o.effectOf(key)}
		if _, known := defaults[key]; to.text == "" && booted[key] && !known && o.declaredDefault(key) == nil || from.plugin || to.plugin {
			line.effect = effectRestart
		}
		changes = append(changes, line)
	}

	written, err := readRecord[node.Secrets](o.container, node.SecretsFile)
	wanted, _ := o.wantedSecrets(written)
	for _, key := range keysOfBoth(written.Entries, wanted.Entries) {
		from, to := written.Entries[key], wanted.Entries[key]
		if from.Digest != to.Digest {
			changes = append(changes, change{cmp.Or(to.Source, from.Source), key, mask(from), mask(to), o.effectOf(key)})
		}
	}
	slices.SortStableFunc(changes, func(a, b change) int { return strings.Compare(a.source, b.source) })
	return changes, err
}

func mask(entry node.Entry) string {
	if entry.Source == "" {
		return unset
	}
	return masked
}

// described is the value of a setting or the state of a plugin, for people.
type described struct {
	source, text string
	plugin       bool
}

func describeSources(accepted cluster.Accepted) map[string]described {
	all := map[string]described{}
	for _, name := range accepted.Names() {
		source := accepted.Source(name)
		for key, value := range source.Settings {
			all[key] = described{source: name, text: cmp.Or(value.String(), `""`)}
		}
		for plugin, digest := range source.Install {
			all["plugin "+plugin] = described{name, "installed " + digest[:min(12, len(digest))], true}
		}
		for _, plugin := range source.Unload {
			all["plugin "+plugin] = described{name, "unloaded", true}
		}
	}
	return all
}

func keysOfBoth[T any](a, b map[string]T) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}

// effectOf goes by the API's verdict if it has given one, and else by what a
// plugin declares.
func (o *operator) effectOf(key string) string {
	verdicts := o.shared.Accepted.Verdicts
	declared, isDeclared := o.manager.Declared(o.image.Version, key)
	switch {
	case verdicts.Live(key), verdicts[key] == "" && declared.Kind.Live():
		return effectLive
	case verdicts[key] == setting.Static, isDeclared:
		return effectRestart
	}
	return effectUnknown
}
