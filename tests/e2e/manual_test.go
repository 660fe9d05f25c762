//go:build integration

package e2e_test

import (
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
	"github.com/rogpeppe/go-internal/testscript"

	"opensearch-charm/internal/testbench/workloads"
)

func init() {
	commands["follow"] = followSection
	commands["s3-resource"] = followS3Recipe
}

var shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")

// commandsUnder returns the shell commands of one section of a how-to.
func commandsUnder(ts *testscript.TestScript, page, heading string) string {
	_, section, _ := strings.Cut(ts.ReadFile(filepath.Join(ts.Getenv("ROOT"), "docs/how-to", page)), "# "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	var script strings.Builder
	for _, block := range shellBlock.FindAllStringSubmatch(section, -1) {
		script.WriteString(block[1])
	}
	if script.Len() == 0 {
		ts.Fatalf("%s has no commands under %q", page, heading)
	}
	return strings.TrimSpace(script.String())
}

// follow PAGE HEADING [ARG...] runs the commands of one section of a how-to, gives the last
// of them the arguments too, and prints their output.
func followSection(ts *testscript.TestScript, args []string, stdout io.Writer) error {
	if len(args) < 2 {
		ts.Fatalf("usage: follow PAGE HEADING [ARG...]")
	}
	action, _, _ := strings.Cut(commandsUnder(ts, "run-an-action.md", "Run an action"), "\n\n")
	script := strings.TrimSpace(commandsUnder(ts, args[0], args[1]) + " " + shellquote.Join(args[2:]...))
	var stderr strings.Builder
	user := sessionOf(ts)
	cmd := exec.Command("sh", "-ec", action+"\n"+script)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = user.dir, append(slices.Clone(user.env), "IMAGE="+ts.Getenv("IMAGE")), stdout, &stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%w: %s", err, stderr.String())
	}
	return nil
}

// s3-resource writes plugins.zip by the manual's own commands, but for the download.
func followS3Recipe(ts *testscript.TestScript, _ []string, _ io.Writer) error {
	zip, err := workloads.S3Zip()
	if err != nil {
		return err
	}
	recipe, _, _ := strings.Cut(commandsUnder(ts, "backups.md", "Add repository-s3 to the project's image"), "juju attach-resource")
	return ts.Exec("sh", "-ec", `zip=$1; curl() { cp "$zip" "${2##*/}"; }`+"\n"+recipe, "sh", zip)
}
