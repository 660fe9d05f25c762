package node

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"opensearch-charm/internal/setting"
	"opensearch-charm/internal/stored"
)

// Stage is how far a node has come since it was launched.
type Stage int

// The stages, in order.
const (
	Launched Stage = iota
	// Listening has opened its port, and Answering takes the charm's calls there.
	Listening
	Answering
	// Joined is in a cluster that has recovered its state.
	Joined
)

// Trial lists what is kept from a node on suspicion. It is to blame only if the node
// then gets further than it did.
type Trial struct {
	// Failure is the digest, and Reason the reason, of the failure that began it.
	Failure string `json:"failure"`
	Reason  string `json:"reason"`
	// Reached is how far the node got then.
	Reached Stage `json:"reached,omitempty"`
	// Rejected says that the ledger's rejection is among the suspects, beside Keys.
	Rejected bool     `json:"rejected,omitempty"`
	Keys     []string `json:"keys,omitempty"`
}

// Suspects reports whether a withheld key is only on trial.
func (t *Trial) Suspects(key string) bool { return t != nil && slices.Contains(t.Keys, key) }

// SuspectsRejected reports whether the rejected inputs are only on trial.
func (t *Trial) SuspectsRejected() bool { return t != nil && t.Rejected }

// Served records what a node has answered and joined with.
func (l *Ledger) Served(boot Boot, verdicts setting.Verdicts) {
	l.Reached(Joined, boot, verdicts)
	// Without the live settings, whose verdicts go when they do.
	l.Good, l.GoodLive = new(boot.Inputs.Static(verdicts)), liveDigest(boot.Inputs, verdicts)
	l.GoodJVM = boot.jvmDigest()
	l.GoodSecrets, l.Cleared = map[string]string{}, ""
	for key, entry := range boot.Secrets.Entries {
		l.GoodSecrets[key] = entry.Digest
	}
}

func liveDigest(inputs Inputs, verdicts setting.Verdicts) string {
	return stored.Digest(Inputs{}.WithLive(inputs, verdicts))
}

// Reached ends a trial once a node gets further than it did. The blame stays on
// each suspect that this boot has done without.
func (l *Ledger) Reached(stage Stage, boot Boot, verdicts setting.Verdicts) {
	if l.Trial == nil || stage <= l.Trial.Reached {
		return
	}
	if l.Trial.Rejected && l.Rejected.Covers(boot.Inputs, boot.Epoch, verdicts) {
		l.Rejected = nil
	}
	for _, key := range l.Trial.Keys {
		_, isSetting := boot.Inputs.Settings[key]
		if _, isEntry := boot.Secrets.Entries[key]; isSetting || isEntry || slices.Contains(boot.JVMOptions(), key) {
			delete(l.Withheld, key)
		}
	}
	l.Trial = nil
}

// Blame decides what to do without after a failure. It takes the narrowest suspect
// first, and each further failure takes the next, so no input keeps a node down for
// good. When none is left, all that were only suspected come back. Baseline stands
// for the last good inputs of a node that has never served.
func (l *Ledger) Blame(failure Failure, baseline Inputs, verdicts setting.Verdicts) {
	if failure.Run == l.Blamed {
		return
	}
	l.Blamed = failure.Run
	if l.Cleared == failure.digest() {
		return
	}
	boot, good := failure.Boot, *cmp.Or(l.Good, &baseline)
	// The key that OpenSearch suggests for a misspelt one is a good one.
	accused := regexp.MustCompile(`did you mean \[[^\]]*\]`).ReplaceAllString(failure.Reason, "")
	named := func(key string) bool { return strings.Contains(accused, "["+key+"]") }
	changed := boot.Inputs.ChangedSince(good)
	newOptions, namedOptions := boot.JVMOptions().Without(good.JVMOptions), boot.JVMOptions().namedIn(failure.Reason)
	reject := func() {
		l.Rejected = &Rejection{Inputs: boot.Inputs.Static(verdicts), Fallback: good, Epoch: boot.Epoch, Reason: failure.Reason}
		if len(newOptions) > 0 && !slices.ContainsFunc(changed, named) {
			// The JVM's own words often name no option.
			l.Rejected.Reason = "with " + cmp.Or(namedOptions.String(), newOptions.String()) + ": " + failure.Reason
		}
	}
	mayReject := !l.onFallback(boot, verdicts) && !boot.Inputs.SameStatic(good, verdicts)
	proven := func(suspect func(key string, entry *Entry) bool) bool {
		return len(l.withhold(failure, Withheld{}, suspect)) > 0
	}
	suspected := func(how Withheld, suspect func(key string, entry *Entry) bool) bool {
		keys := l.withhold(failure, how, suspect)
		if len(keys) > 0 {
			l.trial(failure).Keys = append(l.trial(failure).Keys, keys...)
		}
		return len(keys) > 0
	}

	switch {
	case proven(func(key string, entry *Entry) bool { return entry != nil && named(key) }):
	case len(UnknownSecrets(failure.Reason)) > 0:
		// Somebody else's entries, which the keystore step removes.
	case proven(func(key string, _ *Entry) bool {
		// The node has booted with it before, so this version has dropped it.
		_, old := good.Settings[key]
		return old && strings.Contains(accused, "unknown setting ["+key+"]") && good.samePlugins(boot.Inputs)
	}):
	case len(namedOptions) > 0 && (l.Good == nil || !mayReject || boot.Inputs.sameOwn(good)):
		// There are no other options to go back to: the node is new, or its JDK is.
		l.withholdJVMOptions(failure, namedOptions)
	case mayReject && (len(namedOptions) > 0 || slices.ContainsFunc(changed, func(key string) bool { return named(key) && !verdicts.Live(key) })):
		reject()
	case failure.Reached == Launched && l.GoodLive != liveDigest(boot.Inputs, verdicts) && !slices.ContainsFunc(changed, named) &&
		// The API checks a value against the cluster's other settings, and a boot
		// against their defaults. Leaving these out costs nothing, so they go first.
		suspected(Withheld{Live: true}, func(key string, entry *Entry) bool { return entry == nil && verdicts.Live(key) }):
	case mayReject:
		reject()
		l.trial(failure).Rejected = true
	case proven(func(key string, _ *Entry) bool { return named(key) }):
	case strings.Contains(accused, "unknown setting ["):
		// A setting that the record lacks: a hook died between the file and the record.
	case failure.Reached == Launched && suspected(Withheld{KeystoreDigest: stored.Digest(boot.Secrets.Entries)}, func(key string, entry *Entry) bool {
		return entry != nil && l.GoodSecrets[key] != entry.Digest
	}):
	case failure.Reached == Launched && len(boot.JVMOptions()) > 0 && l.GoodJVM != boot.jvmDigest():
		// A new JDK may refuse an old option without naming it.
		l.withholdJVMOptions(failure, boot.JVMOptions())
		l.trial(failure).Keys = append(l.trial(failure).Keys, boot.JVMOptions()...)
	case l.Trial != nil:
		l.clearSuspects()
	}
}

// digest is equal for the same failure of the same files. A reason may hold a time or a size.
func (f Failure) digest() string {
	return stored.Digest(f.Boot.Inputs, f.Boot.Secrets.Entries, f.Boot.Epoch, strings.FieldsFunc(f.Reason, unicode.IsDigit))
}

func (l *Ledger) trial(failure Failure) *Trial {
	if l.Trial == nil {
		l.Trial = &Trial{Failure: failure.digest(), Reason: failure.Reason, Reached: failure.Reached}
	}
	return l.Trial
}

func (l *Ledger) clearSuspects() {
	if l.Trial.Rejected {
		l.Rejected = nil
	}
	for _, key := range l.Trial.Keys {
		delete(l.Withheld, key)
	}
	l.Cleared, l.Trial = l.Trial.Failure, nil
}

// withhold keeps from the node the settings and keystore entries of a failed boot
// that are suspect, and names them. The entry is nil for a setting.
func (l *Ledger) withhold(failure Failure, how Withheld, suspect func(key string, entry *Entry) bool) []string {
	boot, found := failure.Boot, map[string]string{}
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
		l.keepFromNode(failure, how, key, value)
	}
	return slices.Sorted(maps.Keys(found))
}

func (l *Ledger) withholdJVMOptions(failure Failure, options JVMOptions) {
	for _, line := range options {
		l.keepFromNode(failure, Withheld{}, line, failure.Boot.Inputs.JVMOptions.Digest())
	}
}

func (l *Ledger) keepFromNode(failure Failure, how Withheld, key, value string) {
	if l.Withheld == nil {
		l.Withheld = map[string]Withheld{}
	}
	how.InputsDigest, how.Reason = InputsDigest(value, failure.Boot.Epoch, failure.Boot.Inputs), failure.Reason
	l.Withheld[key] = how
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
