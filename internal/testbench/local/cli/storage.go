package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

func (s *session) storage() *cobra.Command {
	var f format
	cmd := s.command("storage", "List storage, with the PersistentVolume of each", 0, 0, func(ctx context.Context, _ []string) error {
		type fields = map[string]any
		rows := [][]string{{"Unit", "Storage ID", "Type", "Provider ID", "Status"}}
		instances, volumes := fields{}, fields{}
		for _, storage := range s.machine.Storage(ctx) {
			status := fields{"current": "detached"}
			instance := fields{"kind": "filesystem", "life": "alive", "persistent": true, "status": status}
			if storage.Unit != "" {
				status["current"] = "attached"
				instance["attachments"] = fields{"units": fields{storage.Unit: fields{"life": "alive"}}}
			}
			_, number, _ := strings.Cut(storage.ID, "/")
			instances[storage.ID] = instance
			volumes[number] = fields{"provider-id": storage.Volume, "storage": storage.ID, "life": "alive", "status": status}
			rows = append(rows, []string{storage.Unit, storage.ID, "filesystem", storage.Volume, fmt.Sprint(status["current"])})
		}
		switch {
		case f.name == formatTabular:
			return writeTable(s.Out, rows)
		case len(instances) == 0:
			return f.write(s.Out, fields{})
		}
		return f.write(s.Out, fields{"storage": instances, "volumes": volumes})
	})
	cmd.Aliases = []string{"list-storage"}
	return f.addTo(cmd, formatTabular)
}

func (s *session) importFilesystem() *cobra.Command {
	var force bool
	cmd := s.command("import-filesystem kubernetes VOLUME STORAGE-NAME", "Make a PersistentVolume into detached storage", 3, 3, func(ctx context.Context, args []string) error {
		if args[0] != "kubernetes" {
			return fmt.Errorf(`storage provider %q not found: use "kubernetes"`, args[0])
		}
		id, err := s.machine.ImportFilesystem(ctx, args[1], args[2], force)
		if err == nil {
			fmt.Fprintln(s.Err, "imported storage", id)
		}
		return err
	})
	cmd.Flags().BoolVar(&force, "force", false, "first set the volume to Retain, and delete its claim")
	return cmd
}

func (s *session) removeStorage() *cobra.Command {
	var keep bool
	cmd := s.command("remove-storage STORAGE...", "Delete detached storage, or forget it", 1, many, func(ctx context.Context, ids []string) error {
		var errs []error
		for _, id := range ids {
			errs = append(errs, s.machine.RemoveStorage(ctx, id, !keep))
		}
		return errors.Join(errs...)
	})
	cmd.Flags().BoolVar(&keep, "no-destroy", false, "keep the claim and the volume")
	return cmd
}

func (s *session) kubeconfig() *cobra.Command {
	return s.command("kubeconfig", "Start the model's Kubernetes API, and print the path of a kubeconfig for it", 0, 0, func(context.Context, []string) error {
		path, err := s.machine.Kubeconfig()
		if err == nil {
			_, err = fmt.Fprintln(s.Out, path)
		}
		return err
	})
}
