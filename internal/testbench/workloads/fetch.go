package workloads

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// A program is something that this machine must provide.
type program struct {
	title string
	names []string
	howTo string
}

var (
	conda = program{
		title: "a conda client", names: []string{"micromamba", "mamba", "conda"},
		howTo: "install micromamba (https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html), mamba or conda",
	}
	maven = program{
		title: "Maven", names: []string{"mvn"},
		howTo: `install it, for example with "apt install maven" or from https://maven.apache.org/install.html`,
	}
	golang = program{title: "Go", names: []string{"go"}, howTo: "install it from https://go.dev/doc/install"}
)

func (p program) find() (string, error) {
	for _, name := range p.names {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("cannot find %s on PATH: %s", p.title, p.howTo)
}

// run shows the program's output only if it fails.
func (p program) run(ctx context.Context, env []string, args ...string) error {
	path, err := p.find()
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Env = append(os.Environ(), env...)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, lastLines(string(output)))
	}
	return nil
}

func lastLines(output string) string {
	lines := strings.Split(strings.TrimSpace(output), "\n")
	return strings.Join(lines[max(0, len(lines)-30):], "\n")
}

// condaEntry is an environment with the given packages from conda-forge.
func condaEntry(name string, args ...string) *entry {
	return &entry{
		name: name, recipe: strings.Join(args, " "), programs: []program{conda},
		build: func(ctx context.Context, _ *store, dir string) error {
			return conda.run(ctx, nil, slices.Concat([]string{"create", "--yes", "--prefix", dir, "--override-channels", "--channel", "conda-forge"}, args)...)
		},
	}
}

// mavenGoal runs a goal of the dependency plugin.
func mavenGoal(ctx context.Context, goal string, args ...string) error {
	return maven.run(ctx, nil, append([]string{"--batch-mode", "--quiet", "org.apache.maven.plugins:maven-dependency-plugin:2.8:" + goal}, args...)...)
}

// pebbleEntry is a static Pebble, at the version in go.mod.
func pebbleEntry() *entry {
	const module = "github.com/canonical/pebble"
	// If this fails, so does the build, which says why.
	version, _ := exec.Command("go", "list", "-m", module).Output()
	return &entry{
		name: "pebble", recipe: string(version), programs: []program{golang},
		build: func(ctx context.Context, _ *store, dir string) error {
			return golang.run(ctx, []string{"CGO_ENABLED=0"}, "build", "-trimpath", "-ldflags=-s -w", "-o", filepath.Join(dir, "bin/pebble"), module+"/cmd/pebble")
		},
	}
}
