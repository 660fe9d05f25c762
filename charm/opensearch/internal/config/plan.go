package config

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"opensearch-charm/charm"
	"opensearch-charm/charm/opensearch/internal/unit"
	"opensearch-charm/internal/api"
	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/node"
	"opensearch-charm/internal/setting"
)

// What it takes to put a change in force.
const (
	effectLive    = "live"
	effectRestart = "restart"
	effectRefused = "refused"
	effectUnknown = "unknown"
	masked        = "(secret)"
	unset         = "(unset)"
)

// planChange is the plan action.
func (p *Part) planChange(ctx context.Context) (map[string]string, error) {
	if err := p.sources.readMain(ctx); err != nil {
		return nil, err
	}
	// The parameters have the names of the options, and leave the rest as they are.
	current, proposed := p.Unit.Options, p.Unit.Options
	// But Juju's client takes no underscore in the name of a parameter.
	params := struct {
		*unit.Options
		JVMOptions *string `json:"jvm-options"`
	}{&proposed, &proposed.JVMOptions}
	if err := p.Juju.ActionParams(&params); err != nil {
		return nil, err
	}
	p.Unit.Options, p.sources.resolution = proposed, p.sources.resolve(ctx, proposed)
	if err := p.sources.inherit(); err != nil {
		return nil, err
	}
	wanted, refused := p.sources.wantedSources(ctx)
	faults, standing, err := p.planFaults(ctx, refused)
	if err != nil {
		return nil, err
	}
	changes, err := p.changes(ctx, cluster.Accepted{Good: wanted})
	if err != nil {
		return nil, err
	}
	declared, err := p.sources.needs.PlanDeclared(ctx)
	if err != nil {
		return nil, err
	}
	for _, fault := range declared.Faults {
		if proposed.Objects == current.Objects && proposed.Files == current.Files && proposed.Plugins == current.Plugins {
			standing = append(standing, fault.Error())
		} else {
			faults = append(faults, fault.Error())
		}
	}
	jvm := planJVMOptions(p.Peers.Shared.JVMOptions, proposed.JVMOptions)
	for _, fault := range jvm.Faults {
		if proposed.JVMOptions == current.JVMOptions {
			standing = append(standing, fault.Error())
		} else {
			faults = append(faults, fault.Error())
		}
	}
	changes = append(changes, jvm.Changes...)
	unsure := append(p.unsure(ctx, changes), declared.Unchecked...)
	changes = append(changes, declared.Changes...)
	rows, overall := [][]string{{"SOURCE", "KEY", "FROM", "TO", "EFFECT"}}, "no"
	for _, line := range changes {
		rows = append(rows, []string{line.Source, line.Key, line.From, line.To, line.Effect})
		if line.Effect == effectRestart {
			overall = "yes"
		} else if line.Effect == effectUnknown && overall == "no" {
			overall = effectUnknown
		}
	}
	results := map[string]string{}
	if len(changes) > 0 {
		results["plan"], results["restart"] = unit.Table(rows), overall
	} else if len(faults) == 0 {
		results["plan"], results["restart"] = "no changes", overall
	}
	if len(unsure) > 0 {
		results["unchecked"] = strings.Join(unsure, "\n")
	}
	if len(standing) > 0 {
		results["warnings"] = strings.Join(standing, "\n")
	}
	if len(faults) > 0 {
		return results, errors.New(strings.Join(faults, "\n"))
	}
	return results, nil
}

// planFaults says why sources would be refused. What the status shows already,
// such as a secret that is not granted, is standing, and not the proposal's fault.
func (p *Part) planFaults(ctx context.Context, refused map[string]error) (faults, standing []string, _ error) {
	add := func(err error) {
		list := &faults
		if slices.ContainsFunc(p.Charm.Components(), func(c charm.Component) bool { return errors.Is(err, c.Status) }) {
			list = &standing
		}
		if err != nil && !slices.Contains(*list, err.Error()) {
			*list = append(*list, err.Error())
		}
	}
	for _, problem := range p.sources.resolution.Problems {
		add(problem)
	}
	for _, source := range p.sources.resolution.Sources {
		add(source.Err)
		more, err := p.sources.refusals(ctx, source)
		if err != nil {
			return nil, nil, err
		}
		for _, mistake := range slices.Concat(source.More, more) {
			add(mistake)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(refused)) {
		add(refused[name])
	}
	return faults, standing, nil
}

// unsure says what the plan could not check.
func (p *Part) unsure(ctx context.Context, changes []unit.Change) (notes []string) {
	sets := func(effect string) bool {
		return slices.ContainsFunc(changes, func(line unit.Change) bool { return line.Effect == effect && line.To != unset })
	}
	if len(changes) > 0 && p.Live.Cluster(ctx) == nil {
		notes = append(notes, "no node could be asked, so no value was checked, and the keys are judged by a catalogue")
	} else if sets(effectLive) {
		notes = append(notes, "each live value was checked alone, not whether it agrees with other settings")
	}
	if sets(effectUnknown) {
		notes = append(notes, "the catalogue lacks the keys marked unknown, which a plugin may have")
	}
	if sets(effectRestart) {
		notes = append(notes, "only a restart checks a static value: if the node does not serve with it, it goes back")
	}
	return notes
}

// changes compares a proposal with what the leader has accepted, and the
// resolution in hand with the secrets that this unit has written.
func (p *Part) changes(ctx context.Context, proposal cluster.Accepted) ([]unit.Change, error) {
	defaults := setting.Map{}
	if p.Live.Cluster(ctx) != nil {
		settings, err := p.Live.Settings(ctx)
		if err == nil {
			defaults, err = cluster.KnownDefaults(settings)
		}
		if err != nil {
			return nil, err
		}
	}

	var changes []unit.Change
	before, after, booted := describeSources(p.Peers.Shared.Accepted), describeSources(proposal), p.Peers.BootedKeys()
	for _, key := range keysOfBoth(before, after) {
		from, to := before[key], after[key]
		if from.text == to.text {
			continue
		}
		line := unit.Change{Source: cmp.Or(to.source, from.source), Key: key, From: cmp.Or(from.text, unset), To: cmp.Or(to.text, unset), Effect: p.effectOf(key)}
		switch _, known := defaults[key]; {
		case from.plugin, to.plugin, to.text == "" && booted[key] && !known && p.sources.knownDefault(key) == nil:
			line.Effect = effectRestart
		case to.text != "":
			judged, err := p.sources.judge(ctx, key, proposal.Source(to.source).Settings[key])
			if err != nil {
				return nil, err
			}
			line.Effect = effectOfJudgement(judged)
		}
		changes = append(changes, line)
	}

	written, wanted, err := p.Keystore.Compare()
	for _, key := range keysOfBoth(written.Entries, wanted.Entries) {
		from, to := written.Entries[key], wanted.Entries[key]
		if from.Digest != to.Digest {
			changes = append(changes, unit.Change{Source: cmp.Or(to.Source, from.Source), Key: key, From: mask(from), To: mask(to), Effect: p.effectOf(key)})
		}
	}
	slices.SortStableFunc(changes, func(a, b unit.Change) int { return strings.Compare(a.Source, b.Source) })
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
	return sets.List(sets.KeySet(a).Union(sets.KeySet(b)))
}

func effectOfJudgement(judged api.Judgement) string {
	switch {
	case judged.Refusal != "":
		return effectRefused
	case judged.Verdict == setting.Static:
		return effectRestart
	case judged.Verdict != "":
		return effectLive
	}
	return effectUnknown
}

// effectOf is for a key that is dropped, or secret. It goes by the API's verdict if
// it has given one, and else by what a plugin declares.
func (p *Part) effectOf(key string) string {
	return effectOfJudgement(api.Judgement{Verdict: cmp.Or(p.sources.knownVerdict(key), p.sources.declaredVerdict(key))})
}
