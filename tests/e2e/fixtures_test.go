//go:build integration

package e2e_test

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing/fstest"

	"github.com/rogpeppe/go-internal/testscript"

	"opensearch-charm/internal/testbench/local/pod"
	"opensearch-charm/internal/testbench/workloads"
)

func init() {
	commands["knn-resource"] = packKNNResource
	commands["image-without"] = copyImageWithout
}

// knn-resource VERSION FILE writes a plugins resource that installs k-NN.
func packKNNResource(ts *testscript.TestScript, args []string, _ io.Writer) error {
	if len(args) != 2 {
		ts.Fatalf("usage: knn-resource VERSION FILE")
	}
	file, err := workloads.KNNZip(args[0])
	if err != nil {
		return err
	}
	plugin, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	manifest := fmt.Sprintf(`format: 1
name: vectors
needs: opensearch-knn
archives: [{file: knn.zip, sha256: %x}]
options:
  threads: {type: integer, constraints: {range: 1..32}}
settings:
  knn.algo_param.index_thread_qty: {live: true, value: "{{ .threads }}"}
`, sha256.Sum256(plugin))
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	err = writer.AddFS(fstest.MapFS{"vectors.yaml": {Data: []byte(manifest)}, "knn.zip": {Data: plugin}})
	return errors.Join(err, writer.Close(), os.WriteFile(ts.MkAbs(args[1]), archive.Bytes(), 0o600))
}

// image-without IMAGE PLUGIN FOLDER copies one of juju-local's images, less a plugin.
func copyImageWithout(ts *testscript.TestScript, args []string, _ io.Writer) error {
	if len(args) != 3 {
		ts.Fatalf("usage: image-without IMAGE PLUGIN FOLDER")
	}
	image, err := pod.FindImage(args[0])
	if err != nil {
		return err
	}
	if err := ts.Exec("cp", "--archive", "--reflink=auto", image+"/.", ts.MkAbs(args[2])); err != nil {
		return err
	}
	return os.RemoveAll(filepath.Join(ts.MkAbs(args[2]), "usr/share/opensearch/plugins", args[1]))
}
