package opensearch

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"opensearch-charm/internal/node"
	"opensearch-charm/juju"
)

// options are those of config.yaml that the charm itself reads. A plugin reads
// its own.
type options struct {
	Plugins             string        `json:"plugins"`
	Settings            string        `json:"settings"`
	SecureSettings      juju.SecretID `json:"secure_settings"`
	ClusterName         string        `json:"cluster_name"`
	InitHold            bool          `json:"init_hold"`
	Roles               string        `json:"roles"`
	Profile             string        `json:"profile"`
	HeapSize            string        `json:"heap_size"`
	Suspend             string        `json:"suspend"`
	ClaimPolicy         string        `json:"volume_claim_delete_policy"`
	CertificateLifetime string        `json:"certificate_lifetime"`
	// These two are a plugin's, and read here only to be refused on a member.
	BackupSchedule  string `json:"backup_schedule"`
	BackupRetention string `json:"backup_retention"`

	// switches holds every boolean option.
	switches map[string]bool
	// invalid says that some option above cannot be used as it is.
	invalid bool
}

func readOptions(client *juju.Client) (options, error) {
	read := options{switches: map[string]bool{}}
	var all map[string]json.RawMessage
	if err := errors.Join(client.Config(&read), client.Config(&all)); err != nil {
		return options{}, err
	}
	for name, value := range all {
		if text := string(value); text == "true" || text == "false" {
			read.switches[name] = text == "true"
		}
	}
	read.ClusterName = strings.TrimSpace(read.ClusterName)
	return read, nil
}

// acceptOptions reports each option that is wrong. The leader publishes the
// others, so one that is wrong keeps its last good value on every unit.
func (o *operator) acceptOptions(context.Context) error {
	// An application that joins during an upgrade has no last good values yet.
	first := o.shared.Heap.Profile == ""
	waits := o.upgrading() && !first
	accept := func(option string, err error, publish func()) {
		if err != nil {
			o.options.invalid = true
			o.Report("config", juju.Blocked("%s: %v", option, err))
		} else if o.leader && !waits {
			publish()
		}
	}
	roles, err := o.checkRoles()
	accept("roles", err, func() { o.shared.Roles = roles })
	profile, err := o.checkProfile()
	accept("profile", err, func() { o.shared.Heap.Profile = profile })
	heap, err := node.ParseHeapSize(o.options.HeapSize, o.image.Memory)
	accept("heap_size", err, func() { o.shared.Heap.MiB = heap })
	lifetime, err := parseLifetime(o.options.CertificateLifetime)
	accept("certificate_lifetime", err, func() { o.shared.CertificateLifetime = lifetime })
	_, err = parseClaimPolicy(o.options.ClaimPolicy)
	accept(claimPolicyOption, err, func() {})
	accept("cluster_name", o.checkClusterName(), func() {})
	if o.leader && o.shared.Fleet.Member {
		if first && o.options.invalid {
			// Like a main, it starts no node until all options are good.
			o.shared.Heap.Profile = ""
		}
		o.shared.Rejected = cmp.Or(o.shared.Fleet.Rejected.For(o.shared.Heap, o.shared.Roles), o.shared.Rejected)
	}
	return nil
}

// checkRoles refuses to drop a role that the nodes may be using. Every node of
// the application has the same roles, so none would be left to take over.
func (o *operator) checkRoles() (node.Roles, error) {
	const instead = "; to move it to another application, integrate that one and remove this"
	roles, err := node.ParseRoles(o.options.Roles, o.image)
	had, started := o.shared.Roles, o.shared.Cluster.Name != ""
	switch {
	case err != nil:
		return nil, err
	case !roles.Manager() && (started && had.Manager() || !o.shared.Fleet.Member):
		return nil, errors.New("no node could be elected: add cluster_manager" + instead)
	case !roles.Data() && started && had.Data():
		return nil, errors.New("no node would be left to hold the shards: add data" + instead)
	}
	return roles, nil
}

func (o *operator) checkProfile() (string, error) {
	const (
		minMemory = 8 << 30
		minUnits  = 3
	)
	managers, data := o.countStaying(o.shared.Roles, node.Roles.Manager), o.countStaying(o.shared.Roles, node.Roles.Data)
	switch profile := strings.TrimSpace(o.options.Profile); {
	case profile == node.Testing:
		return profile, nil
	case profile != node.Production:
		return "", fmt.Errorf("%q is no profile: use %s or %s", profile, node.Testing, node.Production)
	case o.image.Memory > 0 && o.image.Memory < minMemory:
		return "", fmt.Errorf("production needs 8 GiB a node, and this one has %d MiB: raise the mem constraint", o.image.Memory>>20)
	case managers < minUnits || data < minUnits:
		return "", fmt.Errorf("production needs %d cluster managers and %d data nodes, and the cluster has %d and %d: scale up",
			minUnits, minUnits, managers, data)
	default:
		return profile, nil
	}
}

func (o *operator) checkClusterName() error {
	switch name, fixed := o.options.ClusterName, o.shared.Cluster.Name; {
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
