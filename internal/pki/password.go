package pki

import (
	"crypto/rand"
	"strings"
)

const (
	lowerCase     = "abcdefghijklmnopqrstuvwxyz"
	upperCase     = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	digits        = "0123456789"
	alphanumerics = lowerCase + upperCase + digits

	passwordLength = 32
)

// Password returns 32 random letters and digits, about 190 bits. It always has
// both cases and a digit, so that a password policy cannot refuse one by chance.
func Password() string {
	for {
		password := randomAlphanumerics(passwordLength)
		if strings.ContainsAny(password, lowerCase) && strings.ContainsAny(password, upperCase) && strings.ContainsAny(password, digits) {
			return password
		}
	}
}

func randomAlphanumerics(length int) string {
	text := make([]byte, 0, length)
	for len(text) < length {
		var random [1]byte
		rand.Read(random[:])
		// Six bits, drawn again when out of range: a remainder would favour some characters.
		if i := int(random[0] >> 2); i < len(alphanumerics) {
			text = append(text, alphanumerics[i])
		}
	}
	return string(text)
}
