package builtin

import (
	"context"
	"fmt"
	"strings"

	"opensearch-charm/plugins"
	"opensearch-charm/plugins/builtin/internal/backup"
)

func init() { plugins.Register(backups{backup.Registered()}) }

// backups is a relation-based plugin. The drivers provide its store, its Diff
// carries the keys, and package backup makes the snapshot calls.
type backups struct{ backup.Drivers }

var (
	_ plugins.DataProvider[backup.Store] = backups{}
	_ plugins.Caller                     = backups{}
	_ plugins.Mender                     = backups{}
	_ plugins.Actor                      = backups{}
	_ plugins.Meter                      = backups{}
)

func (b backups) Info() plugins.Info {
	return plugins.Info{
		Name:        "backup",
		Description: fmt.Sprintf("Backs up to the store that is related on one of %s.", strings.Join(b.Endpoints(), ", ")),
		OnByDefault: true,
		Options:     b.Options(),
		Keys:        b.Keys(),
	}
}

func (b backups) Diff(_ context.Context, in plugins.Input) (plugins.Diff, error) {
	return b.Drivers.Diff(in)
}

func (b backups) service(in plugins.Input, cluster plugins.Cluster) backup.Service {
	return backup.Service{Drivers: b.Drivers, In: in, Cluster: cluster}
}

func (b backups) Call(ctx context.Context, in plugins.Input, cluster plugins.Cluster) error {
	return b.service(in, cluster).Reconcile(ctx)
}

func (b backups) Mend(ctx context.Context, in plugins.Input, cluster plugins.Cluster) error {
	return b.service(in, cluster).Mend(ctx)
}

func (b backups) Gauges(remembered string) []plugins.Gauge { return backup.Gauges(remembered) }

// backupParams holds the parameters of all backup actions.
type backupParams struct {
	backup.RestoreRequest
	Wait   bool   `json:"wait"`
	Output string `json:"output"`
}

func (b backups) Actions() map[string]func(context.Context, plugins.Input, plugins.Cluster) (map[string]string, error) {
	actions := map[string]func(context.Context, plugins.Input, plugins.Cluster) (map[string]string, error){}
	for name, run := range map[string]func(context.Context, backup.Service, backupParams) (map[string]string, error){
		"create-backup": createBackup,
		"list-backups":  listBackups,
		"restore":       restoreBackup,
		"delete-backup": deleteBackup,
		"claim-backups": claimBackups,
	} {
		actions[name] = func(ctx context.Context, in plugins.Input, cluster plugins.Cluster) (map[string]string, error) {
			var params backupParams
			if err := in.Juju.ActionParams(&params); err != nil {
				return nil, err
			}
			results, err := run(ctx, b.service(in, cluster), params)
			if err != nil {
				return nil, err
			}
			return results, nil
		}
	}
	return actions
}

func createBackup(ctx context.Context, s backup.Service, params backupParams) (map[string]string, error) {
	id, status, err := s.Create(ctx, params.Wait)
	return map[string]string{"backup-id": id, "status": status}, err
}

func listBackups(ctx context.Context, s backup.Service, params backupParams) (map[string]string, error) {
	text, err := s.List(ctx, params.Output)
	return map[string]string{"backups": text}, err
}

func restoreBackup(ctx context.Context, s backup.Service, params backupParams) (map[string]string, error) {
	outcome, err := s.Restore(ctx, params.RestoreRequest)
	return outcome.Results(), err
}

func deleteBackup(ctx context.Context, s backup.Service, params backupParams) (map[string]string, error) {
	id, err := s.Delete(ctx, params.BackupID)
	return map[string]string{"backup-id": id, "status": "deleted"}, err
}

func claimBackups(ctx context.Context, s backup.Service, _ backupParams) (map[string]string, error) {
	location, err := s.Claim(ctx)
	return map[string]string{"location": location, "status": "claimed"}, err
}
