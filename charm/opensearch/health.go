package opensearch

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"opensearch-charm/internal/api"
	"opensearch-charm/internal/cluster"
	"opensearch-charm/juju"
)

// reportHealth says what is wrong with the cluster, as this node sees it.
func (o *operator) reportHealth(ctx context.Context) error {
	if !o.view.joined {
		return nil
	}
	if !o.shared.AdminReady {
		return juju.Waiting("waiting for the leader to create the admin user")
	}
	health, err := o.health(ctx)
	if err != nil {
		return err
	}
	o.reported = health
	if health.Status == api.Red {
		return o.explainRed(ctx)
	}
	if len(o.plan.Leaving) > 0 {
		// No event tells when a unit has gone, and the files name it until then.
		return juju.Maintenance("waiting for %s to leave", cluster.Some(nodeNames(o.plan.Leaving)))
	}
	if absence := o.roster().Absence(); absence != "" {
		return juju.Active("%s", absence)
	}
	if health.Status == api.Yellow {
		return juju.Active("health is yellow: some replicas are unassigned")
	}
	return nil
}

func (o *operator) explainRed(ctx context.Context) error {
	copies, err := o.copies(ctx)
	if err != nil {
		return err
	}
	red := cluster.Some(cluster.RedIndices(copies))
	if red == "" {
		return juju.Maintenance("primary shards are recovering")
	}
	if absence := o.roster().Absence(); absence != "" {
		return juju.Waiting("a primary shard is unassigned in %s: %s", red, absence)
	}
	settings, err := o.view.Settings(ctx)
	if err != nil {
		return err
	}
	departures, err := cluster.Departures(settings)
	if err != nil {
		return err
	}
	maps.DeleteFunc(departures, func(name string, departure cluster.Departure) bool {
		return departure.Drained || o.view.members.Has(name)
	})
	if len(departures) > 0 {
		return juju.Blocked("%s left undrained, and its volume has the only copy of %s: scale back up, or restore or delete those indices",
			cluster.Some(slices.Sorted(maps.Keys(departures))), red)
	}
	return juju.Waiting("a primary shard is unassigned in %s", red)
}

// statusDetail runs a pass, and shows what every part of it found.
func (o *operator) statusDetail(ctx context.Context) (map[string]string, error) {
	if err := o.Configure(ctx); err != nil {
		return nil, err
	}
	rows := [][]string{{"COMPONENT", "STATUS", "MESSAGE"}}
	for _, component := range o.Components() {
		rows = append(rows, []string{component.Label, string(component.Status.State), component.Status.Message})
	}
	return map[string]string{"status": string(o.Status().State), "components": table(rows)}, nil
}

// table aligns rows for a terminal.
func table(rows [][]string) string {
	var out strings.Builder
	writer := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = strings.Join(strings.Fields(cell), " ")
		}
		_, _ = fmt.Fprintln(writer, strings.Join(row, "\t"))
	}
	_ = writer.Flush()
	var trimmed strings.Builder
	for line := range strings.Lines(out.String()) {
		trimmed.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	return trimmed.String()
}
