//go:build integration

package truststore

import (
	"context"
	"crypto/sha256"
	"crypto/x509"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/pki"
	"opensearch-charm/internal/testbench/local/pod"
	"opensearch-charm/internal/testbench/workloads"
)

const jdkPath = "usr/share/opensearch/jdk"

func inImage(t *testing.T, image, path string) string {
	t.Helper()
	root, err := pod.FindImage(image)
	require.NoError(t, err)
	return filepath.Join(root, path)
}

func run(t *testing.T, jdk, program string, args ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, filepath.Join(jdk, "bin", program), args...)
	cmd.Env = []string{"JAVA_TOOL_OPTIONS=-XX:TieredStopAtLevel=1"}
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s %v: %s", program, args, output)
	return string(output)
}

func readFile(t *testing.T, path string) []*x509.Certificate {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	certs, err := Read(data)
	require.NoError(t, err)
	return certs
}

// labels keeps a failure's message readable, and drops repeats as Write does.
func labels(certs []*x509.Certificate) map[string]bool {
	set := map[string]bool{}
	for _, cert := range certs {
		set[fmt.Sprintf("%s %x", cert.Subject, sha256.Sum256(cert.Raw))] = true
	}
	return set
}

func assertPrinted(t *testing.T, want []*x509.Certificate, output string) {
	t.Helper()
	got, err := pki.ParseCertificates(output)
	require.NoError(t, err, output)
	assert.Equal(t, labels(want), labels(got))
}

func TestAgainstTheRealJDK(t *testing.T) {
	for _, image := range []string{workloads.Image2, workloads.Image3} {
		t.Run(image, func(t *testing.T) {
			jdk := inImage(t, image, jdkPath)
			cacerts := filepath.Join(jdk, "lib/security/cacerts")
			roots := readFile(t, cacerts)
			certs := append(namesakes(t), roots...)
			data, err := Write(certs)
			require.NoError(t, err)
			ours := filepath.Join(t.TempDir(), "truststore.p12")
			require.NoError(t, os.WriteFile(ours, data, 0o600))

			t.Run("we find in cacerts what keytool finds", func(t *testing.T) {
				assertPrinted(t, roots, run(t, jdk, "keytool", "-list", "-rfc", "-keystore", cacerts, "-storepass", Password))
			})
			t.Run("keytool lists our store, given the password", func(t *testing.T) {
				assertPrinted(t, certs, run(t, jdk, "keytool", "-list", "-rfc", "-keystore", ours, "-storepass", Password))
			})
			t.Run("the JVM trusts our store, given no password", func(t *testing.T) {
				assertPrinted(t, certs, run(t, jdk, "java", "-Djavax.net.ssl.trustStore="+ours, "testdata/Trusted.java"))
			})
			t.Run("we read keytool's JKS", func(t *testing.T) {
				converted := filepath.Join(t.TempDir(), "cacerts")
				run(t, jdk, "keytool", "-importkeystore", "-noprompt", "-srckeystore", ours, "-srcstorepass", Password,
					"-destkeystore", converted, "-deststorepass", Password, "-deststoretype", "JKS")
				assert.Equal(t, labels(certs), labels(readFile(t, converted)))
			})
		})
	}
}

func TestRockStoreHoldsTheRootsOfItsJDK(t *testing.T) {
	want := readFile(t, inImage(t, workloads.Image3, jdkPath+"/lib/security/cacerts"))
	got := readFile(t, inImage(t, workloads.Image3Rock, "etc/opensearch/certificates/cacerts.p12"))
	require.NotEmpty(t, got)
	assert.Equal(t, labels(want), labels(got))
}
