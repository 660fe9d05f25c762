// Package released gets the last release out of the repository's history, for the
// tests which check that it keeps working.
package released

import (
	"archive/zip"
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
)

// Commit is the last release.
const Commit = "0e30950a5bbc1466f1249eb3e04a463befee62b4"

// Extract writes the release's files to dir, from the repository at root.
func Extract(ctx context.Context, root, dir string) error {
	var stderr bytes.Buffer
	git := exec.CommandContext(ctx, "git", "archive", "--format=zip", "-0", Commit)
	git.Dir, git.Stderr = root, &stderr
	archive, err := git.Output()
	if err != nil {
		return fmt.Errorf("cannot read commit %.7s: %w: %s; this needs git, and a clone with its history (git fetch --unshallow)",
			Commit, err, bytes.TrimSpace(stderr.Bytes()))
	}
	files, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	if err != nil {
		return err
	}
	return os.CopyFS(dir, files)
}

// Pack extracts the release to dir, packs it there with its own tool, and returns
// the archive's path.
func Pack(ctx context.Context, root, dir string) (string, error) {
	if err := Extract(ctx, root, dir); err != nil {
		return "", err
	}
	// With -trimpath, Go's cache serves whatever the folder is called.
	pack := exec.CommandContext(ctx, "go", "run", "-trimpath", "./internal/tools/pack", runtime.GOARCH)
	pack.Dir, pack.Env = dir, append(os.Environ(), "CGO_ENABLED=0")
	if output, err := pack.CombinedOutput(); err != nil {
		return "", fmt.Errorf("cannot pack commit %.7s: %w\n%s", Commit, err, output)
	}
	return filepath.Join(dir, "dist", "opensearch-go-k8s_"+runtime.GOARCH+".charm"), nil
}
