package workload

import (
	"errors"
	"io/fs"

	"opensearch-charm/containers"
	"opensearch-charm/internal/stored"
	"opensearch-charm/juju"
)

// readRecord reads one of the charm's files. A missing one gives the zero value.
func readRecord[T stored.Format](container *containers.Container, file string) (T, error) {
	data, err := container.Read(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return *new(T), err
	}
	record, err := stored.Decode[T](data)
	if err != nil {
		return record, juju.Blocked("cannot read %s: %v", file, err)
	}
	return record, nil
}

func writeRecord[T stored.Format](container *containers.Container, file string, record T) error {
	return container.Write(containers.File{Path: file, Mode: 0o600, Content: stored.Encode(record)})
}
