//go:build integration

package e2e_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"opensearch-charm/internal/testbench/workloads/cloudserver"
)

func init() {
	commands["clouds"] = cloudsCommand
}

const cloudsAddress = "127.66.1.3"

// clouds holds the emulators of the running script. Scripts run one at a time.
var clouds struct {
	azure *cloudserver.Azure
	gcs   *cloudserver.GCS
}

// cloudsCommand drives emulators of Azure and GCS, each with the container or bucket "snaps":
//
//	clouds start
//		$AZURE and $GCS are their endpoints, $AZURE_KEY1 and $AZURE_KEY2 the keys
//		of the account "acme", and first.json and second.json keys for GCS.
//	clouds revoke first|second
//	clouds objects azure|gcs
func cloudsCommand(ts *testscript.TestScript, args []string, stdout io.Writer) error {
	ctx := context.Background()
	var names []string
	var err error
	switch line := strings.Join(args, " "); {
	case line == "start":
		return startClouds(ctx, ts)
	case clouds.gcs == nil:
		return errors.New(`no emulators: run "clouds start" first`)
	case len(args) == 2 && args[0] == "revoke":
		clouds.gcs.Revoke(args[1])
	case line == "objects azure":
		names, err = clouds.azure.Objects(ctx)
	case line == "objects gcs":
		names, err = clouds.gcs.Objects(ctx)
	default:
		return errors.New("usage: clouds start | revoke KEY | objects azure|gcs")
	}
	fmt.Fprintln(stdout, strings.Join(names, "\n"))
	return err
}

func startClouds(ctx context.Context, ts *testscript.TestScript) error {
	azure, err := cloudserver.StartAzure(ctx, cloudsAddress, ts.MkAbs("."))
	if err != nil {
		return err
	}
	ts.Defer(azure.Stop)
	gcs, err := cloudserver.StartGCS(ctx, cloudsAddress, ts.MkAbs("."))
	if err != nil {
		return err
	}
	clouds.azure, clouds.gcs = azure, gcs
	ts.Defer(func() {
		gcs.Stop()
		clouds.azure, clouds.gcs = nil, nil
	})
	ts.Setenv("AZURE", azure.Endpoint)
	ts.Setenv("AZURE_KEY1", azure.Keys[0])
	ts.Setenv("AZURE_KEY2", azure.Keys[1])
	ts.Setenv("GCS", gcs.Endpoint)
	for _, name := range []string{"first", "second"} {
		key, err := gcs.NewKey(name, true)
		if err == nil {
			err = os.WriteFile(ts.MkAbs(name+".json"), []byte(key), 0o600)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
