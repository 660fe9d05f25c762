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
	// Image3Stock is Image3 as the project releases it, without repository-s3.
	Image3Stock = "3.5-stock"
)

// The OpenSearch versions in the images.
const (
	Version2 = "2.19.1"
	Version3 = "3.5.0"
)

// KNNZip returns the path of the k-NN plugin's archive for Version2 or Version3.
func KNNZip(version string) (string, error) {
	return cached(knnZipPath(version))
}

// S3Zip returns the path of the archive of repository-s3 for Version3.
func S3Zip() (string, error) {
	return cached(s3ZipPath)
}

func cached(name string) (string, error) {
	cache, err := pod.CacheDir()
	if err != nil {
		return "", err
	}
	path := filepath.Join(cache, name)
	if _, err := os.Stat(path); err != nil {
		return "", fmt.Errorf(`cannot find %s: %w; run "make workloads"`, filepath.Base(name), err)
	}
	return path, nil
}

const s3ZipPath = "plugins/repository-s3-" + Version3 + ".zip"

func knnZipPath(version string) string {
	return "plugins/opensearch-knn-" + version + ".zip"
}
