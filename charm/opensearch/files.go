package opensearch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"path"
	"strconv"
	"time"

	"opensearch-charm/containers"
	"opensearch-charm/internal/helper"
	"opensearch-charm/internal/node"
	"opensearch-charm/internal/peer"
	"opensearch-charm/internal/setting"
)

// nodeData is the context "node" of the templates.
type nodeData struct {
	ClusterName, Name, Host string
	Roles                   []string
	Tier                    string
	Founder                 bool
	Seeds                   []string
	HTTPPort, TransportPort int

	DataDir, LogsDir string
	AllowMmap        bool
	HeapMiB          int64
	TrustStore       string
	AdminDN, NodesDN string

	Settings setting.Map
}

func (o *operator) nodeData() nodeData {
	inputs, name := o.staged.Inputs, o.Juju.Unit.Pod()
	data := nodeData{
		ClusterName: o.shared.Cluster.Name, Name: name, Host: o.image.Host,
		Roles: inputs.Roles.Setting(), Tier: inputs.Roles.Tier(),
		HTTPPort: node.HTTPPort, TransportPort: node.TransportPort,
		DataDir: node.DataDir, LogsDir: node.LogsDir,
		AllowMmap: o.image.AllowsMmap(), HeapMiB: o.staged.HeapMiB,
		AdminDN: adminRequest(0).DN(), NodesDN: nodesDN,
		Settings: inputs.Settings,
	}
	// Once any node has been in the cluster, founding it again would make a second.
	formed := o.stayingWhere(func(u peer.Unit) bool {
		return u.Volume != nil && u.Volume.UUID != "" && u.Volume.Deployment == o.authority.deployment()
	})
	data.Founder = o.shared.Cluster.Founder == name && o.shared.Cluster.UUID == "" && len(formed) == 0
	for _, unit := range o.everyUnit() {
		if unit != o.Juju.Unit {
			data.Seeds = append(data.Seeds, net.JoinHostPort(o.host(unit), strconv.Itoa(node.TransportPort)))
		}
	}
	if store := o.nodeFile(trustStoreFile, nil).Path; o.exists(store) {
		data.TrustStore = store
	}
	return data
}

func (o *operator) exists(file string) bool {
	_, err := o.container.Stat(file)
	return err == nil
}

// writeFiles writes all that the node starts with, and last the record of it.
func (o *operator) writeFiles(ctx context.Context) error {
	for _, write := range []stepFunc{o.writeFolders, o.writeArchives, o.writeCertificates, o.writeConfig, o.writeHelper} {
		if err := write(ctx); err != nil {
			return err
		}
	}
	if err := writeRecord(o.container, node.StagedFile, o.staged); err != nil {
		return err
	}
	err := o.container.SetLayer(node.Service, containers.Layer{
		Services: map[string]containers.Service{node.Service: {
			Command: node.Helper + " " + helper.Launch,
			Startup: "disabled",
			// Time for a large node to close its shards.
			KillDelay: 3 * time.Minute,
		}},
		Checks: readyChecks(o.image),
	})
	o.filesWritten = err == nil
	return err
}

// readyChecks has none of the level "alive": Kubernetes must not restart the
// container of a node that is recovering, or suspended.
func readyChecks(image node.Image) map[string]containers.Check {
	return map[string]containers.Check{node.Service + "-ready": containers.ReadyCheck(image.Host, node.HTTPPort)}
}

func (o *operator) writeFolders(ctx context.Context) error {
	for _, dir := range []string{node.DataDir, node.LogsDir} {
		if err := o.container.MakeDir(dir, &o.image.Owner, 0o750); err != nil {
			return err
		}
	}
	// Kubernetes mounts a volume as root's, and one that was used with an image
	// of the other layout belongs to that image's user.
	owner := fmt.Sprintf("%d:%d", o.image.Owner.UID, o.image.Owner.GID)
	for _, dir := range []string{node.DataDir, node.LogsDir} {
		info, err := o.container.Stat(dir)
		if err == nil && info.Owner != o.image.Owner {
			_, err = o.container.Exec(ctx, containers.Command{Args: []string{"chown", "-R", owner, dir}})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// configFiles are those that have a template.
func configFiles() []string {
	return []string{
		"opensearch.yml", "unicast_hosts.txt", "jvm.options.d/charm.options",
		"opensearch-security/config.yml", "opensearch-security/internal_users.yml",
		"opensearch-security/roles_mapping.yml", "opensearch-security/tenants.yml",
	}
}

// readFilesAhead has the container learn, in few calls, what every pass compares.
func (o *operator) readFilesAhead() {
	files := []string{node.AdminCertFile, node.AdminKeyFile}
	for _, name := range append(configFiles(), keystoreFile, caFile) {
		files = append(files, o.nodeFile(name, nil).Path)
	}
	for _, pair := range []pairFiles{o.nodePair("transport"), o.nodePair("http")} {
		files = append(files, pair.cert.Path, pair.key.Path)
	}
	o.container.Prefetch(files...)
	for _, file := range append(files, node.LedgerFile, node.DataDir, node.LogsDir) {
		o.exists(file)
	}
}

func (o *operator) writeConfig(context.Context) error {
	data := map[string]nodeData{"node": o.nodeData()}
	var files []containers.File
	for _, name := range configFiles() {
		content, err := o.Templates.Render(path.Base(name), data)
		if err != nil {
			return err
		}
		files = append(files, o.nodeFile(name, content))
	}
	return o.container.Write(files...)
}

// writeHelper copies the charm's binary into the container. New charm code only
// ever arrives with a new pod, so a helper that is there is the right one.
func (o *operator) writeHelper(context.Context) error {
	if _, err := o.container.Stat(node.Helper); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	binary, err := o.dir.Open("dispatch")
	if err != nil {
		return fmt.Errorf("cannot copy the helper: %w", err)
	}
	return errors.Join(o.container.Push(node.Helper, binary, nil, 0o755), binary.Close())
}
