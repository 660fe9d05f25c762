package local

import (
	"errors"
	"os"
	"path/filepath"

	"opensearch-charm/internal/model"
)

// volumes gives pods their storage.
type volumes interface {
	// bind returns the folder behind a claim, which is empty if the claim is new.
	bind(p model.Pod, v model.Volume) (string, error)
	// destroy deletes a claim and its data.
	destroy(v model.Volume) error
}

// folderVolumes keeps a folder for each claim under one folder.
type folderVolumes string

func (f folderVolumes) bind(_ model.Pod, v model.Volume) (string, error) {
	dir := filepath.Join(string(f), v.Claim)
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	return dir, makeSharedDir(dir)
}

func (f folderVolumes) destroy(v model.Volume) error {
	return RemoveAll(filepath.Join(string(f), v.Claim))
}

// makeSharedDir makes a folder that any user of a container can write to, as
// an emptyDir or a hostPath volume is.
func makeSharedDir(dir string) error {
	return errors.Join(os.MkdirAll(dir, 0o755), os.Chmod(dir, 0o777))
}
