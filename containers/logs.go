package containers

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

// LogTarget is a server to which Pebble forwards the output of services.
type LogTarget struct {
	// Type is the protocol, such as "loki".
	Type     string `yaml:"type"`
	Location string `yaml:"location"`
	// Services names those to forward. "all" stands for every one, and "-all" for none.
	Services []string          `yaml:"services,omitempty"`
	Labels   map[string]string `yaml:"labels,omitempty"`
}

// planned returns the target as Pebble's plan gives it back.
func (t LogTarget) planned() LogTarget {
	if len(t.Labels) == 0 {
		t.Labels = nil
	}
	return t
}

// SetLogTargets makes the given targets the only ones of a layer that get logs.
// Pebble cannot delete a target, so one that is no longer given gets no service.
func (c *Container) SetLogTargets(label string, targets map[string]LogTarget) error {
	plan, err := once(&c.plan, c.pebble.Plan)
	if err != nil {
		return err
	}
	layer := Layer{LogTargets: map[string]LogTarget{}}
	for name, target := range plan.LogTargets {
		if strings.HasPrefix(name, label+":") {
			target.Services = []string{"-all"}
			layer.LogTargets[name] = target
		}
	}
	for name, target := range targets {
		// Pebble goes on sending to the location that a name first had, so
		// another location needs another name.
		layer.LogTargets[fmt.Sprintf("%s:%s:%.4x", label, name, sha256.Sum256([]byte(target.Location)))] = target
	}
	return c.SetLayer(label, layer)
}
