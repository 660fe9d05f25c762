package sim

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"opensearch-charm/containers"
	"opensearch-charm/internal/node"
	"opensearch-charm/internal/testbench/fake/search"
)

// The rig judges the charm by what it does to nodes, and never by its records.

func (r *Rig) violate(format string, args ...any) {
	r.tracef("VIOLATION: "+format, args...)
	r.t.Errorf(format, args...)
}

func (u *Unit) staying() bool {
	return u.rig.Model.Unit(u.Name).Life == "alive"
}

// absent lists the units whose node is in no cluster.
func (r *Rig) absent() []*Unit {
	return slices.DeleteFunc(slices.Clone(r.units), func(u *Unit) bool { return u.pod.ID == 0 || u.Node.Cluster() != nil })
}

// checkTakeDown judges the charm's stop or restart of a node that serves.
func (h *run) checkTakeDown(verb string) {
	u, r := h.unit, h.unit.rig
	cluster := u.Node.Cluster()
	switch {
	case cluster == nil:
	case verb == "restart" && slices.Contains(h.absent, u):
		// It joined only while the hook ran.
	case verb == "restart" && !slices.ContainsFunc(cluster.Members, func(member *search.Node) bool { return !member.RefusesRequests() }):
		// The cluster serves nobody, and no node of it can be asked who is missing.
	case verb == "restart":
		for _, other := range r.absent() {
			// A hook cannot help what fails while it runs.
			if !r.AnyAbsence && (other.ours || slices.Contains(h.absent, other) && other.staying()) {
				r.violate("%s restarted while %s was missing", u.Name, other.Name)
			}
		}
		if !r.AnyRestart && !u.launcher.raced && !u.needsRestart() {
			r.violate("%s restarted for nothing", u.Name)
		}
		u.ours = true
	case h.removing():
		if sole := cluster.Sole(u.Node); len(sole) > 0 && !r.AnyDeparture {
			r.violate("%s left with the only copy of %s", u.Name, sole)
		}
	case !r.suspended && !r.AnyStop:
		r.violate("%s was stopped, and is neither leaving nor suspended", u.Name)
	}
}

// needsRestart reports whether a restart would change anything in the node.
func (u *Unit) needsRestart() bool {
	running, cluster := u.Node, u.Node.Cluster()
	next, err := u.readConfig(load[node.Boot](u, node.StagedFile))
	if err != nil || !slices.Equal(running.JVMOptions, next.JVMOptions) || !slices.Equal(running.Plugins, next.Plugins) {
		return true
	}
	for _, key := range slices.AppendSeq(slices.Collect(maps.Keys(running.Settings)), maps.Keys(next.Settings)) {
		_, hidden := cluster.Persistent[key]
		if !hidden && key != "cluster.initial_cluster_manager_nodes" && !running.Settings[key].Equal(next.Settings[key]) {
			return true
		}
	}
	for _, key := range slices.AppendSeq(slices.Collect(maps.Keys(running.Keystore)), maps.Keys(next.Keystore)) {
		if known, _ := running.Lookup(key); known.Kind == search.Secure && key != "keystore.seed" && !bytes.Equal(running.Keystore[key], next.Keystore[key]) {
			return true
		}
	}
	return false
}

func (r *Rig) checkClusters() {
	var elected []*search.Cluster
	for _, u := range r.units {
		if cluster := u.Node.Cluster(); cluster != nil {
			if u.ours = false; !slices.Contains(elected, cluster) {
				elected = append(elected, cluster)
			}
		}
		u.ours = u.ours && u.pod.ID != 0
	}
	if len(elected) > 1 && !r.split && !r.AnyClusters {
		r.split = true
		r.violate("the units form %d clusters", len(elected))
	}
}

// Canary makes it a violation for a secret to be where others can read it.
func (r *Rig) Canary(secret string) {
	r.canaries = append(r.canaries, secret)
	for text := range r.published {
		r.checkPublic(text)
	}
}

// publish notes text that is no secret: a log line, a status, a bag or arguments.
func (r *Rig) publish(where string, words ...string) {
	if where == "action-set" {
		return
	}
	if text := where + " " + strings.Join(words, " "); !r.published[text] {
		r.published[text] = true
		r.checkPublic(text)
	}
}

func (r *Rig) checkPublic(text string) {
	for _, secret := range r.canaries {
		if strings.Contains(text, secret) {
			r.violate("secret %q is in %.200s", secret, text)
		}
	}
}

func (r *Rig) checkFiles() {
	check(filepath.WalkDir(r.scratch, func(file string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && must(entry.Info()).Mode()&0o077 != 0 {
			r.violate("a hook left %s for others to read", file)
		}
		return err
	}))
	for _, u := range r.units {
		u.Pebble.Files.Walk(func(file string, info containers.FileInfo, content []byte) {
			if info.Mode&0o004 == 0 {
				return
			}
			r.checkPublic(fmt.Sprintf("the world-readable %s: %s", file, content))
			if strings.HasSuffix(file, ".keystore") && u.image.Files[file] == "" && u.Node != nil {
				r.violate("%s is world-readable on %s", file, u.Name)
			}
		})
	}
}
