// Package workloads builds and finds what the local model and the tests run:
// OpenSearch images, plugin archives and tools. All of it is pinned, and cached
// outside the checkout.
package workloads

import (
	"fmt"
	"os"
	"path/filepath"

	"opensearch-charm/internal/testbench/local/pod"
)

// The names of the images, for pod.FindImage and "--resource opensearch-image=".
const (
	Image2     = "2.19"
	Image2Bare = "2.19-bare"
	Image3     = "3.5"
	Image3Rock = "3.5-rock"
)

// The OpenSearch versions in the images.
const (
	Version2 = "2.19.1"
	Version3 = "3.5.0"
)

// KNNZip returns the path of the k-NN plugin's archive for Version2 or Version3.
func KNNZip(version string) (string, error) {
	cache, err := pod.CacheDir()
	if err != nil {
		return "", err
	}
	path := filepath.Join(cache, knnZipPath(version))
	if _, err := os.Stat(path); err != nil {
		return "", fmt.Errorf(`cannot find k-NN for OpenSearch %s: %w; run "make workloads"`, version, err)
	}
	return path, nil
}

func knnZipPath(version string) string {
	return "plugins/opensearch-knn-" + version + ".zip"
}
