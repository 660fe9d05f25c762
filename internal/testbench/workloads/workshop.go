package workloads

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"opensearch-charm/internal/testbench/local/pod"
)

// outDir is where a workshop's container can leave files for the host.
const outDir = "/out"

// A workshop is a container of an image, running as the image's user.
type workshop struct {
	image     image
	container *pod.Running
	dir       string
}

func (img image) openWorkshop(root string, tools pod.Tools) (*workshop, error) {
	dir, err := os.MkdirTemp("", "workloads-")
	if err != nil {
		return nil, err
	}
	out := &tree{root: dir, owner: img.layout.uid}
	out.mkdir(outDir)
	container, err := pod.Container{
		Tools: tools, Image: root, Scratch: dir, Hostname: "workshop", UID: img.layout.uid, GID: img.layout.uid,
		Mounts: []pod.Mount{{Source: out.path(outDir), Target: outDir}},
		Env:    img.environ(),
	}.Start([]string{"sleep", "infinity"})
	if err != nil {
		return nil, errors.Join(out.err, err, os.RemoveAll(dir))
	}
	return &workshop{image: img, container: container, dir: dir}, nil
}

// environ is what OpenSearch's scripts need to run in the image.
func (img image) environ() []string {
	return []string{"OPENSEARCH_JAVA_HOME=" + img.javaHome(), "OPENSEARCH_PATH_CONF=" + img.layout.config, "AWS_EC2_METADATA_DISABLED=true"}
}

func (w *workshop) close() error {
	w.container.Kill()
	return os.RemoveAll(w.dir)
}

func (w *workshop) run(ctx context.Context, argv ...string) error {
	if output, err := w.container.Command(argv, nil, home).CombinedOutput(ctx); err != nil {
		return fmt.Errorf("%s: %w\n%s", strings.Join(argv, " "), err, lastLines(string(output)))
	}
	return nil
}

// produce makes files for an unfinished image with the image's own programs. For
// each name, work leaves a file of the same base name in outDir.
func (img image) produce(t *tree, tools pod.Tools, work func(*workshop) error, names ...string) {
	if t.err != nil {
		return
	}
	w, err := img.openWorkshop(t.root, tools)
	if t.failed(err) {
		return
	}
	t.failed(work(w))
	w.container.Kill() // An image must not change under a running container.
	for _, name := range names {
		t.add(name, filepath.Join(w.dir, outDir, filepath.Base(name)))
	}
	t.failed(w.close())
}
