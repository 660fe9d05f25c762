package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// bodies has one for each kind that the test image has. Each takes the object's number and a text.
var bodies = map[string]string{
	"users":               `{opendistro_security_roles: [o%d], attributes: {note: %s}}`,
	"roles":               `{index_permissions: [{index_patterns: [o%d-*], allowed_actions: [read]}], description: %s}`,
	"role_mappings":       `{backend_roles: [group-%d], description: %s}`,
	"tenants":             `{description: tenant %d %s}`,
	"action_groups":       `{allowed_actions: [read], description: group %d %s}`,
	"component_templates": `{version: %d, template: {mappings: {properties: {%s: {type: keyword}}}}}`,
	"index_templates":     `{index_patterns: [o%[1]d-*], composed_of: [o%[1]d], _meta: {note: %[2]s}}`,
	"ingest_pipelines":    `{version: %d, processors: [{set: {field: note, value: %s}}]}`,
	"search_pipelines":    `{version: %d, request_processors: [{filter_query: {query: {term: {note: %s}}}}]}`,
	"stored_scripts":      `{script: {lang: painless, source: "ctx.note = '%d %s'"}}`,
}

// declare sets the option to 100 objects of each kind. The first role has the given text.
func (b *bench) declare(ctx context.Context, n *singleNode, text string) error {
	var option strings.Builder
	for kind, body := range bodies {
		option.WriteString(kind + ":\n")
		for i := range 100 {
			note := "same"
			if kind == "roles" && i == 0 {
				note = text
			}
			fmt.Fprintf(&option, "  o%d: %s\n", i, fmt.Sprintf(body, i, note))
		}
	}
	file := filepath.Join(b.dir, "objects.yaml")
	if err := os.WriteFile(file, []byte(option.String()), 0o600); err != nil {
		return err
	}
	return n.do(ctx, "config", app, "objects=@"+file)
}

// objects changes one role among 1,000 objects. It leaves them on the node.
func (b *bench) objects(ctx context.Context) ([]row, error) {
	const target = 2 * time.Second
	n, err := b.node(ctx)
	if err != nil {
		return nil, err
	}
	first, err := timed(func() error {
		err := b.declare(ctx, n, "first")
		if err == nil {
			_, err = n.awaitActive(ctx)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	round := 0
	change, idle, err := compare(1, 7, func() (time.Duration, error) {
		round++
		text := fmt.Sprint("round-", round)
		took, err := timed(func() error {
			if err := b.declare(ctx, n, text); err != nil {
				return err
			}
			return n.api.await(ctx, 25*time.Millisecond, text, "/_plugins/_security/api/roles/o0")
		})
		if err == nil {
			_, err = n.awaitActive(ctx)
		}
		return took, err
	}, n.idle(ctx, unitName(0), new(int64)))
	if err != nil {
		return nil, err
	}
	return []row{
		{measure: "Making 1,000 objects of 10 kinds, from `config` to active", charm: span(first)},
		row{measure: "Changing one of them, from `config` to in force", charm: span(change)}.against("at most "+span(target), change <= target),
		{measure: "Idle hook with them", charm: span(idle)},
	}, nil
}

// objectCalls counts what declared objects add to an idle hook.
func (b *bench) objectCalls(ctx context.Context) ([]row, error) {
	out, err := b.inRig(ctx, "BenchmarkObjects", 1)
	if err != nil {
		return nil, err
	}
	metrics, err := readMetrics(out, "calls/idle", "kinds")
	if err != nil {
		return nil, err
	}
	return []row{count(fmt.Sprintf("API calls that 1,000 objects of %d kinds add to an idle hook", metrics["kinds"]), metrics["calls/idle"], metrics["kinds"])}, nil
}
