package sim

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"go.yaml.in/yaml/v3"

	"opensearch-charm/containers"
	"opensearch-charm/internal/helper"
	"opensearch-charm/internal/node"
	"opensearch-charm/internal/stored"
	"opensearch-charm/internal/testbench/fake/search"
)

const (
	// readTime is how long after its start a JVM reads its files.
	readTime   = 2 * time.Second
	maxBackoff = 30 * time.Second
)

// launcher is the helper's launch command, with Pebble's backoff around it.
type launcher struct {
	run     node.Run
	failed  string
	booting bool
	config  *search.Config
	// killedBefore says that the last run was killed while it booted.
	killedBefore bool
	// raced says that the files were not those of the record when the JVM read
	// them, so that the charm must assume the worst.
	raced bool
	// due is when the boot takes its next step, or the backoff ends.
	due     time.Time
	backoff time.Duration
}

func load[T stored.Format](u *Unit, file string) T {
	data, _ := u.Pebble.Files.Read(file)
	value, _ := stored.Decode[T](data)
	return value
}

// store reports whether the disk had room.
func store[T stored.Format](u *Unit, file string, value T) bool {
	return u.Pebble.Files.Write(file, stored.Encode(value), containers.Owner{}, 0o600) == nil
}

func (u *Unit) has(file string) bool {
	_, err := u.Pebble.Files.Stat(file)
	return err == nil
}

func (u *Unit) launch() {
	l := &u.launcher
	if !u.has(node.ImageFile) {
		u.Pebble.Files.Remove(node.StagedFile)
	}
	run := node.Run{ID: fmt.Sprintf("%s#%d", u.pod.Hostname, u.Starts+1), Boot: load[node.Boot](u, node.StagedFile)}
	if !u.has(node.StagedFile) || !store(u, node.RunFile, run) {
		u.exit()
		return
	}
	u.Starts++
	l.run, l.killedBefore = run, l.run.Killed
	l.booting, l.config, l.due = true, nil, u.rig.now.Add(readTime)
}

// machineFor arranges the plugins folder.
func (u *Unit) machineFor(inputs node.Inputs) (search.Machine, error) {
	machine := u.Machine
	machine.Plugins = slices.DeleteFunc(append([]string{"reindex"}, u.image.Plugins...), func(name string) bool { return slices.Contains(inputs.Unload, name) })
	for _, name := range slices.Sorted(maps.Keys(inputs.Install)) {
		if _, err := u.Pebble.Files.ReadAs(node.Archive(inputs.Install[name]), machine.User); err != nil {
			return machine, fmt.Errorf("cannot install plugin %s: %w", name, err)
		}
		machine.Plugins = append(machine.Plugins, name)
	}
	return machine, nil
}

func (u *Unit) readConfig(boot node.Boot) (search.Config, error) {
	machine, err := u.machineFor(boot.Inputs)
	if err != nil {
		return search.Config{}, err
	}
	// The ingest-user-agent module parses each file of its folder as the node starts.
	if yaml.Unmarshal([]byte(u.File("ingest-user-agent/custom.yml")), new(map[string]any)) != nil {
		return search.Config{}, errors.New("error parsing regular expression file")
	}
	return u.rig.Search.ReadConfig(machine)
}

func (u *Unit) tickLauncher() {
	l, r := &u.launcher, u.rig
	switch {
	case r.now.Before(l.due):
	case !l.booting:
		u.Pebble.Retry(node.Service)
	case l.config == nil:
		config, err := u.readConfig(l.run.Boot)
		l.raced = u.rewriting || stored.Digest(l.run.Boot) != stored.Digest(load[node.Boot](u, node.StagedFile))
		if err != nil {
			u.failBoot(err)
			return
		}
		l.config, l.due = &config, r.now.Add(time.Duration(3+r.pick(6))*time.Second)
	case slices.Contains(l.config.JVMOptions, "-XX:+PauseAtStartup"):
		l.due = r.now.Add(time.Minute)
	default:
		started, err := r.Search.Start(*l.config)
		if err != nil {
			u.failBoot(err)
			return
		}
		r.tracef("%s: node is up", u.Name)
		u.Node, l.booting, l.run.Up, l.backoff = started, false, true, 0
		u.Pebble.Files.Remove(node.FailureFile)
		store(u, node.RunFile, l.run)
	}
}

func (u *Unit) failBoot(reason error) {
	u.Failures++
	u.launcher.failed = u.launcher.run.ID
	u.rig.tracef("%s: boot fails: %v", u.Name, reason)
	store(u, node.FailureFile, node.Failure{Run: u.launcher.run.ID, Boot: u.launcher.run.Boot, Reason: reason.Error()})
	u.exit()
}

// KillProcess kills the JVM, if there is one. Pebble starts another.
func (u *Unit) KillProcess() {
	l := &u.launcher
	switch {
	case u.Node != nil:
		u.exit()
	case l.booting:
		l.run.Killed = true
		if store(u, node.RunFile, l.run) && l.killedBefore {
			u.failBoot(errors.New(helper.KilledTwice))
		} else {
			u.exit()
		}
	}
}

func (u *Unit) exit() {
	l := &u.launcher
	u.endProcess()
	u.Pebble.Exit(node.Service)
	l.backoff = min(maxBackoff, max(time.Second, 2*l.backoff))
	l.due = u.rig.now.Add(l.backoff)
}

func (u *Unit) endProcess() {
	if u.launcher.booting = false; u.Node != nil {
		u.rig.tracef("%s: node is down", u.Name)
		u.Node.Stop()
		u.Node = nil
	}
}
