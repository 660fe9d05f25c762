package config

import (
	"fmt"
	"slices"

	"opensearch-charm/charm/opensearch/internal/unit"
	"opensearch-charm/internal/node"
)

const jvmOption = "jvm_options"

// planJVMOptions says what a value of the option would change, or what is wrong with it.
func planJVMOptions(before node.JVMOptions, text string) (plan unit.Plan) {
	const set = "set"
	after, mistakes := node.ParseJVMOptions(text)
	for _, mistake := range mistakes {
		plan.Faults = append(plan.Faults, fmt.Errorf("%s: %w", jvmOption, mistake))
	}
	if len(mistakes) > 0 {
		return plan
	}
	change := func(key, from, to string) {
		plan.Changes = append(plan.Changes, unit.Change{Source: jvmOption, Key: key, From: from, To: to, Effect: effectRestart})
	}
	for _, line := range before.Without(after) {
		change(line, set, unset)
	}
	for _, line := range after.Without(before) {
		change(line, unset, set)
	}
	if len(plan.Changes) == 0 && !slices.Equal(before, after) {
		// Of two values for a flag, the last counts.
		change("(order)", "old", "new")
	}
	return plan
}
