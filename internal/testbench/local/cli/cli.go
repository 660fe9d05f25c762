// Package cli is the command line of juju-local.
//
// A command line is parsed twice. The client parses it to give help and usage
// errors, and to see whether a model must be started. It then hands it to the
// model's daemon, which parses it again and runs it.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"opensearch-charm/internal/testbench/local"
	"opensearch-charm/internal/testbench/local/daemon"
	"opensearch-charm/internal/testbench/local/pod"
	"opensearch-charm/internal/testbench/model"
)

const (
	defaultModel = "local"

	addModelVerb     = "add-model"
	destroyModelVerb = "destroy-model"
)

// exitError ends a command with a code, and no further message.
type exitError int

func (e exitError) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

// session is one run of a command. In the client it has no machine.
type session struct {
	daemon.Streams
	request daemon.Request
	machine *local.Machine
	model   *model.Model
	// destroy ends the daemon.
	destroy func()
	// modelFlag is the value of --model.
	modelFlag string
}

// Main runs a command line, and returns the exit code.
func Main(args []string) int {
	if len(args) == 3 && args[0] == serveVerb {
		return serve(args[1], args[2])
	}
	// Without a working folder, only commands that name a relative path fail.
	dir, _ := os.Getwd()
	s := &session{
		Streams: daemon.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr},
		request: daemon.Request{Args: args, Dir: dir, Images: os.Getenv("JUJU_LOCAL_IMAGES")},
	}
	return s.execute(context.Background())
}

func (s *session) execute(ctx context.Context) int {
	root := s.root()
	root.SetArgs(append([]string{}, s.request.Args...))
	root.SetOut(s.Out)
	root.SetErr(s.Err)
	parsed := false
	root.PersistentPreRun = func(*cobra.Command, []string) { parsed = true }
	cmd, err := root.ExecuteContextC(ctx)
	if code, ok := errors.AsType[exitError](err); ok {
		return int(code)
	}
	switch {
	case err == nil:
		return 0
	case !parsed:
		fmt.Fprintf(s.Err, "ERROR %s\nSee \"%s --help\".\n", strings.TrimSpace(err.Error()), cmd.CommandPath())
		return 2
	}
	fmt.Fprintln(s.Err, "ERROR", err)
	return 1
}

func (s *session) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "juju-local",
		Short: "Run Kubernetes sidecar charms on this machine, with Juju's command line",
		Long: "Run Kubernetes sidecar charms on this machine, with Juju's command line.\n" +
			"The model lives in $JUJU_LOCAL_DIR, from the first deploy until destroy-model.",
		Version:           model.Version,
		SilenceErrors:     true,
		SilenceUsage:      true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
	}
	root.PersistentFlags().StringVarP(&s.modelFlag, "model", "m", "", "the model's name, to check it")
	root.AddGroup(&cobra.Group{ID: "juju", Title: "Commands of Juju:"}, &cobra.Group{ID: "own", Title: "Commands of juju-local alone:"})
	for group, commands := range map[string][]*cobra.Command{
		"juju": {
			s.addModel(), s.modelConfig(), s.destroyModel(),
			s.deploy(), s.refresh(), s.attachResource(), s.trust(), s.scaleApplication(), s.addUnit(), s.removeApplication(),
			s.storage(), s.importFilesystem(), s.removeStorage(),
			s.config(), s.integrate(), s.removeRelation(), s.resolved(),
			s.addSecret(), s.updateSecret(), s.removeSecret(), s.grantSecret(), s.revokeSecret(), s.secrets(), s.showSecret(),
			s.run(), s.exec(), s.ssh(), s.status(), s.showUnit(), s.showStatusLog(), s.debugLog(),
		},
		"own": {s.wait(), s.deletePod(), s.killWorkload(), s.elect(), s.restartController(), s.containerLog(), s.kubeconfig()},
	} {
		for _, cmd := range commands {
			cmd.GroupID = group
			root.AddCommand(cmd)
		}
	}
	return root
}

// command makes a command that takes from least to most arguments, and whose
// action runs in the daemon.
func (s *session) command(use, short string, least, most int, action func(ctx context.Context, args []string) error) *cobra.Command {
	return &cobra.Command{
		Use:   use,
		Short: short,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) < least || len(args) > most {
				return fmt.Errorf("wrong number of arguments: the usage is %q", use)
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if s.machine == nil {
				return s.forward(cmd.Context(), cmd.Name(), args)
			}
			if err := s.checkModelName(s.modelFlag); err != nil {
				return err
			}
			return action(cmd.Context(), args)
		},
	}
}

const many = 1 << 30

func (s *session) checkModelName(name string) error {
	if name != "" && name != s.model.Name() {
		return fmt.Errorf("model %q not found: the one in JUJU_LOCAL_DIR is %q", name, s.model.Name())
	}
	return nil
}

// forward is all that a command does in the client.
func (s *session) forward(ctx context.Context, verb string, args []string) error {
	dir, err := modelDir()
	if err != nil {
		return err
	}
	switch running := daemon.Running(ctx, dir); {
	case verb == addModelVerb && running:
		return fmt.Errorf("%s already has a model: destroy it, or set JUJU_LOCAL_DIR to another folder", dir)
	case verb == addModelVerb:
		err = daemon.Spawn(serveVerb, dir, args[0])
	case !running && (verb == "deploy" || verb == "add-secret" || verb == "model-config"):
		err = daemon.Spawn(serveVerb, dir, cmp.Or(s.modelFlag, defaultModel))
	}
	if err != nil {
		return err
	}
	code, err := daemon.Run(ctx, dir, s.request, s.Streams)
	if errors.Is(err, daemon.ErrNotRunning) {
		if verb != destroyModelVerb {
			return fmt.Errorf("no model is running in %s: deploy a charm first, or set JUJU_LOCAL_DIR", dir)
		}
		fmt.Fprintf(s.Err, "No model is running in %s.\n", dir)
		err = nil
	}
	switch {
	case err != nil:
		return err
	case code != 0:
		return exitError(code)
	case verb == destroyModelVerb:
		return daemon.AwaitEnd(dir, func() error { return local.RemoveAll(daemon.StateDir(dir)) })
	}
	return nil
}

func modelDir() (string, error) {
	if dir := os.Getenv("JUJU_LOCAL_DIR"); dir != "" {
		return filepath.Abs(dir)
	}
	cache, err := pod.CacheDir()
	return filepath.Join(cache, "model"), err
}
