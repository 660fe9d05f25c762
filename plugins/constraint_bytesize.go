package plugins

import (
	"math"
	"strconv"
	"strings"
)

// The byte_size constraint bounds a size with its unit: "1mb..4gb".
func init() {
	RegisterConstraint("byte_size", bounded("a size with a unit (b, kb, mb, gb, tb or pb)", "1mb..4gb", parseByteSize))
}

// parseByteSize takes whole numbers only, as OpenSearch deprecates fractions.
func parseByteSize(text string) (float64, bool) {
	if text == "0" {
		return 0, true
	}
	unit := strings.TrimLeft(text, "0123456789")
	count, err := strconv.ParseUint(strings.TrimSuffix(text, unit), 10, 63)
	unit = strings.ToLower(strings.TrimSpace(unit))
	for power, prefix := range []string{"b", "k", "m", "g", "t", "p"} {
		if unit == prefix || power > 0 && unit == prefix+"b" {
			size := math.Ldexp(float64(count), 10*power)
			return size, err == nil && size < math.MaxInt64
		}
	}
	return 0, false
}
