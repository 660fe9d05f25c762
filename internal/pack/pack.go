// Package pack builds the archive of a charm written in Go, without Charmcraft.
package pack

import (
	"bytes"
	"context"
	"crypto/sha256"
	"debug/elf"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"opensearch-charm/internal/testbench/model"
)

// The base, which picks the image of the charm's container.
const (
	baseName    = "ubuntu"
	baseChannel = "24.04"
)

var (
	architectures = []string{"amd64", "arm64"}
	buildFlags    = []string{"-trimpath", "-buildvcs=false", "-ldflags=-s -w"}
	// sources are copied from the charm's folder, if it has them.
	sources = []string{"metadata.yaml", "config.yaml", "actions.yaml", "workload_version", "LICENSE", "plugins.d"}
)

// Options says what to pack.
type Options struct {
	// Dir is the charm's folder, which holds metadata.yaml and is in a Go module.
	Dir string
	// Main is the package that becomes dispatch, relative to Dir: "." or "./cmd/dispatch".
	Main string
	// Arch is amd64 or arm64.
	Arch string
	// OutDir receives the archive, and is created if need be.
	OutDir string
}

// Charm writes <OutDir>/<name>_<Arch>.charm and returns its path. It refuses what
// Juju would refuse to read. The same sources and Go version give the same bytes,
// and an archive that is up to date is not touched.
func Charm(ctx context.Context, opts Options) (string, error) {
	path, err := pack(ctx, opts)
	if err != nil {
		return "", fmt.Errorf("cannot pack the charm in %q: %w", opts.Dir, err)
	}
	return path, nil
}

func pack(ctx context.Context, opts Options) (string, error) {
	if !slices.Contains(architectures, opts.Arch) {
		return "", fmt.Errorf("unknown architecture %q: choose from %s", opts.Arch, strings.Join(architectures, ", "))
	}
	charm, err := model.ReadCharm(os.DirFS(opts.Dir))
	if err != nil {
		return "", err
	}
	members, err := readSources(os.DirFS(opts.Dir))
	if err != nil {
		return "", err
	}
	path := filepath.Join(opts.OutDir, charm.Name+"_"+opts.Arch+".charm")
	if members["dispatch"], err = compile(ctx, opts, path); err != nil {
		return "", err
	}
	members["manifest.yaml"] = fmt.Appendf(nil, "bases:\n  - name: %s\n    channel: %q\n    architectures: [%s]\n", baseName, baseChannel, opts.Arch)
	members["version"] = version(members)
	return path, members.save(path)
}

func readSources(dir fs.FS) (archive, error) {
	members := archive{}
	wanted := sources
	// A folder of this name with no "common" in it is Go source, not the base charm's templates.
	if _, err := fs.Stat(dir, "templates/common"); err == nil {
		wanted = append(slices.Clone(sources), "templates")
	}
	for _, source := range wanted {
		if _, err := fs.Stat(dir, source); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		err := fs.WalkDir(dir, source, func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				members[name], err = fs.ReadFile(dir, name)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return members, nil
}

// compile builds dispatch. It starts from the one in the previous archive, if any,
// since Go does not link again when its output is up to date.
func compile(ctx context.Context, opts Options, previous string) ([]byte, error) {
	dir, err := os.MkdirTemp("", "pack-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	binary := filepath.Join(dir, "dispatch")
	if old, err := readMember(previous, "dispatch"); err == nil {
		if err := os.WriteFile(binary, old, 0o755); err != nil {
			return nil, err
		}
	}
	cmd := exec.CommandContext(ctx, "go", slices.Concat([]string{"build", "-o", binary}, buildFlags, []string{opts.Main})...)
	cmd.Dir = opts.Dir
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH="+opts.Arch, "GOAMD64=v1", "GOARM64=v8.0")
	if output, err := cmd.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("cannot build %s: %w\n%s", opts.Main, err, output)
	}
	data, err := os.ReadFile(binary)
	if err == nil && !bytes.HasPrefix(data, []byte(elf.ELFMAG)) {
		return nil, fmt.Errorf("%s is not a main package", opts.Main)
	}
	return data, err
}

// version identifies a build by its program, as charmcraft.yaml does.
func version(members archive) []byte {
	sum := sha256.Sum256(members["dispatch"])
	return fmt.Appendf(nil, "%x\n", sum[:6])
}
