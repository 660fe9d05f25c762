// Command planted checks that the simulation catches faults that are planted in
// the charm. Run it in the checkout, with the names of faults or none for all.
//
// It builds the charm's tests once, over copies of the sources that hold every
// fault behind a switch, and then plays the simulation with one switch on at a time.
package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const charmDir = "charm/opensearch"

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func run(names []string) error {
	for _, name := range names {
		if !slices.ContainsFunc(faults, func(f fault) bool { return f.name == name }) {
			return fmt.Errorf("no fault is called %q: see internal/testbench/tools/planted/faults.go", name)
		}
	}
	chosen := slices.DeleteFunc(slices.Clone(faults), func(f fault) bool { return len(names) > 0 && !slices.Contains(names, f.name) })
	dir, err := os.MkdirTemp("", "planted")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	binary, err := build(dir, chosen)
	if err != nil {
		return err
	}
	var missed error
	for _, f := range chosen {
		finding, err := catch(binary, f)
		if err != nil {
			finding, missed = "NOT CAUGHT", errors.Join(missed, fmt.Errorf("%s: %w", f.name, err))
		}
		fmt.Printf("%2d  %-24s %.150s\n", f.invariant, f.name, finding)
	}
	return missed
}

// plant returns the sources with the faults in them, by path.
func plant(faults []fault, read func(string) ([]byte, error)) (map[string]string, error) {
	sources := map[string]string{}
	var stale error
	for _, f := range faults {
		if sources[f.file] == "" {
			text, err := read(f.file)
			if err != nil {
				return nil, fmt.Errorf("cannot plant %s: %w", f.name, err)
			}
			sources[f.file] = string(text)
		}
		if found := strings.Count(sources[f.file], f.sound); found != 1 {
			stale = errors.Join(stale, fmt.Errorf("cannot plant %s: %s has %q %d times, not once: update the fault", f.name, f.file, f.sound, found))
		}
		sources[f.file] = strings.Replace(sources[f.file], f.sound, strings.ReplaceAll(f.faulty, "PLANTED", fmt.Sprintf("(planted == %q)", f.name)), 1)
		folder := filepath.Dir(f.file)
		sources[folder+"/planted.go"] = "package " + filepath.Base(folder) + "\n\nimport \"os\"\n\nvar planted = os.Getenv(\"PLANTED\")\n"
	}
	return sources, stale
}

func build(dir string, faults []fault) (binary string, err error) {
	sources, err := plant(faults, os.ReadFile)
	if err != nil {
		return "", err
	}
	overlay := map[string]string{}
	for file, text := range sources {
		overlay[file] = filepath.Join(dir, strings.ReplaceAll(file, "/", "-"))
		if err := os.WriteFile(overlay[file], []byte(text), 0o600); err != nil {
			return "", err
		}
	}
	encoded, err := json.Marshal(map[string]map[string]string{"Replace": overlay})
	if err := errors.Join(err, os.WriteFile(dir+"/overlay.json", encoded, 0o600)); err != nil {
		return "", err
	}
	binary = dir + "/charm.test"
	if output, err := exec.Command("go", "test", "-c", "-vet=off", "-overlay", dir+"/overlay.json", "-o", binary, "./"+charmDir).CombinedOutput(); err != nil {
		return "", fmt.Errorf("cannot build the charm with its faults: %w\n%s", err, output)
	}
	return binary, nil
}

// catch returns what the simulation says of a fault. That counts only if the same
// story passes without the fault.
func catch(binary string, f fault) (string, error) {
	play := func(env ...string) ([]byte, error) {
		cmd := exec.Command(binary, "-test.failfast", "-test.timeout=0", "-test.run=^"+cmp.Or(f.test, "TestSimulation")+"$")
		cmd.Dir, cmd.Env = charmDir, append(os.Environ(), env...)
		return cmd.CombinedOutput()
	}
	output, err := play("PLANTED=" + f.name)
	if err == nil {
		return "", errors.New("the simulation passes: give it a story or a check that shows the fault")
	}
	finding := regexp.MustCompile(`(?s)(?:(SIM_FIRST=\d+) SIM_SEEDS=1 fails|killed at effect \d+).*?=> ([^\n]*)`).FindSubmatch(output)
	if finding == nil && f.test != "" && bytes.Contains(output, []byte("--- FAIL: "+f.test)) {
		finding = [][]byte{nil, nil, []byte(f.test + " fails")}
	}
	if finding == nil {
		return "", fmt.Errorf("the test ends with no finding: %w\n%s", err, output)
	}
	control := []string{"PLANTED="}
	if finding[1] != nil {
		control = append(control, string(finding[1]), "SIM_SEEDS=1")
	}
	if output, err := play(control...); err != nil {
		return "", fmt.Errorf("the story fails without the fault too: %w\n%s", err, output)
	}
	return string(bytes.TrimSpace(bytes.Join(finding[1:], []byte(" ")))), nil
}
