package access

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMappingPatterns(t *testing.T) {
	for pattern, matches := range map[string]bool{
		"ann.b": true, "ann*": true, "a?n.b": true, "/an+\\.b/": true, "/(?<=a)/": true,
		"*": false, "ann": false, "annxb": false, "a.n.b": false, "/ann/": false,
	} {
		assert.Equal(t, matches, singlesOut(pattern, "ann.b"), pattern)
	}
}

func FuzzEntityName(f *testing.F) {
	f.Add("night staff")
	f.Add("a\n")
	f.Fuzz(func(t *testing.T, name string) {
		if checkChoice(name, "") == nil {
			assert.NotRegexp(t, `[*?/:${}\n]|^\.`, name)
		}
	})
}
