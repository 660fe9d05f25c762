package node

import (
	"slices"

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

	// Good is what the node last served with. Its live settings and its secrets are digests.
	Good        *Inputs           `json:"good,omitempty"`
	GoodLive    string            `json:"good-live,omitempty"`
	GoodSecrets map[string]string `json:"good-secrets,omitempty"`
	// GoodJVM is a digest of its JVM options, and of the version that took them.
	GoodJVM  string     `json:"good-jvm,omitempty"`
	Rejected *Rejection `json:"rejected,omitempty"`
	// Withheld holds single settings, keystore entries and JVM options that stop a boot.
	Withheld map[string]Withheld `json:"withheld,omitempty"`
	// Blamed is the run whose failure is accounted for above.
	Blamed string `json:"blamed,omitempty"`
	// Trial is set while the node goes without inputs that are only suspected.
	Trial *Trial `json:"trial,omitempty"`
	// Cleared is the digest of a failure that no input has turned out to cause.
	Cleared string `json:"cleared,omitempty"`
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

// For returns the rejection as it applies to an application with another heap, other
// roles or other JVM options. It returns nil if those may have been at fault.
func (r *Rejection) For(own Inputs) *Rejection {
	if r == nil || r.Inputs.sameOwn(own) {
		return r
	}
	if !r.Inputs.sameOwn(r.Fallback) {
		return nil
	}
	other := *r
	other.Inputs, other.Fallback = r.Inputs.withOwn(own), r.Fallback.withOwn(own)
	return &other
}

// ForOthers returns the rejection as other applications hear of it. One that JVM options
// may have caused is not for them: a release without those would blame what they share.
func (r *Rejection) ForOthers() *Rejection {
	if r != nil && !slices.Equal(r.Inputs.JVMOptions, r.Fallback.JVMOptions) {
		return nil
	}
	return r
}

// Withheld is one key that is kept from the node while nothing changes.
type Withheld struct {
	// InputsDigest is a digest of the value and of what could make it valid.
	InputsDigest string `json:"circumstances"`
	// KeystoreDigest is set for a keystore entry that was only suspected. It is a digest
	// of all entries of that boot, since a change to another may be the cure.
	KeystoreDigest string `json:"among,omitempty"`
	Reason         string `json:"reason"`
	// Live says that the API has the setting in force, so only the file lacks it.
	Live bool `json:"live,omitempty"`
}

// InputsDigest returns the digest for a key with the given value, or digest of one.
func InputsDigest(value, epoch string, inputs Inputs) string {
	return stored.Digest(value, epoch, Inputs{Install: inputs.Install, Unload: inputs.Unload})
}
