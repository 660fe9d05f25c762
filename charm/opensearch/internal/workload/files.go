package workload

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"opensearch-charm/containers"
	"opensearch-charm/internal/helper"
	"opensearch-charm/internal/node"
	"opensearch-charm/juju"
)

// Files is the container's handler. Unlike containers.PebbleHandler it restarts
// nothing: most changes need no restart, and the others need a turn.
type Files struct {
	Base
	filesPass
}

var _ containers.Handler = (*Files)(nil)

type filesPass struct {
	// Staged describes the files. It is complete once written is set.
	Staged  node.Boot
	written bool
}

// Name implements containers.Handler.
func (*Files) Name() string { return node.Container }

// Handle implements containers.Handler.
func (f *Files) Handle(ctx context.Context, _ juju.Event) error { return f.Charm.Configure(ctx) }

// State implements containers.Handler.
func (f *Files) State(render containers.Render) (containers.State, error) {
	return containers.Spec{
		Files: f.configFiles(), Layer: containers.Layer{Services: map[string]containers.Service{node.Service: {}}},
	}.State(f.container, render)
}

// Configure implements containers.Handler. It writes all that the node starts
// with, and last the record of it.
func (f *Files) Configure(render containers.Render) error {
	if err := f.writeArchives(); err != nil {
		return err
	}
	certificates, err := f.needs.WriteCertificates()
	if err != nil {
		return err
	}
	f.Staged.Certificates = certificates
	files, err := containers.Spec{Files: f.configFiles()}.Render(render)
	if err != nil {
		return err
	}
	if err := f.container.Write(files...); err != nil {
		return err
	}
	if err := f.writeHelper(); err != nil {
		return err
	}
	if err := writeRecord(f.container, node.StagedFile, f.Staged); err != nil {
		return err
	}
	return f.container.SetLayer(node.Service, containers.Layer{
		Services: map[string]containers.Service{node.Service: {
			Command: node.Helper + " " + helper.Launch,
			Startup: "disabled",
			// Time for a large node to close its shards.
			KillDelay: 3 * time.Minute,
		}},
		Checks: readyChecks(f.Node.Image),
	})
}

func (f *Files) writeFiles(ctx context.Context) error {
	err := f.writeFolders(ctx)
	if err == nil {
		err = f.Configure(f.Charm.RenderWith(nodeContext))
	}
	f.written = err == nil
	return err
}

// readyChecks has none of the level "alive": Kubernetes must not restart the
// container of a node that is recovering, or suspended.
func readyChecks(image node.Image) map[string]containers.Check {
	return map[string]containers.Check{node.Service + "-ready": containers.ReadyCheck(image.Host, node.HTTPPort)}
}

func (f *Files) writeFolders(ctx context.Context) error {
	owner := fmt.Sprintf("%d:%d", f.Node.Image.Owner.UID, f.Node.Image.Owner.GID)
	for _, dir := range []string{node.DataDir, node.LogsDir} {
		if err := f.container.MakeDir(dir, &f.Node.Image.Owner, 0o750); err != nil {
			return err
		}
		// Kubernetes mounts a volume as root's, and one that was used with an image
		// of the other layout belongs to that image's user.
		info, err := f.container.Stat(dir)
		if err == nil && info.Owner != f.Node.Image.Owner {
			_, err = f.container.Exec(ctx, containers.Command{Args: []string{"chown", "-R", owner, dir}})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// configFiles are those that have a template.
func (f *Files) configFiles() []containers.ConfigFile {
	var files []containers.ConfigFile
	for _, name := range []string{
		"opensearch.yml", "unicast_hosts.txt", "jvm.options.d/charm.options", "log4j2.properties",
		"opensearch-security/config.yml", "opensearch-security/internal_users.yml",
		"opensearch-security/roles_mapping.yml", "opensearch-security/tenants.yml",
	} {
		file := f.Node.configFile(name, nil)
		files = append(files, containers.ConfigFile{Path: file.Path, Owner: file.Owner, Mode: file.Mode})
	}
	return files
}

// writeHelper copies the charm's binary into the container. New charm code only
// ever arrives with a new pod, so a helper that is there is the right one.
func (f *Files) writeHelper() error {
	if _, err := f.container.Stat(node.Helper); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	binary, err := f.Dir.Open("dispatch")
	if err != nil {
		return fmt.Errorf("cannot copy the helper: %w", err)
	}
	return errors.Join(f.container.Push(node.Helper, binary, nil, 0o755), binary.Close())
}

// Written reports whether this pass has written all that the node starts with.
func (f *Files) Written() bool { return f.written }

// Fresh reports whether no pass has written the files of this container yet.
func (f *Files) Fresh() bool { return !f.Node.exists(node.StagedFile) }

// SetMetrics tells the watcher what to serve, or with nil not to.
func (f *Files) SetMetrics(record *node.Metrics) error {
	if record == nil {
		return f.container.Remove(node.MetricsFile)
	}
	record.HTTPCertFile, record.HTTPKeyFile = f.pairFiles(HTTP).cert.Path, f.pairFiles(HTTP).key.Path
	record.TransportCertFile = f.pairFiles(Transport).cert.Path
	return writeRecord(f.container, node.MetricsFile, *record)
}

// ForwardLogs has Pebble send the output of the node and the watcher to each URL.
func (f *Files) ForwardLogs(layer string, urls map[juju.Unit]string, labels map[string]string) error {
	targets := map[string]containers.LogTarget{}
	for name, url := range urls {
		targets[string(name)] = containers.LogTarget{Type: "loki", Location: url, Services: []string{"all"}, Labels: labels}
	}
	return f.container.SetLogTargets(layer, targets)
}
