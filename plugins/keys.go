package plugins

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"opensearch-charm/internal/keystore"
	"opensearch-charm/internal/setting"
	"opensearch-charm/internal/usersecret"
	"opensearch-charm/juju"
)

// secureKey is the key of the secure_settings secret that holds the YAML.
const secureKey = "settings"

// addOption resolves one of the two sources that are no plugins.
func (r *resolver) addOption(name string, read func(*Diff) ([]setting.Entry, error)) {
	s := Source{Name: name, Input: r.in, Origin: "config", State: Disabled}
	entries, err := read(&s.Diff)
	r.lines[name] = map[string]int{}
	for _, e := range entries {
		r.lines[name][e.Key] = e.Line
		s.State, s.Input.Enabled = Enabled, true
	}
	faults := slices.Concat(setting.Errors(err), r.keyFaults(&s))
	slices.SortStableFunc(faults, func(a, b error) int { return lineOf(a) - lineOf(b) })
	for i, fault := range faults {
		switch {
		case lineOf(fault) == 0:
		case name == SecureSettingsSource:
			faults[i] = r.badSecret(fault)
		default:
			faults[i] = badOption(name, fault)
		}
	}
	s.fail(errors.Join(faults...))
	r.result.Sources = append(r.result.Sources, s)
}

func (r *resolver) readSettings(diff *Diff) ([]setting.Entry, error) {
	entries, err := setting.Read(r.cfg.Settings)
	diff.Settings = map[string]*Value{}
	for _, e := range entries {
		diff.Settings[e.Key] = e.Value
	}
	return entries, err
}

func (r *resolver) readSecureSettings(diff *Diff) ([]setting.Entry, error) {
	if r.cfg.SecureSettings == "" {
		return nil, nil
	}
	text, err := usersecret.Read(r.in.Juju, r.cfg.SecureSettings, secureKey, "the secure_settings option")
	if err != nil {
		return nil, err
	}
	entries, err := setting.ReadSecure(text)
	diff.Secrets = map[string][]byte{}
	for _, e := range entries {
		if fault := checkSecureKey(e.Key); fault != nil {
			err = errors.Join(err, &setting.Error{Line: e.Line, Problem: fault.Error()})
			continue
		}
		// Never nil, which would delete the entry.
		diff.Secrets[e.Key] = append([]byte{}, e.Value.String()...)
	}
	return entries, err
}

func (r *resolver) badSecret(err error) juju.Status {
	return juju.Blocked("fix the secret: %v; then run juju update-secret %s %s#file=FILE",
		err, r.cfg.SecureSettings, secureKey).UntilEvent()
}

// checkSecureKey does not quote the name, which may be a mistyped secret.
func checkSecureKey(key string) error {
	if key == keystore.Seed {
		return errors.New("OpenSearch owns " + keystore.Seed + ": remove it")
	}
	if keystore.ValidName(key) != nil {
		return errors.New("the name of a keystore entry is made of letters, digits, _, - and dots")
	}
	return nil
}

// keyFaults refuses each key that a source may not set.
func (r *resolver) keyFaults(s *Source) (faults []error) {
	for _, key := range slices.Sorted(maps.Keys(s.Diff.Settings)) {
		err := setting.CheckKey(key)
		if value := s.Diff.Settings[key]; err == nil && value != nil {
			if err = value.Check(); err == nil && r.cfg.Harmful != nil {
				err = r.cfg.Harmful(key, *value)
			}
		}
		if err == nil {
			err = r.checkOwner(key, false)
		}
		if err != nil {
			faults = append(faults, r.badKey(s, key, err))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(s.Diff.Secrets)) {
		err := checkSecureKey(key)
		if err == nil {
			err = r.checkOwner(key, true)
		}
		if err != nil {
			faults = append(faults, r.badKey(s, key, err))
		}
	}
	return faults
}

func (r *resolver) checkOwner(key string, secure bool) error {
	if r.cfg.Reserved != nil && r.cfg.Reserved(key) {
		fix := "remove it"
		if r.cfg.Instead != nil {
			fix = cmp.Or(r.cfg.Instead(key), fix)
		}
		return errors.New(fix + ", since the charm owns this key")
	}
	switch d, ok := r.Declared(r.in.Version, key); {
	case !ok || d.Kind.secure() == secure:
		return nil
	case secure:
		return errors.New("this is no keystore entry: move it to settings")
	default:
		return errors.New("this is a keystore entry: move it to secure_settings")
	}
}

func (r *resolver) badKey(s *Source, key string, err error) error {
	if s.Plugin != nil {
		return fmt.Errorf("%q: %w", key, err)
	}
	return &setting.Error{Line: r.lines[s.Name][key], Key: key, Problem: err.Error()}
}

// lineOf returns the line of the document that a fault is in, or 0.
func lineOf(err error) int {
	if fault, ok := errors.AsType[*setting.Error](err); ok {
		return fault.Line
	}
	return 0
}

// refuseConflicts fails both of two sources that want different things of one
// key, since neither ranks above the other.
func (r *resolver) refuseConflicts() {
	sources := r.result.Sources
	faults := make([]error, len(sources))
	for i, a := range sources {
		for j, b := range sources[:i] {
			key := conflict(a.Diff, b.Diff)
			if key == "" {
				continue
			}
			fault := juju.Blocked("two values for one key: remove one, or make them agree: %s and %s set %q differently", r.describe(b, key), r.describe(a, key), key).UntilEvent()
			faults[i], faults[j] = fault, fault
		}
	}
	for i, fault := range faults {
		sources[i].fail(fault)
	}
}

func (r *resolver) describe(s Source, key string) string {
	if s.Plugin != nil {
		return fmt.Sprintf("plugin %q", s.Name)
	}
	return fmt.Sprintf("the %s option (line %d)", s.Name, r.lines[s.Name][key])
}

// conflict returns the first key that two diffs give different values, or "".
func conflict(a, b Diff) string {
	var keys []string
	for key, value := range a.Settings {
		if other := b.Settings[key]; value != nil && other != nil && !value.Equal(*other) {
			keys = append(keys, key)
		}
	}
	for key, value := range a.Secrets {
		if other := b.Secrets[key]; value != nil && other != nil && !bytes.Equal(value, other) {
			keys = append(keys, key)
		}
	}
	if a.Install != nil && b.Install != nil && a.Install.name == b.Install.name && a.Install.digest != b.Install.digest {
		keys = append(keys, a.Install.name)
	}
	if len(keys) == 0 {
		return ""
	}
	return slices.Min(keys)
}
