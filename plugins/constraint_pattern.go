package plugins

import (
	"errors"
	"fmt"
	"regexp"
)

// The pattern constraint is a regular expression that the whole value matches.
func init() {
	RegisterConstraint("pattern", func(argument Value) (func(string) error, error) {
		if argument.IsList() {
			return nil, errors.New("put quotes around a pattern that starts with [")
		}
		pattern, err := regexp.Compile(argument.String())
		if err != nil {
			return nil, err
		}
		pattern.Longest()
		return func(value string) error {
			if at := pattern.FindStringIndex(value); at == nil || at[1]-at[0] != len(value) {
				return fmt.Errorf("must match the pattern %s", argument)
			}
			return nil
		}, nil
	})
}
