//go:build integration

package e2e_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/kballard/go-shellquote"
	"github.com/rogpeppe/go-internal/testscript"
)

func init() {
	commands["checklist"] = followChecklist
}

// checklist HEADING [ARG...] runs the commands under a heading of the production checklist,
// and gives the last of them the arguments too.
func followChecklist(ts *testscript.TestScript, args []string, stdout io.Writer) error {
	// The manual's own function needs jq.
	const action = `action() { task=$(juju run --format=json "$@"); printf '%s\n' "$task"; case $task in *'"status":"completed"'*) ;; *) return 1;; esac; }`
	page := ts.ReadFile(filepath.Join(ts.Getenv("ROOT"), "docs/how-to/production.md"))
	_, section, _ := strings.Cut(page, "\n## "+args[0]+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	block := regexp.MustCompile("(?s)```sh\n(.*?)```").FindStringSubmatch(section)
	if block == nil {
		return fmt.Errorf("the checklist has no commands under %q", args[0])
	}
	output := ts.MkAbs("checklist.out")
	err := ts.Exec("sh", "-ec", `exec >"$0"; `+action+"\n"+strings.TrimSpace(block[1])+" "+shellquote.Join(args[1:]...), output)
	printed, _ := os.ReadFile(output) // The shell has said why there is none.
	_, _ = stdout.Write(printed)
	return err
}
