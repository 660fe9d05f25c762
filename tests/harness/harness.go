// Package harness runs end-to-end tests that are written as testscript files of
// juju commands. The program behind "juju" is $JUJU, or else the checkout's
// bin/juju-local. Each script gets a new model, named in $MODEL, and $ROOT is the
// checkout. The condition [local] holds on juju-local.
//
// Besides those of testscript, a script has these commands:
//
//	juju ARG...
//		Run juju.
//	[!] action UNIT... NAME [ARG...]
//		Run an action, and check that it completed, or with "!" that it ran and
//		failed. The output is its results, as YAML or with --format=json as
//		juju prints them. The message of a failure goes to stderr.
//	eventually [-timeout D] [!] REGEXP COMMAND ARG...
//		Repeat a program, action or a command of [Params] until it succeeds and
//		its output matches, or with "!" does not.
//	settle [-timeout D]
//		Wait until every agent is idle and no unit is in maintenance or waiting.
//	await [-timeout D] APP|UNIT STATUS [MESSAGE-REGEXP]
//		Wait until the unit, or every unit, is idle in that workload status.
//		The status "gone" waits for its removal.
//	capture VAR [JSON-PATH]
//		Set a variable to the last output, or to a value in it.
//	[!] json JSON-PATH REGEXP
//		Check that the whole of a value in the last output matches.
//	address VAR UNIT
//		Set a variable to a unit's address. The unit may be APP/leader.
//	leader VAR APP
//		Set a variable to the name of an application's leader.
//	pack NAME
//		Pack tests/charms/NAME into NAME.charm.
//
// The program kubectl is bound to the model's namespace. On juju-local its first
// use starts the model's Kubernetes API.
//
// A JSON path is keys and indexes joined by dots, where "*" stands for the only
// entry: "*.results.password".
package harness

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

const (
	defaultTimeout = 5 * time.Minute
	cleanupTimeout = 10 * time.Minute
	// reportTime is kept of go test's timeout, at which a script's log would be lost.
	reportTime = 45 * time.Second
)

// Command is a script command of the caller's. The harness deals with "!", so
// it should return its failure, and then eventually can repeat it too.
type Command func(ts *testscript.TestScript, args []string, stdout io.Writer) error

// Params configures [Run].
type Params struct {
	// Dir holds the scripts, as .txtar or .txt files. It defaults to testdata.
	Dir      string
	Commands map[string]Command
	// Env holds KEY=value entries for every script.
	Env []string
	// Setup runs before each script, once its model exists.
	Setup func(*testscript.Env) error
	// Timeout is the default of the commands that wait, 5 minutes if zero.
	Timeout time.Duration
}

// Run runs each script as a subtest, one at a time. It destroys each model
// afterwards, even if the test is killed, and first prints its status and log if
// the script failed.
func Run(t *testing.T, p Params) {
	t.Helper()
	root, err := Root()
	if err != nil {
		t.Fatal(err)
	}
	juju, err := exec.LookPath(cmp.Or(os.Getenv("JUJU"), filepath.Join(root, "bin", "juju-local")))
	if err == nil {
		juju, err = filepath.Abs(juju)
	}
	if err != nil {
		t.Fatalf(`cannot find juju: %v; run "make build", or set JUJU`, err)
	}
	h := &harness{Params: p, root: root, juju: juju}
	if deadline, ok := t.Deadline(); ok {
		h.deadline = deadline.Add(-reportTime)
	}
	testscript.RunT(serial{t}, testscript.Params{
		Dir:   cmp.Or(p.Dir, "testdata"),
		Setup: h.setup,
		// A cluster takes long to start, so one run may as well show every failure.
		ContinueOnError: os.Getenv("E2E_KEEP_GOING") != "",
		Cmds:            h.commands(),
		Condition: func(name string) (bool, error) {
			if name != "local" {
				return false, fmt.Errorf("unknown condition %q", name)
			}
			return h.isLocal(), nil
		},
	})
}

// Root finds the checkout that holds the working folder.
func Root() (string, error) {
	dir, err := os.Getwd()
	for ; err == nil && dir != "/"; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir, nil
		}
	}
	return "", errors.Join(errors.New("cannot find the checkout: no folder above this one has a go.mod"), err)
}

// serial makes testscript run one script at a time.
type serial struct{ *testing.T }

func (serial) Parallel() {}

func (serial) Verbose() bool { return testing.Verbose() }

func (s serial) Run(name string, f func(testscript.T)) {
	s.T.Run(name, func(t *testing.T) { f(serial{t}) })
}

type harness struct {
	Params
	root, juju string
	// deadline ends every wait, unless it is zero.
	deadline time.Time
	// env is that of the running script, as it began, and kubectl is its own.
	env     []string
	kubectl string
}

func (h *harness) isLocal() bool { return filepath.Base(h.juju) == "juju-local" }

func (h *harness) setup(env *testscript.Env) error {
	bin := filepath.Join(env.WorkDir, ".bin")
	if err := errors.Join(os.Mkdir(bin, 0o755), os.Symlink(h.juju, filepath.Join(bin, "juju"))); err != nil {
		return err
	}
	if err := h.installKubectl(bin); err != nil {
		return err
	}
	// Juju's credentials and juju-local's images are found through these.
	for _, entry := range os.Environ() {
		if slices.ContainsFunc([]string{"HOME=", "KUBECONFIG=", "XDG_", "JUJU_"}, func(p string) bool { return strings.HasPrefix(entry, p) }) {
			env.Vars = append(env.Vars, entry)
		}
	}
	model := "test-" + strings.ToLower(rand.Text()[:6])
	env.Vars = slices.Concat(env.Vars, []string{
		"PATH=" + bin + ":" + env.Getenv("PATH"),
		"ROOT=" + h.root,
		"MODEL=" + model,
		"JUJU_MODEL=" + model,
		"JUJU_LOCAL_DIR=" + filepath.Join(env.WorkDir, ".model"),
		"AWS_EC2_METADATA_DISABLED=true",
	}, h.Env)
	h.env = env.Vars

	ctx, cancel := context.WithTimeout(context.Background(), cleanupTimeout)
	defer cancel()
	dismiss, err := h.guard(model)
	if err != nil {
		return err
	}
	env.Defer(dismiss)
	if _, err := h.output(ctx, env.WorkDir, "juju", "add-model", "--no-switch", model); err != nil {
		return err
	}
	env.Defer(func() { h.destroy(env.T().(serial), env.WorkDir, model) })
	if h.Setup == nil {
		return nil
	}
	defer func() { h.env = env.Vars }()
	return h.Setup(env)
}

func destroyArgs(model string) []string {
	return []string{"destroy-model", model, "--no-prompt", "--destroy-storage", "--force"}
}

// guard starts a process that destroys the model if this one ends without
// dismissing it. An interrupt or the timeout of "go test" runs no clean-up, and
// a model outlives whoever made it.
func (h *harness) guard(model string) (dismiss func(), err error) {
	cmd := exec.Command("sh", append([]string{"-c", `read -r dismissed || exec "$@"`, "sh", h.juju}, destroyArgs(model)...)...)
	// Its own session keeps it from a terminal's interrupt.
	cmd.Env, cmd.SysProcAttr = h.env, &syscall.SysProcAttr{Setsid: true}
	lifeline, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("cannot guard the model: %w", err)
	}
	return func() {
		fmt.Fprintln(lifeline)
		_ = cmd.Wait() // However it ended, it is no longer needed.
	}, nil
}

func (h *harness) destroy(t serial, dir, model string) {
	ctx, cancel := context.WithTimeout(context.Background(), cleanupTimeout)
	defer cancel()
	if t.Failed() {
		for _, args := range [][]string{{"status", "--relations"}, {"debug-log", "--replay", "--no-tail"}} {
			output, err := h.output(ctx, dir, "juju", args...)
			if err != nil {
				output = err.Error()
			}
			t.Logf("juju %s\n%s", strings.Join(args, " "), output)
		}
	}
	if _, err := h.output(ctx, dir, "juju", destroyArgs(model)...); err != nil {
		t.Error(err)
	}
}

// output runs a program outside the script's log, which polling would flood.
func (h *harness) output(ctx context.Context, dir, program string, args ...string) (string, error) {
	// Programs are looked up on this process's PATH, not on the script's.
	switch program {
	case "juju":
		program = h.juju
	case "kubectl":
		program = h.kubectl
	}
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = dir, h.env, &stdout, &stderr, time.Second
	if err := cmd.Run(); err != nil {
		return stdout.String(), fmt.Errorf("%s %s: %w: %s", filepath.Base(program), strings.Join(args, " "), err, strings.TrimSpace(stderr.String()))
	}
	return stdout.String(), nil
}
