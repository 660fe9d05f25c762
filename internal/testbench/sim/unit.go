package sim

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"opensearch-charm/containers"
	"opensearch-charm/internal/helper"
	"opensearch-charm/internal/node"
	"opensearch-charm/internal/testbench/fake/pebble"
	"opensearch-charm/internal/testbench/fake/search"
	"opensearch-charm/internal/testbench/model"
)

// gracePeriod is how long Kubernetes lets a pod take to end.
const gracePeriod = 30 * time.Second

// Unit is one ordinal of an application. It outlives pods, scaling and even the
// application, as its volumes do on Juju 3.6.
type Unit struct {
	Name, App string
	// Data and Logs are the volumes. Replace one while the unit has no container.
	Data, Logs *pebble.Files
	// Pebble is the container, which is down while the unit has none.
	Pebble *pebble.Pebble
	// Machine is what a node in that container runs on.
	Machine search.Machine
	// Node is nil unless OpenSearch has booted and runs.
	Node *search.Node
	// Starts counts the JVMs that were started, and Failures those that did not boot.
	Starts, Failures int
	// Hooks counts its hooks.
	Hooks int
	// Held keeps the unit's next container from starting.
	Held bool

	rig       *Rig
	ordinal   int
	pod       model.Pod
	image     Image
	launcher  launcher
	watcher   watcher
	running   *run
	graceEnds time.Time
	// passed is when the ready check last did, and ready what the model has been
	// told of the pod with the ID probed.
	passed time.Time
	ready  bool
	probed int
	// electionKilled says that the last hook was a leader-elected that did not end.
	electionKilled bool
	// straddling is the hook that was running when the container started.
	straddling *run
	// rewriting says that the config folder has changed since the record of it.
	rewriting bool
	// ours says that the charm took the node down, and that it is not back.
	ours bool
}

// Unit returns the unit of an ordinal, whether or not Juju has it.
func (r *Rig) Unit(ordinal int) *Unit { return r.UnitOf(App, ordinal) }

// UnitOf is Unit for any application of the charm.
func (r *Rig) UnitOf(app string, ordinal int) *Unit {
	if i := slices.IndexFunc(r.units, func(u *Unit) bool { return u.App == app && u.ordinal == ordinal }); i >= 0 {
		return r.units[i]
	}
	if ordinal > 0 {
		// An application's units stay in order.
		r.UnitOf(app, ordinal-1)
	}
	u := &Unit{Name: app + "/" + strconv.Itoa(ordinal), App: app, ordinal: ordinal, Data: pebble.NewFiles(), Logs: pebble.NewFiles(), Pebble: pebble.New(), rig: r}
	u.Pebble.Down = true
	r.units = append(r.units, u)
	return u
}

// Units lists the units that have a pod.
func (r *Rig) Units() []*Unit {
	r.syncPods()
	return slices.DeleteFunc(slices.Clone(r.units), func(u *Unit) bool { return u.pod.ID == 0 })
}

// UnitsOf is Units for one application.
func (r *Rig) UnitsOf(app string) []*Unit {
	return slices.DeleteFunc(r.Units(), func(u *Unit) bool { return u.App != app })
}

func (r *Rig) unitNamed(name string) *Unit {
	app, ordinal, _ := strings.Cut(name, "/")
	return r.UnitOf(app, must(strconv.Atoi(ordinal)))
}

// syncPods is the kubelet.
func (r *Rig) syncPods() {
	r.pods = r.Model.Pods()
	pods := map[*Unit]model.Pod{}
	for _, pod := range r.pods {
		if slices.Contains(r.apps, pod.App) {
			pods[r.unitNamed(pod.Unit)] = pod
		}
	}
	for _, u := range r.units {
		pod := pods[u]
		if pod.ID != u.pod.ID {
			u.running.abandon()
		}
		if pod.Terminating && !u.pod.Terminating {
			u.graceEnds = r.now.Add(gracePeriod)
		}
		if pod.ID != u.pod.ID || pod.Terminating {
			u.KillContainer()
		}
		if pod.ID == 0 && u.pod.ID != 0 && r.Model.Version() == model.Version4 {
			u.Data, u.Logs = pebble.NewFiles(), pebble.NewFiles()
		}
		u.pod = pod
	}
}

func (u *Unit) startContainer() {
	// A hook that is running finds the new container behind the same socket.
	*u.Pebble, u.launcher, u.watcher = *pebble.New(), launcher{}, watcher{}
	u.straddling = u.running
	image, known := u.rig.Images[u.pod.Resources[imageResource]]
	if !known {
		panic("no such image: " + u.pod.Resources[imageResource])
	}
	u.image, u.Machine = image, image.unpack(u.Pebble.Files, u.pod)
	check(errors.Join(u.Pebble.Files.Mount(node.Volume, u.Data), u.Pebble.Files.Mount(node.LogsDir, u.Logs)))
	u.Pebble.Before, u.Pebble.OnExec, u.Pebble.OnNotify = u.beforePebble, u.exec, u.notify
	u.Pebble.OnStart = func(name string, service containers.Service) {
		if !u.has(node.Helper) {
			// A hook cannot know that the container it wrote to has been replaced.
			if u.running == nil || u.running != u.straddling {
				u.rig.violate("%s started %s with no helper", u.Name, name)
			}
			u.Pebble.NotFound(name)
			return
		}
		switch service.Command {
		case node.Helper + " " + helper.Launch:
			u.launch()
		case node.Helper + " " + helper.Watch:
			if u.watcher = (watcher{}); !u.has(node.ImageFile) {
				u.KillWatcher()
			}
		}
	}
	u.Pebble.OnChange = func(call pebble.Call) {
		u.rewriting = call.Object != node.StagedFile && (u.rewriting || strings.HasPrefix(call.Object, u.Machine.ConfigDir))
		u.rig.effect(u, "pebble", call.String())
	}
	u.Pebble.OnStop = func(name string) {
		if name == node.Service {
			u.endProcess()
		}
	}
	u.rig.tracef("%s: container starts", u.Name)
	u.rig.stir()
	check(u.rig.Model.PebbleReady(u.Name, node.Container))
}

func (u *Unit) tick() {
	switch {
	case u.pod.Terminating && u.rig.now.After(u.graceEnds):
		u.LosePod()
	case !u.Pebble.Down:
		u.tickLauncher()
	case u.pod.ID != 0 && !u.pod.Terminating && !u.Held:
		u.startContainer()
	}
}

func (u *Unit) notify(key string) {
	check(u.rig.Model.Notice(u.Name, node.Container, "1", key))
}

// KillContainer ends the container. Unless the unit is Held, a new one follows.
func (u *Unit) KillContainer() {
	u.endProcess()
	u.Pebble.Down = true
}

// ReplaceContainer is KillContainer with the new one there at once, so that it can
// happen between two calls of a hook.
func (u *Unit) ReplaceContainer() {
	u.KillContainer()
	u.startContainer()
}

// DeletePod has Kubernetes replace the pod in good order.
func (u *Unit) DeletePod() {
	check(u.rig.Model.DeletePod(u.Name))
	u.rig.syncPods()
}

// LosePod replaces the pod with no warning, as when its machine fails.
func (u *Unit) LosePod() {
	check(u.rig.Model.PodGone(u.Name))
	u.rig.syncPods()
}

// RestartAgent restarts the unit's agent, which fails a hook that is running.
func (u *Unit) RestartAgent() {
	if u.rig.Model.RestartAgent(u.Name) == nil {
		u.running.abandon()
	}
}

// RepeatHook runs the unit's last hook again, unless it is in one.
func (u *Unit) RepeatHook() {
	if hook, err := u.rig.Model.Repeat(u.Name); err == nil {
		u.rig.begin(u, hook)
	}
}

// CharmDir returns the folder in which hooks keep files until the pod goes.
func (u *Unit) CharmDir() string {
	dir := filepath.Join(u.rig.scratch, fmt.Sprint(u.App, "-", u.ordinal, "-", u.pod.ID))
	check(os.MkdirAll(dir, 0o755))
	return dir
}

// InHook reports whether a hook of the unit has begun and not ended.
func (u *Unit) InHook() bool { return u.running != nil }

// Status returns the unit's workload status, such as "blocked: (config) ...".
func (u *Unit) Status() string {
	status := u.rig.Model.Unit(u.Name).Workload
	return strings.TrimSuffix(status.State+": "+status.Message, ": ")
}

// File returns a file of the node's config folder, or "" if it is missing.
func (u *Unit) File(name string) string {
	content, _ := u.Pebble.Files.Read(u.Machine.ConfigDir + "/" + name)
	return string(content)
}

func (u *Unit) exec(command containers.Command) ([]byte, error) {
	args := command.Args
	if len(args) == 4 && args[0] == "chown" && args[1] == "-R" {
		var owner containers.Owner
		_, err := fmt.Sscanf(args[2], "%d:%d", &owner.UID, &owner.GID)
		return nil, errors.Join(err, u.Pebble.Files.Chown(args[3], owner))
	}
	if len(args) > 3 && slices.Equal(args[:3], []string{node.Helper, helper.Run, "opensearch-keystore"}) {
		return u.keystoreTool(args[3], args[slices.Index(args, "--")+1:])
	}
	return nil, fmt.Errorf("cannot find executable %q", args[0])
}

// keystoreTool is that of a later release, which writes a format of its own.
func (u *Unit) keystoreTool(verb string, args []string) ([]byte, error) {
	entries, err := u.rig.Search.ReadKeystore(u.Machine)
	if err != nil {
		return nil, err
	}
	switch verb {
	case "list":
		return []byte(strings.Join(slices.Sorted(maps.Keys(entries)), "\n")), nil
	case "remove":
		for _, key := range args {
			if entries[key] == nil {
				return nil, fmt.Errorf("ERROR: Setting [%s] does not exist in the keystore", key)
			}
			delete(entries, key)
		}
	case "add-file":
		for pair := range slices.Chunk(args, 2) {
			if entries[pair[0]], err = u.Pebble.Files.ReadAs(pair[1], u.Machine.User); err != nil {
				return nil, err
			}
		}
	default:
		return nil, fmt.Errorf("ERROR: Unknown command [%s]", verb)
	}
	return nil, u.Pebble.Files.Write(u.Machine.ConfigDir+"/opensearch.keystore", search.FutureKeystore(entries), u.Machine.User, 0o660)
}
