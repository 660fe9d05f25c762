//go:build integration

// Package e2e_test runs the packed charm on real OpenSearch nodes.
//
// A script has the commands of package harness. $CHARM is the packed charm, and
// $IMAGE2, $IMAGE3, $IMAGE_ROCK, $IMAGE_STOCK and $IMAGE_BARE are values for the
// resource opensearch-image. These commands stand for what a user would do with curl:
//
//	api [-as USER:PASSWORD] UNIT METHOD PATH [BODY]
//		Call a unit's node, as admin unless told otherwise ("-as :" is nobody).
//		It verifies the node against the CA chain of get-password, prints the
//		answer, and fails unless that is 2xx. UNIT may be APP/leader.
//	jvms UNIT
//		Print each node's name and the time when its JVM started.
//	certificate UNIT PORT
//		Print the serial number, subject, issuer, kind of key and hosts of what a port serves.
//	writes start APP INDEX
//		Index documents through all units, until the script ends.
//	writes check
//		Fail unless writes are being acknowledged, and every
//		write ever acknowledged is there. Print the fewest nodes seen since the
//		last check.
package e2e_test

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/testbench/workloads"
	"opensearch-charm/tests/harness"
)

// Other files of this package add their commands here from init.
var commands = map[string]harness.Command{}

func TestScripts(t *testing.T) {
	runScripts(t, "testdata")
}

func runScripts(t *testing.T, dir string) {
	t.Helper()
	root, err := harness.Root()
	require.NoError(t, err)
	charm := filepath.Join(root, "dist", "opensearch-go-k8s_"+runtime.GOARCH+".charm")
	require.FileExists(t, charm, `run "make pack"`)
	env := []string{"CHARM=" + charm}
	for name, image := range map[string]string{
		"IMAGE2": workloads.Image2, "IMAGE3": workloads.Image3, "IMAGE_ROCK": workloads.Image3Rock, "IMAGE_BARE": workloads.Image2Bare,
		"IMAGE_STOCK": workloads.Image3Stock,
	} {
		env = append(env, name+"="+cmp.Or(os.Getenv(name), image))
	}
	harness.Run(t, harness.Params{Dir: dir, Commands: commands, Env: env, Timeout: patience(t), Setup: func(env *testscript.Env) error {
		env.Values[sessionKey{}] = newSession(env)
		return nil
	}})
}

// patience is how long a command waits. $E2E_TIMEOUT shortens it for debugging,
// or lengthens it for a slow cluster.
func patience(t *testing.T) time.Duration {
	timeout, err := time.ParseDuration(cmp.Or(os.Getenv("E2E_TIMEOUT"), "5m"))
	require.NoError(t, err)
	return timeout
}
