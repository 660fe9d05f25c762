package declared

import (
	"context"
	"maps"
	"slices"
	"strings"

	"opensearch-charm/charm/opensearch/internal/unit"
	"opensearch-charm/internal/node"
	"opensearch-charm/internal/object"
)

// Plan says what would become of the files and objects under the options in hand. It changes nothing.
func (p *Part) Plan(ctx context.Context) (plan unit.Plan, _ error) {
	client, err := p.Live.SecuredCluster(ctx)
	if err != nil {
		return plan, err
	}
	if err := p.planFiles(ctx, &plan, client != nil); err != nil {
		return plan, err
	}
	wanted, tooMany := p.wantedObjects()
	if plan.Faults = append(plan.Faults, wanted.mistakes...); tooMany != nil {
		plan.Faults = append(plan.Faults, tooMany)
		return plan, nil //nolint:nilerr // It is a finding.
	}
	if client == nil {
		if !wanted.Empty() {
			plan.Unchecked = append(plan.Unchecked, "no node could be asked what would become of the objects")
		}
		return plan, nil
	}
	passwords, err := p.loadPasswords()
	if err != nil {
		return plan, err
	}
	reconciler := p.reconciler(client, wanted, passwords)
	reconciler.Waits, reconciler.Awaits = func(object.Kind) bool { return false }, func(object.ID, object.Object) error { return nil }
	changes, outcome, err := reconciler.Plan(ctx)
	for _, fault := range object.Statuses(outcome.Faults) {
		plan.Faults = append(plan.Faults, fault)
	}
	for _, c := range changes {
		_, refused := outcome.Faults[c.ID]
		plan.Changes = append(plan.Changes, line(c.By, c.ID.String(), c.Exists, c.Wanted, refused))
	}
	if slices.ContainsFunc(changes, func(c object.Change) bool { return c.Wanted }) {
		plan.Unchecked = append(plan.Unchecked, "OpenSearch checks an object only as it is written: if it refuses one, its last good form stays")
	}
	return plan, err
}

func (p *Part) planFiles(ctx context.Context, plan *unit.Plan, canAsk bool) error {
	accepted := p.wantedFiles(func(path string, _ []byte) error { return asWaiting(p.Declared.CheckFree(path)) })
	plan.Faults = accepted.Faults
	for _, path := range slices.Sorted(maps.Keys(accepted.Files)) {
		file := accepted.Files[path]
		last, exists := p.Peers.Shared.Files[path]
		if last.Digest == file.Digest && !file.Dropped {
			continue
		}
		var users []object.ID
		if exists && canAsk {
			readers, err := p.listReaders(ctx)
			if err != nil {
				return err
			}
			// The same proposal may change a template.
			users = slices.DeleteFunc(readers.Of(path), func(id object.ID) bool { return id.Kind != object.Indices })
		}
		plan.Changes = append(plan.Changes, p.fileLine(path, file, exists, users))
		if file.Dropped && len(users) > 0 {
			plan.Faults = append(plan.Faults, object.InUse(path, users))
		}
	}
	return nil
}

func (p *Part) fileLine(path string, file node.File, exists bool, users []object.ID) unit.Change {
	change := line(file.By, "files/"+path, exists, !file.Dropped, file.Dropped && len(users) > 0)
	if !file.Dropped && slices.ContainsFunc(users, func(id object.ID) bool {
		_, fixed := p.readers[id].Updateable(path)
		return fixed > 0 || !p.has(object.ISMPlugin)
	}) {
		change.Effect = "reopen"
	}
	return change
}

func line(by []string, key string, exists, wanted, refused bool) unit.Change {
	change := unit.Change{Source: strings.ReplaceAll(strings.Join(by, ","), " option", ""), Key: key, From: "(exists)", To: "(changed)", Effect: "live"}
	switch {
	case !exists:
		change.From, change.To = "(unset)", "(created)"
	case !wanted:
		change.To = "(deleted)"
	}
	if refused {
		change.Effect = "refused"
	}
	return change
}
