//go:build integration

package e2e_test

import (
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

func init() {
	commands["follow"] = followSection
}

var shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")

// follow PAGE HEADING runs the shell commands of one section of a how-to, and prints their output.
func followSection(ts *testscript.TestScript, args []string, stdout io.Writer) error {
	if len(args) != 2 {
		ts.Fatalf("usage: follow PAGE HEADING")
	}
	_, section, _ := strings.Cut(ts.ReadFile(filepath.Join(ts.Getenv("ROOT"), "docs/how-to", args[0])), "\n## "+args[1]+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	var script, stderr strings.Builder
	for _, block := range shellBlock.FindAllStringSubmatch(section, -1) {
		script.WriteString(block[1])
	}
	if script.Len() == 0 {
		ts.Fatalf("%s has no commands under %q", args[0], args[1])
	}
	user := sessionOf(ts)
	cmd := exec.Command("sh", "-ec", script.String())
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = user.dir, user.env, stdout, &stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%w: %s", err, stderr.String())
	}
	return nil
}
