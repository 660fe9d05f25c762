package harness

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"opensearch-charm/internal/testbench/local/pod"
)

// installKubectl puts in bin a kubectl for the script's model. On juju-local it
// never falls back on the user's cluster, or on kubectl's default address.
func (h *harness) installKubectl(bin string) error {
	script := "#!/bin/sh\nset -eu\n"
	quote := func(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
	if h.isLocal() {
		script += "config=$(juju kubeconfig)\n" + `set -- --kubeconfig="${config:?}" "$@"` + "\n"
	}
	if kubectl, err := pod.FindTool("kubectl", "KUBECTL"); err != nil {
		// Only a script that needs it fails.
		script += fmt.Sprintf("echo %s >&2\nexit 1\n", quote(err.Error()))
	} else {
		script += fmt.Sprintf("exec %s --cache-dir=%s --namespace=\"$MODEL\" \"$@\"\n", quote(kubectl), quote(filepath.Join(bin, ".kube")))
	}
	h.kubectl = filepath.Join(bin, "kubectl")
	return os.WriteFile(h.kubectl, []byte(script), 0o755)
}
