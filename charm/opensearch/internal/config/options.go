package config

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"opensearch-charm/charm/opensearch/internal/unit"
	"opensearch-charm/internal/node"
	"opensearch-charm/juju"
)

// acceptOptions reports each option that is wrong. The leader publishes the
// others, so one that is wrong keeps its last good value on every unit.
func (p *Part) acceptOptions(ctx context.Context) error {
	// An application that joins during an upgrade has no last good values yet.
	first := p.Peers.Shared.Heap.Profile == ""
	waits := p.Peers.Upgrading() && !first
	accept := func(option string, err error, publish func()) {
		if err != nil {
			p.invalid = true
			status := juju.Blocked("%s: %v", option, err)
			if !errors.As(err, new(inUseError)) {
				status = status.UntilEvent()
			}
			p.Report("config", status)
		} else if p.Unit.Leader && !waits {
			publish()
		}
	}
	roles, err := p.checkRoles(ctx)
	accept("roles", err, func() { p.Peers.Shared.Roles = roles })
	profile, err := p.checkProfile()
	accept("profile", err, func() { p.Peers.Shared.Heap.Profile = profile })
	heap, err := node.ParseHeapSize(p.Unit.Options.HeapSize, p.Node.Image.Memory)
	accept("heap_size", err, func() { p.Peers.Shared.Heap.MiB = heap })
	jvm, mistakes := node.ParseJVMOptions(p.Unit.Options.JVMOptions)
	for _, mistake := range mistakes {
		accept(jvmOption, mistake, nil)
	}
	if len(mistakes) == 0 {
		accept(jvmOption, nil, func() { p.Peers.Shared.JVMOptions = jvm })
	}
	if !p.Peers.Shared.Fleet.Member {
		cas, err := parseRemoteCAs(p.Unit.Options.RemoteCAs, p.Unit.Authority.Roots(), p.Now())
		accept(remoteCAsOption, err, func() { p.Peers.Shared.RemoteCAs = cas })
	}
	lifetime, err := parseLifetime(p.Unit.Options.CertificateLifetime)
	accept("certificate_lifetime", err, func() { p.Peers.Shared.CertificateLifetime = lifetime })
	_, err = unit.ParseClaimPolicy(p.Unit.Options.ClaimPolicy)
	accept(unit.ClaimPolicyOption, err, func() {})
	accept("cluster_name", p.checkClusterName(), func() {})
	if p.Unit.Leader && p.Peers.Shared.Fleet.Member {
		if first && p.invalid {
			// Like a main, it starts no node until all options are good.
			p.Peers.Shared.Heap.Profile = ""
		}
		p.Peers.Shared.Rejected = cmp.Or(p.Peers.Shared.Fleet.Rejected.For(p.Peers.Shared.Inputs()), p.Peers.Shared.Rejected)
	}
	return nil
}

func (p *Part) checkProfile() (string, error) {
	const (
		minMemory = 8 << 30
		minUnits  = 3
	)
	managers, data := p.Peers.CountStaying(p.Peers.Shared.Roles, node.Roles.Manager), p.Peers.CountStaying(p.Peers.Shared.Roles, node.Roles.Data)
	switch profile := strings.TrimSpace(p.Unit.Options.Profile); {
	case profile == node.Testing:
		return profile, nil
	case profile != node.Production:
		return "", fmt.Errorf("%q is no profile: use %s or %s", profile, node.Testing, node.Production)
	case p.Node.Image.Memory > 0 && p.Node.Image.Memory < minMemory:
		return "", fmt.Errorf("production needs 8 GiB a node, and this one has %d MiB: raise the mem constraint", p.Node.Image.Memory>>20)
	case managers < minUnits || data < minUnits:
		return "", fmt.Errorf("production needs %d cluster managers and %d data nodes, and the cluster has %d and %d: scale up",
			minUnits, minUnits, managers, data)
	default:
		return profile, nil
	}
}

func (p *Part) checkClusterName() error {
	switch name, fixed := p.Unit.Options.ClusterName, p.Peers.Shared.Cluster.Name; {
	case name == "" || name == fixed:
		return nil
	case fixed != "":
		return fmt.Errorf("the name was fixed as %q at the first start: set it back, or leave it empty", fixed)
	case !regexp.MustCompile(`^[\pL\pN][\pL\pN._ -]{0,99}$`).MatchString(name):
		// It becomes part of the names of log files.
		return fmt.Errorf("%q cannot name a cluster: use up to 100 letters, digits, spaces, '.', '_' and '-'", name)
	}
	return nil
}

func parseLifetime(text string) (time.Duration, error) {
	const (
		day     = 24 * time.Hour
		longest = 3650 * day
	)
	text = strings.TrimSpace(text)
	lifetime, err := time.ParseDuration(text)
	if digits, ok := strings.CutSuffix(text, "d"); ok {
		var days uint64
		days, err = strconv.ParseUint(digits, 10, 16)
		lifetime = time.Duration(days) * day //nolint:gosec // It has 16 bits.
	}
	if err != nil || lifetime < time.Minute || lifetime > longest {
		return 0, fmt.Errorf("%q is not a time from 1m to 3650d: use one such as 90d or 12h", text)
	}
	return lifetime, nil
}
