package workloads

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
)

// installAzurite pins its dependencies by a date.
const installAzurite = `npm install --ignore-scripts --no-audit --no-fund --no-update-notifier --before 2026-12-01 azurite@3.37.0`

const runAzurite = `#!/bin/sh
exec '%s/bin/node' '%s/node_modules/.bin/azurite-blob' "$@"
`

// azuriteEntry is Microsoft's emulator of Azure Storage, with a Node.js of its own.
func azuriteEntry() *entry {
	node := condaEntry("nodejs", "nodejs=22.22.3")
	return &entry{
		name: "azurite", recipe: installAzurite + runAzurite, needs: []*entry{node},
		build: func(ctx context.Context, s *store, dir string) error {
			if err := os.MkdirAll(filepath.Join(dir, "bin"), 0o755); err != nil {
				return err
			}
			shell := program{title: "a shell", names: []string{"sh"}}
			path := "PATH=" + filepath.Join(s.dir(node), "bin") + ":" + os.Getenv("PATH")
			if err := shell.run(ctx, []string{path}, "-c", installAzurite+` --prefix "$0"`, dir); err != nil {
				return err
			}
			return os.WriteFile(filepath.Join(dir, "bin/azurite-blob"), fmt.Appendf(nil, runAzurite, s.dir(node), dir), 0o755)
		},
	}
}

// fakeGCSEntry is an emulator of Google Cloud Storage. It is built apart, so that
// Google's SDK stays out of go.mod.
func fakeGCSEntry() *entry {
	const module = "github.com/fsouza/fake-gcs-server@v1.56.1"
	return &entry{
		name: "fake-gcs-server", recipe: module, programs: []program{golang},
		build: func(ctx context.Context, _ *store, dir string) error {
			return golang.run(ctx, []string{"CGO_ENABLED=0", "GOBIN=" + filepath.Join(dir, "bin")}, "install", "-trimpath", "-ldflags=-s -w", module)
		},
	}
}
