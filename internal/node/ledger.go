package node

import (
	"regexp"
	"slices"
	"strings"

	"opensearch-charm/internal/setting"
	"opensearch-charm/internal/stored"
)

// Ledger is what the charm keeps on the data volume: whose data it is, and what
// the node has and has not booted with.
type Ledger struct {
	Cluster Membership `json:"cluster"`
	// Highest is the highest version of OpenSearch that has had the data. It is
	// written before that version starts.
	Highest string `json:"highest,omitempty"`
	// Left says that the node left its cluster in a scale-down, so that the
	// volume may hold indices which the cluster has deleted since.
	Left bool `json:"left,omitempty"`

	// Good is what the node last booted with.
	Good        *Inputs           `json:"good,omitempty"`
	GoodSecrets map[string]string `json:"good-secrets,omitempty"`
	Rejected    *Rejection        `json:"rejected,omitempty"`
	// Withheld holds single settings and keystore entries that stop a boot.
	Withheld map[string]Withheld `json:"withheld,omitempty"`
	// Blamed is the run whose failure is accounted for above.
	Blamed string `json:"blamed,omitempty"`
}

// FormatVersion implements stored.Format.
func (Ledger) FormatVersion() int { return 1 }

// Membership says which cluster a volume belongs to.
type Membership struct {
	// Deployment tells apart the applications that have used the volume. It
	// stands in for UUID until the node has joined.
	Deployment string `json:"deployment,omitempty"`
	Name       string `json:"name,omitempty"`
	UUID       string `json:"uuid,omitempty"`
	// Former is the UUID from before opensearch-node made a new cluster of it.
	Former string `json:"former,omitempty"`
	// Version is the one that may start on the volume with no further check.
	Version string `json:"version,omitempty"`
}

// Rejection is a set of inputs that a node did not boot with.
type Rejection struct {
	Inputs Inputs `json:"inputs"`
	// Fallback is what that node went back to.
	Fallback Inputs `json:"fallback"`
	Epoch    string `json:"epoch"`
	Reason   string `json:"reason"`
}

// Covers reports whether the wanted inputs are still the rejected ones.
func (r *Rejection) Covers(wanted Inputs, epoch string, verdicts setting.Verdicts) bool {
	return r != nil && r.Epoch == epoch && r.Inputs.SameStatic(wanted, verdicts)
}

// For returns the rejection as it applies to an application with another heap or
// other roles. It returns nil if those may have been at fault.
func (r *Rejection) For(heap Heap, roles Roles) *Rejection {
	if r == nil || r.Inputs.Heap == heap && slices.Equal(r.Inputs.Roles, roles) {
		return r
	}
	if r.Inputs.Heap != r.Fallback.Heap || !slices.Equal(r.Inputs.Roles, r.Fallback.Roles) {
		return nil
	}
	other := *r
	other.Inputs.Heap, other.Inputs.Roles = heap, roles
	other.Fallback.Heap, other.Fallback.Roles = heap, roles
	return &other
}

// Withheld is one key that is kept from the node while nothing changes.
type Withheld struct {
	// InputsDigest is a digest of the value and of what could make it valid.
	InputsDigest string `json:"circumstances"`
	// KeystoreDigest is set for a keystore entry that was only suspected. It is a digest
	// of all entries of that boot, since a change to another may be the cure.
	KeystoreDigest string `json:"among,omitempty"`
	Reason         string `json:"reason"`
}

// InputsDigest returns the digest for a key with the given value, or digest of one.
func InputsDigest(value, epoch string, inputs Inputs) string {
	return stored.Digest(value, epoch, Inputs{Install: inputs.Install, Unload: inputs.Unload})
}

// Booted records what a node came up with.
func (l *Ledger) Booted(boot Boot) {
	l.Good, l.GoodSecrets = &boot.Inputs, map[string]string{}
	for key, entry := range boot.Secrets.Entries {
		l.GoodSecrets[key] = entry.Digest
	}
}

// Blame decides what to do without after a failed boot. It takes the narrowest
// suspect first, and each further failure takes the next, so no input keeps a
// node down for good. Baseline stands for the last good inputs of a node that
// has never booted.
func (l *Ledger) Blame(failure Failure, baseline Inputs, verdicts setting.Verdicts) {
	if failure.Run == l.Blamed {
		return
	}
	l.Blamed = failure.Run
	boot, good := failure.Boot, baseline
	if l.Good != nil {
		good = *l.Good
	}
	keystoreDigest := ""
	withhold := func(suspect func(key string, entry *Entry) bool) bool {
		found := map[string]string{}
		for key, entry := range boot.Secrets.Entries {
			if suspect(key, &entry) {
				found[key] = entry.Digest
			}
		}
		for key, value := range boot.Inputs.Settings {
			if suspect(key, nil) {
				found[key] = value.String()
			}
		}
		for key, value := range found {
			if l.Withheld == nil {
				l.Withheld = map[string]Withheld{}
			}
			l.Withheld[key] = Withheld{InputsDigest(value, boot.Epoch, boot.Inputs), keystoreDigest, failure.Reason}
		}
		return len(found) > 0
	}
	// The key that OpenSearch suggests for a misspelt one is a good one.
	accused := regexp.MustCompile(`did you mean \[[^\]]*\]`).ReplaceAllString(failure.Reason, "")
	named := func(key string) bool { return strings.Contains(accused, "["+key+"]") }

	switch {
	case withhold(func(key string, entry *Entry) bool { return entry != nil && named(key) }):
	case len(UnknownSecrets(failure.Reason)) > 0:
		// Somebody else's entries, which the keystore step removes.
	case withhold(func(key string, _ *Entry) bool {
		// The node has booted with it before, so this version has dropped it.
		_, old := good.Settings[key]
		return old && strings.Contains(accused, "unknown setting ["+key+"]") && good.samePlugins(boot.Inputs)
	}):
	case !l.onFallback(boot, verdicts) && !boot.Inputs.SameStatic(good, verdicts):
		l.Rejected = &Rejection{Inputs: boot.Inputs, Fallback: good, Epoch: boot.Epoch, Reason: failure.Reason}
	case withhold(func(key string, _ *Entry) bool { return named(key) }):
	case strings.Contains(accused, "unknown setting ["):
		// A setting that the record lacks: a hook died between the file and the record.
	default:
		keystoreDigest = stored.Digest(boot.Secrets.Entries)
		withhold(func(key string, entry *Entry) bool { return entry != nil && l.GoodSecrets[key] != entry.Digest })
	}
}

// onFallback reports whether the boot was the fallback less withheld keys, which
// is no new attempt to reject.
func (l *Ledger) onFallback(boot Boot, verdicts setting.Verdicts) bool {
	if l.Rejected == nil || l.Rejected.Epoch != boot.Epoch {
		return false
	}
	fallback := l.Rejected.Fallback.Static(verdicts)
	for key := range l.Withheld {
		delete(fallback.Settings, key)
	}
	return fallback.SameStatic(boot.Inputs, verdicts)
}

// UnknownSecrets returns the keystore entries that a node refused to boot with.
func UnknownSecrets(reason string) []string {
	var keys []string
	for _, match := range regexp.MustCompile(`unknown secure setting \[([^\]]+)\]`).FindAllStringSubmatch(reason, -1) {
		keys = append(keys, match[1])
	}
	return keys
}
