package juju_test

import (
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"

	"opensearch-charm/juju"
)

func FuzzReadMetadata(f *testing.F) {
	f.Add([]byte("name: a\npeers: {p: short}\nrequires: {r: {interface: long, optional: true}}\ncontainers: {c: {resource: i}}"))
	f.Add([]byte("provides: &a {p: *a}"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if meta, err := juju.ReadMetadata(fstest.MapFS{"metadata.yaml": {Data: data}}); err != nil {
			assert.Zero(t, meta)
			assert.ErrorContains(t, err, "metadata.yaml")
		}
	})
}
