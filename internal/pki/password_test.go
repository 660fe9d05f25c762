package pki

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPasswordsAreDistinctMixedAndUseTheWholeAlphabet(t *testing.T) {
	const count = 2000
	passwords, characters := map[string]bool{}, map[rune]bool{}
	for range count {
		password := Password()
		for _, pattern := range []string{`^[A-Za-z0-9]{32}$`, `[A-Z]`, `[a-z]`, `[0-9]`} {
			require.Regexp(t, pattern, password)
		}
		passwords[password] = true
		for _, r := range password {
			characters[r] = true
		}
	}
	assert.Len(t, passwords, count)
	assert.Len(t, characters, 62)
}
