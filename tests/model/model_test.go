//go:build integration

// Package model_test runs charms on juju-local, with the real Pebble.
package model_test

import (
	"testing"
	"time"

	"opensearch-charm/tests/harness"
)

func TestScripts(t *testing.T) {
	harness.Run(t, harness.Params{Timeout: 2 * time.Minute})
}

// Seed 0 gives the order of hooks that Juju's documents describe.
func TestOrder(t *testing.T) {
	harness.Run(t, harness.Params{Dir: "testdata/order", Env: []string{"JUJU_LOCAL_SEED=0"}, Timeout: 2 * time.Minute})
}
