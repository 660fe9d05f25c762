// Package diagnosis says what is wrong with a cluster, from facts that it is given.
// The statuses and the diagnose action both come from its findings.
package diagnosis

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
)

// Severity ranks findings.
type Severity string

// The severities, from the worst.
const (
	// Critical is a danger to data, or a loss of service.
	Critical Severity = "critical"
	Warning  Severity = "warning"
	// Info needs nothing done.
	Info Severity = "info"
)

// Finding is one thing that is wrong.
type Finding struct {
	Severity Severity `json:"severity"`
	// Kind is the same for all findings of one rule.
	Kind    string `json:"kind"`
	Problem string `json:"problem"`
	// Fix is short enough for a status.
	Fix      string `json:"fix"`
	Evidence string `json:"evidence"`
	Command  string `json:"command"`
	// MayPass says that it can end with no help from the operator.
	MayPass bool `json:"-"`
}

// Site is what a command needs to know of the deployment.
type Site struct {
	App   string
	Units int
	// URL is that of a node.
	URL string
}

func (s Site) run(action string) string { return "juju run " + s.App + "/leader " + action }

func (s Site) addUnit() string { return fmt.Sprintf("juju scale-application %s %d", s.App, s.Units+1) }

// curl returns a command for a shell. An index's name may have a quote in it.
func (s Site) curl(method, path, body string) string {
	words := []string{"curl", "--cacert", "ca.pem", "-u", "admin", "-X", method, s.URL + path}
	if body != "" {
		words = append(words, "-H", "Content-Type: application/json", "-d", body)
	}
	return shellquote.Join(words...)
}

// Sort puts the worst first, and otherwise keeps the order.
func Sort(findings []Finding) {
	rank := func(f Finding) int { return slices.Index([]Severity{Critical, Warning, Info}, f.Severity) }
	slices.SortStableFunc(findings, func(a, b Finding) int { return rank(a) - rank(b) })
}

// Text lays findings out for a terminal.
func Text(findings []Finding) string {
	var blocks []string
	if !slices.ContainsFunc(findings, func(f Finding) bool { return f.Severity != Info }) {
		blocks = append(blocks, "nothing is wrong\n")
	}
	for _, f := range findings {
		blocks = append(blocks, fmt.Sprintf("%s: %s\n  evidence: %s\n  fix: %s\n  command: %s\n", f.Severity, f.Problem, f.Evidence, f.Fix, f.Command))
	}
	return strings.Join(blocks, "\n")
}
