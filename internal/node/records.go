package node

import (
	"maps"
	"slices"
	"time"

	"opensearch-charm/internal/setting"
)

// Boot describes the files in the container. The charm writes it after them, to
// StagedFile, and the launcher copies it into the Run at every start. So what a
// process started with is known even if Pebble restarted it, or a hook died.
type Boot struct {
	Inputs  Inputs `json:"inputs"`
	HeapMiB int64  `json:"heap-mib"`
	// Zone is the attribute of that name, unless the operator has set it.
	Zone string `json:"zone,omitempty"`
	// Restarts counts the rolling restarts that have been asked for.
	Restarts int `json:"restarts"`
	// Epoch changes when inputs that failed deserve another try.
	Epoch string `json:"epoch"`
	// WithheldJVMOptions are those of Inputs that the files lack.
	WithheldJVMOptions JVMOptions `json:"withheld-jvm-options,omitempty"`
	Reloadable
}

// FormatVersion implements stored.Format.
func (Boot) FormatVersion() int { return 1 }

// Reloadable is what a running node reads again when it is asked to.
type Reloadable struct {
	Secrets      Secrets      `json:"secrets"`
	Certificates Certificates `json:"certificates"`
}

// Secrets describes the keystore and trust store, without their values.
type Secrets struct {
	Entries map[string]Entry `json:"entries,omitempty"`
	// TrustedCAs holds PEM certificates by the source that asked for them.
	TrustedCAs map[string][]string `json:"trusted-cas,omitempty"`
	// Keystore is a keyed digest of the file in which Entries were last found.
	Keystore string `json:"keystore,omitempty"`
}

// FormatVersion implements stored.Format.
func (Secrets) FormatVersion() int { return 1 }

// Equal reports whether both describe the same content.
func (s Secrets) Equal(other Secrets) bool {
	return maps.Equal(s.Entries, other.Entries) && maps.EqualFunc(s.TrustedCAs, other.TrustedCAs, slices.Equal)
}

// Sources names those that have asked for anything.
func (s Secrets) Sources() []string {
	sources := slices.Collect(maps.Keys(s.TrustedCAs))
	for _, entry := range s.Entries {
		sources = append(sources, entry.Source)
	}
	slices.Sort(sources)
	return slices.Compact(sources)
}

// Of returns the part that one source asked for.
func (s Secrets) Of(source string) Secrets {
	part := Secrets{Entries: maps.Clone(s.Entries)}
	maps.DeleteFunc(part.Entries, func(_ string, entry Entry) bool { return entry.Source != source })
	if cas := s.TrustedCAs[source]; len(cas) > 0 {
		part.TrustedCAs = map[string][]string{source: cas}
	}
	return part
}

// Static returns the digests of the entries that need a restart.
func (s Secrets) Static() map[string]string {
	digests := map[string]string{}
	for key, entry := range s.Entries {
		if entry.Static {
			digests[key] = entry.Digest
		}
	}
	return digests
}

// Entry is a keystore entry that the charm wrote.
type Entry struct {
	Source string `json:"source"`
	// Digest is keyed, so that it cannot be used to guess the value.
	Digest string `json:"digest"`
	// Static says that a reload does not put the entry in force.
	Static bool `json:"static,omitempty"`
}

// Certificates describes the node's certificates by their digests.
type Certificates struct {
	Transport string `json:"transport"`
	HTTP      string `json:"http"`
	// TransportEnd is when that certificate expires, in Unix time.
	TransportEnd int64 `json:"transport-end,omitempty"`
	// Authority is the PEM root of the HTTP certificate.
	Authority string `json:"authority"`
	// TransportCAs and HTTPCAs list the CAs that each layer accepts callers of, with spaces between.
	TransportCAs string `json:"transport-cas,omitempty"`
	HTTPCAs      string `json:"http-cas,omitempty"`
}

// Run is the latest start of the node.
type Run struct {
	ID   string `json:"id"`
	Boot Boot   `json:"boot"`
	// Up says that the node got as far as opening its HTTP port.
	Up bool `json:"up"`
	// Killed says that a signal which was not Pebble's ended it before that.
	Killed bool `json:"killed,omitempty"`
}

// FormatVersion implements stored.Format.
func (Run) FormatVersion() int { return 1 }

// Failure is the latest start that ended before it was up. The launcher removes
// it when one gets there.
type Failure struct {
	Run    string `json:"run"`
	Boot   Boot   `json:"boot"`
	Reason string `json:"reason"`
	// Reached is how far the node got. The launcher records only a failed start.
	Reached Stage `json:"-"`
}

// FormatVersion implements stored.Format.
func (Failure) FormatVersion() int { return 1 }

// Live is what one run has reloaded since it started.
type Live struct {
	Run string `json:"run"`
	Reloadable
}

// FormatVersion implements stored.Format.
func (Live) FormatVersion() int { return 1 }

// Serving is how far one run has come since it opened its port.
type Serving struct {
	Run string `json:"run"`
	// Served says that it has answered, and joined a cluster that has recovered its state.
	Served bool `json:"served,omitempty"`
	// Out is since when it has been in no cluster that it could tell of, and Unexcused
	// since when that has not been for lack of other nodes.
	Out       time.Time `json:"out,omitzero"`
	Unexcused time.Time `json:"unexcused,omitzero"`
	// Alone is since when no other node has told of a cluster either.
	Alone time.Time `json:"alone,omitzero"`
}

// FormatVersion implements stored.Format.
func (Serving) FormatVersion() int { return 1 }

// Watch tells the watcher whom to trust, and when to wake the charm even if it
// sees no change.
type Watch struct {
	// Authorities is the PEM bundle that verifies the node.
	Authorities string `json:"authorities"`
	// Every is set while the charm waits for something that sends no event. The
	// pauses begin that long, and grow until Awaited or the node changes.
	Every   time.Duration `json:"every,omitempty"`
	Awaited string        `json:"awaited,omitempty"`
	At      time.Time     `json:"at,omitzero"`
	// Health and Nodes are what the last pass saw. It may have caught a moment
	// that fell between two of the watcher's looks.
	Health string `json:"health,omitempty"`
	Nodes  int    `json:"nodes,omitempty"`
	// Relay says that an action set At, and that the next pass must wake the leader.
	Relay bool `json:"relay,omitempty"`
}

// FormatVersion implements stored.Format.
func (Watch) FormatVersion() int { return 1 }

// OrDefault returns the record, or that for when the charm could write none.
func (w Watch) OrDefault() Watch {
	if w == (Watch{}) {
		w.Every = time.Minute
	}
	return w
}

// Outdated reports whether the cluster is no longer as the last pass saw it.
func (w Watch) Outdated(health string, nodes int) bool {
	return w.Health != "" && (w.Health != health || w.Nodes != nodes)
}

// RestartReasons lists what differs between a running node and its files that
// only a restart can change. Covered names the keys that are no longer wanted,
// but whose value at boot a persistent setting hides.
func RestartReasons(running, staged Boot, verdicts setting.Verdicts, covered []string) []string {
	var reasons []string
	for key, value := range staged.Inputs.InFile() {
		if booted, ok := running.Inputs.Settings[key]; !verdicts.Live(key) && (!ok || !booted.Equal(value)) {
			reasons = append(reasons, key)
		}
	}
	for key := range running.Inputs.InFile() {
		if _, wanted := staged.Inputs.Settings[key]; !wanted && !slices.Contains(covered, key) {
			reasons = append(reasons, key)
		}
	}
	slices.Sort(reasons)
	differs := func(reason string, differs bool) {
		if differs {
			reasons = append(reasons, reason)
		}
	}
	differs("heap", running.HeapMiB != staged.HeapMiB)
	differs("JVM options", !slices.Equal(running.JVMOptions(), staged.JVMOptions()))
	differs("roles", !slices.Equal(running.Inputs.Roles, staged.Inputs.Roles))
	differs("plugins", !running.Inputs.samePlugins(staged.Inputs))
	differs("secure settings", !maps.Equal(running.Secrets.Static(), staged.Secrets.Static()))
	differs("restart requested", running.Restarts < staged.Restarts)
	return reasons
}
