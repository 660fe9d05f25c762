package plugins

import (
	"fmt"
	"strings"
)

// Constraint is a kind of rule for the values of options. It reads its argument
// and returns the check, whose error says what a value must be.
type Constraint func(argument Value) (check func(value string) error, err error)

var constraints = registry[Constraint]{}

// RegisterConstraint adds a kind of constraint. Call it from init. It panics if
// the kind is taken.
func RegisterConstraint(kind string, c Constraint) {
	constraints.add("constraint", kind, c)
}

func compileConstraint(kind string, argument Value) (func(string) error, error) {
	compile, ok := constraints[kind]
	if !ok {
		return nil, fmt.Errorf("unknown kind of constraint %q: use one of %s", kind, strings.Join(constraints.names(), ", "))
	}
	check, err := compile(argument)
	if err != nil {
		return nil, fmt.Errorf("constraint %s: %w", kind, err)
	}
	return check, nil
}
