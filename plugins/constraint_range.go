package plugins

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// The range constraint bounds a number: "1..32", "1.." or "..0.5".
func init() {
	RegisterConstraint("range", bounded("a number", "1..32", parseNumber))
}

// parseNumber reads a decimal number, and none of Go's other spellings.
func parseNumber(text string) (float64, bool) {
	number, err := strconv.ParseFloat(text, 64)
	return number, err == nil && strings.Trim(text, "0123456789+-.eE") == ""
}

// bounded returns a constraint that keeps a quantity between two ends, both
// included and either optional.
func bounded(quantity, example string, parse func(string) (float64, bool)) Constraint {
	end := func(text string, open float64) (float64, bool) {
		if text = strings.TrimSpace(text); text == "" {
			return open, true
		}
		return parse(text)
	}
	return func(argument Value) (func(string) error, error) {
		from, to, found := strings.Cut(argument.String(), "..")
		low, lowOK := end(from, math.Inf(-1))
		high, highOK := end(to, math.Inf(1))
		if !found || !lowOK || !highOK || low > high {
			return nil, fmt.Errorf("write the lowest and the highest value like %q", example)
		}
		return func(value string) error {
			if number, ok := parse(value); !ok || number < low || number > high {
				return fmt.Errorf("must be %s in the range %s", quantity, argument)
			}
			return nil
		}, nil
	}
}
