package plugins

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// The one_of constraint lists the values that are allowed.
func init() {
	RegisterConstraint("one_of", func(argument Value) (func(string) error, error) {
		allowed := argument.Items()
		if !argument.IsList() || len(allowed) == 0 {
			return nil, errors.New("list the allowed values like [a, b]")
		}
		return func(value string) error {
			if !slices.Contains(allowed, value) {
				return fmt.Errorf("must be one of %s", strings.Join(allowed, ", "))
			}
			return nil
		}, nil
	})
}
