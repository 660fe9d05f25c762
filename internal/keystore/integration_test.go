//go:build integration

package keystore

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/testbench/local/pod"
	"opensearch-charm/internal/testbench/workloads"
)

// tool is an image's opensearch-keystore, with a config folder of its own.
type tool struct {
	home, config string
}

func (k tool) file() string { return filepath.Join(k.config, "opensearch.keystore") }

// run runs the tool and returns the keystore file that it leaves.
func (k tool) run(t *testing.T, stdin string, args ...string) []byte {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, filepath.Join(k.home, "bin/opensearch-keystore"), args...)
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"),
		"LC_ALL=C.UTF-8",
		"OPENSEARCH_JAVA_HOME=" + filepath.Join(k.home, "jdk"),
		"OPENSEARCH_JAVA_OPTS=-XX:TieredStopAtLevel=1",
		"OPENSEARCH_PATH_CONF=" + k.config,
	}
	cmd.Stdin = strings.NewReader(stdin)
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "opensearch-keystore %v: %s", args, output)
	data, err := os.ReadFile(k.file())
	require.NoError(t, err)
	return data
}

func TestAgainstTheRealTool(t *testing.T) {
	for _, name := range []string{workloads.Image2, workloads.Image3} {
		t.Run(name, func(t *testing.T) {
			image, err := pod.FindImage(name)
			require.NoError(t, err)
			newTool := func(t *testing.T) tool {
				t.Helper()
				return tool{home: filepath.Join(image, "usr/share/opensearch"), config: t.TempDir()}
			}

			t.Run("we read the file that it creates", func(t *testing.T) {
				want := sample()
				delete(want, Seed)
				args := []string{"add-file", "--force"}
				for name, value := range want {
					path := filepath.Join(t.TempDir(), "value")
					require.NoError(t, os.WriteFile(path, value, 0o600))
					args = append(args, name, path)
				}

				got, err := Decode(newTool(t).run(t, "", args...))
				require.NoError(t, err)
				assert.Len(t, got[Seed], seedLength)
				delete(got, Seed)
				assert.Equal(t, want, got)
			})

			// To add an entry the tool decrypts and parses all the others, then writes them anew.
			t.Run("it keeps our entries when it adds a string", func(t *testing.T) {
				k, want := newTool(t), sample()
				require.NoError(t, os.WriteFile(k.file(), must(Encode(want)), 0o600))
				want["added"] = []byte("clé-鍵-🗝")

				got, err := Decode(k.run(t, "clé-鍵-🗝\n", "add", "--stdin", "added"))
				require.NoError(t, err)
				assert.Equal(t, want, got)
			})

			t.Run("we recognise its password", func(t *testing.T) {
				_, err := Decode(newTool(t).run(t, "long enough for FIPS\nlong enough for FIPS\n", "create", "--password"))
				assert.ErrorIs(t, err, ErrPassword)
			})
		})
	}
}
