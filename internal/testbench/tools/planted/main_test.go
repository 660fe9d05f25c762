package main

import (
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPlant(t *testing.T) {
	read := fstest.MapFS{"a/b/c.go": {Data: []byte("if x { if y { twice(); twice() } }")}}.ReadFile
	sources, err := plant([]fault{
		{name: "one", file: "a/b/c.go", sound: "if x", faulty: "if x && !PLANTED"},
		{name: "two", file: "a/b/c.go", sound: "if y", faulty: "if y || PLANTED"},
	}, read)
	require.NoError(t, err)
	assert.Equal(t, `if x && !(planted == "one") { if y || (planted == "two") { twice(); twice() } }`, sources["a/b/c.go"])
	assert.Contains(t, sources["a/b/planted.go"], "package b\n")

	for _, sound := range []string{"twice()", "gone()"} {
		_, err := plant([]fault{{name: "stale", file: "a/b/c.go", sound: sound}}, read)
		assert.ErrorContains(t, err, "cannot plant stale")
	}
}
