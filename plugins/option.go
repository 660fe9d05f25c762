package plugins

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"opensearch-charm/internal/setting"
	"opensearch-charm/internal/usersecret"
	"opensearch-charm/juju"
)

// enabledKey turns a plugin on or off from within its map of options.
const enabledKey = "enabled"

// check says what is wrong with the definition of an option.
func (o Option) check() error {
	if !isName(o.Name, '_') || o.Name == enabledKey {
		return errors.New(`an option's name is made of lower-case letters, digits and _, and is not "enabled"`)
	}
	if !slices.Contains([]OptionType{StringOption, BoolOption, IntOption, NumberOption, ListOption, SecretOption}, o.Type) {
		return errors.New("give a type: string, boolean, integer, number, list or secret")
	}
	if _, err := o.checks(); err != nil {
		return err
	}
	if o.Default != nil {
		if o.Required {
			return errors.New("a required option has no default: remove one of the two")
		}
		if _, err := o.accept(*o.Default); err != nil {
			return fmt.Errorf("its default %w", err)
		}
	}
	return checkVersions(o.Versions)
}

func (o Option) checks() ([]func(string) error, error) {
	var checks []func(string) error
	for _, kind := range slices.Sorted(maps.Keys(o.Constraints)) {
		check, err := compileConstraint(kind, o.Constraints[kind])
		if err != nil {
			return nil, err
		}
		checks = append(checks, check)
	}
	return checks, nil
}

// accept returns a value in the one spelling that plugins see. Its errors do
// not quote the value, which may be a password typed in place of a secret.
func (o Option) accept(value Value) (Value, error) {
	value, err := o.Type.convert(value)
	if err != nil {
		return Value{}, err
	}
	checks, err := o.checks()
	if err != nil {
		return Value{}, err
	}
	for _, check := range checks {
		for i, item := range value.Items() {
			if err := check(item); err != nil && value.IsList() {
				return Value{}, fmt.Errorf("item %d %w", i+1, err)
			} else if err != nil {
				return Value{}, err
			}
		}
	}
	return value, nil
}

func (t OptionType) convert(value Value) (Value, error) {
	if value.IsList() {
		if t != ListOption {
			return Value{}, errors.New("must be a single value, not a list")
		}
		return value, nil
	}
	text := value.String()
	switch t {
	case ListOption:
		// OpenSearch reads a text with commas as a list too.
		var items []string
		for item := range strings.SplitSeq(text, ",") {
			if item = strings.TrimSpace(item); item != "" {
				items = append(items, item)
			}
		}
		return setting.List(items...), nil
	case BoolOption:
		on, ok := setting.Bool(text)
		if !ok {
			return Value{}, errors.New("must be true or false")
		}
		text = strconv.FormatBool(on)
	case IntOption:
		number, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return Value{}, errors.New("must be a whole number")
		}
		text = strconv.FormatInt(number, 10)
	case NumberOption:
		if _, ok := parseNumber(text); !ok {
			return Value{}, errors.New("must be a number")
		}
	case SecretOption:
		if !usersecret.IsURI(text) {
			return Value{}, errors.New(`must be the "secret:..." URI that juju add-secret prints`)
		}
	case StringOption:
	}
	return setting.Text(text), nil
}

// readOptions validates what the operator gave a plugin, and adds the defaults.
func readOptions(info Info, version string, c choice) (map[string]Value, error) {
	options := map[string]Value{}
	var faults error
	for _, field := range c.options {
		value, err := readOption(info, version, field)
		if err != nil {
			faults = errors.Join(faults, badOption("plugins", field.Errorf("%v", err)))
		} else if value != nil {
			options[optionName(field)] = *value
		}
	}
	if faults != nil {
		return nil, faults
	}
	for _, o := range info.Options {
		if _, given := options[o.Name]; given || o.Default == nil && !o.Required || !within(version, o.Versions) {
			continue
		}
		if o.Required {
			return nil, juju.Blocked("plugin %q needs its option %s: give it in the plugins option", info.Name, o.Name).UntilEvent()
		}
		value, err := o.accept(*o.Default)
		if err != nil {
			return nil, fmt.Errorf("the default of option %s %w", o.Name, err)
		}
		options[o.Name] = value
	}
	return options, nil
}

func readOption(info Info, version string, field setting.Field) (*Value, error) {
	at := slices.IndexFunc(info.Options, func(o Option) bool { return o.Name == optionName(field) })
	if at < 0 {
		names := []string{enabledKey}
		for _, o := range info.Options {
			names = append(names, o.Name)
		}
		return nil, fmt.Errorf("unknown option: use one of %s", strings.Join(names, ", "))
	}
	option := info.Options[at]
	value, err := field.Value.Value()
	if value == nil {
		return nil, err
	}
	if !within(version, option.Versions) {
		return nil, fmt.Errorf("needs OpenSearch %s, not %s: remove it", option.Versions, version)
	}
	if option.Type == StringOption && !value.IsList() {
		value = Text(field.Value.Text)
	}
	if err := value.Check(); err != nil {
		return nil, err
	}
	accepted, err := option.accept(*value)
	return &accepted, err
}

// isName reports whether name is a lower-case letter and then such letters,
// digits and the separator.
func isName(name string, separator rune) bool {
	const maxName = 64
	return name != "" && len(name) <= maxName && name[0] >= 'a' && name[0] <= 'z' &&
		!strings.ContainsFunc(name, func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != separator })
}

func checkName(name string) error {
	if !isName(name, '-') || name == SettingsSource {
		return errors.New(`a plugin's name is made of lower-case letters, digits and -, and is not "settings"`)
	}
	return nil
}

// badOption words a fault in one of the charm's options.
func badOption(option string, err error) juju.Status {
	return juju.Blocked("fix the %s option: %v", option, err).UntilEvent()
}
