package cli

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// reading returns a session whose file "-" holds a text.
func reading(text string) *session {
	s := &session{}
	s.In = strings.NewReader(text)
	return s
}

func FuzzConstraints(f *testing.F) {
	for _, text := range []string{"mem=1.5G arch=amd64", "mem=0", "mem=1048576T", "mem=1 mem=2", "cores=2"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if memory, err := parseMemory([]string{text}); err == nil {
			assert.GreaterOrEqual(t, memory, int64(0))
			assert.Zero(t, memory%(1<<20), "Juju counts in MiB")
		}
	})
}

func FuzzSettings(f *testing.F) {
	f.Add("app: {a: 1, b: [2]}", "a=b=c")
	f.Add("app: {}", "a=")
	f.Fuzz(func(t *testing.T, file, arg string) {
		key, value, _ := strings.Cut(arg, "=")
		if strings.HasPrefix(value, "@") {
			return // It would name any file of this machine.
		}
		if values, err := reading(file).settings("app", "-", []string{arg}); err == nil {
			assert.Equal(t, value, values[key])
		}
	})
}

func FuzzActionParams(f *testing.F) {
	f.Add("a: {b: 1}", "a.b.c=[1, x]", false)
	f.Add("null", "when=2026-01-02", false)
	f.Add("", "a={", true)
	f.Fuzz(func(t *testing.T, file, arg string, asStrings bool) {
		params, err := reading(file).actionParams("-", []string{arg}, asStrings)
		if err != nil {
			return
		}
		key, _, _ := strings.Cut(arg, "=")
		outer, _, _ := strings.Cut(key, ".")
		require.Contains(t, params, outer)
		if asStrings && file == "" {
			_, err := json.Marshal(params)
			assert.NoError(t, err)
		}
	})
}
