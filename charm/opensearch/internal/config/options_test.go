package config

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func FuzzLifetimeOption(f *testing.F) {
	for _, text := range []string{"90d", " 12h", "65535d", "-1h", "1.5d"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if lifetime, err := parseLifetime(text); err == nil {
			assert.True(t, lifetime >= time.Minute && lifetime <= 3650*24*time.Hour, lifetime)
		}
	})
}
