package containers

import (
	"cmp"
	"time"
)

// Layer is a part of Pebble's plan. Each entry replaces an earlier one of the
// same name.
type Layer struct {
	Services   map[string]Service   `yaml:"services,omitempty"`
	Checks     map[string]Check     `yaml:"checks,omitempty"`
	LogTargets map[string]LogTarget `yaml:"log-targets,omitempty"`
}

// Service is a program that Pebble keeps running.
type Service struct {
	// Command is split into words as by a shell.
	Command string `yaml:"command"`
	// Startup is "enabled" for a service that Replan starts, or "disabled".
	Startup      string            `yaml:"startup,omitempty"`
	Environment  map[string]string `yaml:"environment,omitempty"`
	UserID       *int              `yaml:"user-id,omitempty"`
	GroupID      *int              `yaml:"group-id,omitempty"`
	WorkingDir   string            `yaml:"working-dir,omitempty"`
	KillDelay    time.Duration     `yaml:"kill-delay,omitempty"`
	BackoffLimit time.Duration     `yaml:"backoff-limit,omitempty"`
}

// planned returns the service as Pebble's plan gives it back.
func (s Service) planned() Service {
	if len(s.Environment) == 0 {
		s.Environment = nil
	}
	return s
}

// Check is a probe that Pebble repeats.
type Check struct {
	// Level "ready" decides whether the pod gets traffic, and "alive" whether
	// Kubernetes restarts the container.
	Level     string        `yaml:"level,omitempty"`
	Period    time.Duration `yaml:"period,omitempty"`
	Threshold int           `yaml:"threshold,omitempty"`
	TCP       *TCPProbe     `yaml:"tcp,omitempty"`
}

// planned returns the check as Pebble's plan gives it back.
func (c Check) planned() Check {
	const defaultThreshold = 3
	c.Threshold = cmp.Or(c.Threshold, defaultThreshold)
	return c
}

// TCPProbe succeeds if the port accepts a connection.
type TCPProbe struct {
	Host string `yaml:"host,omitempty"`
	Port int    `yaml:"port"`
}

// ReadyCheck returns the check that keeps traffic from a pod until its port
// is open. Pebble calls a check healthy until it reaches its threshold, so the
// threshold is one.
func ReadyCheck(host string, port int) Check {
	return Check{Level: "ready", Period: 5 * time.Second, Threshold: 1, TCP: &TCPProbe{Host: host, Port: port}}
}
