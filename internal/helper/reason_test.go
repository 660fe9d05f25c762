package helper

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"

	"opensearch-charm/internal/node"
)

// The outputs here are written after OpenSearch's source, not recorded.
const (
	advice = " please check that any required plugins are installed, or check the breaking changes documentation for removed settings"
	frame  = "\n\tat org.opensearch.node.Node.<init>(Node.java:514) ~[opensearch.jar]\n"
	noise  = "WARNING: Using incubator modules: jdk.incubator.vector\n[2026-01-02T03:04:05,006][WARN ][o.o.b.JNANatives] [db-0] unable to install syscall filter:\n" +
		"java.lang.UnsupportedOperationException: seccomp unavailable" + frame
	iae = "java.lang.IllegalArgumentException: "
)

// uncaught tells an exception as a node does: in full in the log, then in short.
func uncaught(exception string, logged ...string) string {
	return noise + "[2026-01-02T03:04:06,007][ERROR][o.o.b.OpenSearchUncaughtExceptionHandler] [db-0] uncaught exception in thread [main]\n" +
		"org.opensearch.bootstrap.StartupException: " + exception + frame + strings.Join(logged, frame) + "\n\t... 6 more\n" +
		"uncaught exception in thread [main]\n" + exception + frame + "For complete error details, refer to the log at /var/log/opensearch/db.log\n"
}

func TestExplain(t *testing.T) {
	const settingsException = "org.opensearch.common.settings.SettingsException: "
	for name, test := range map[string]struct{ output, want string }{
		"unknown setting on 2.19": {uncaught(iae+"unknown setting [a.b]"+advice, "Caused by: "+iae+"unknown setting [a.b]"+advice), "unknown setting [a.b]"},
		"unknown setting on 3.x":  {uncaught("SettingsException[unknown setting [a.b]" + advice + "]"), "unknown setting [a.b]"},
		"suggestion on 3.x":       {uncaught("SettingsException[unknown setting [a.b] did you mean [a.c]?]"), "unknown setting [a.b] did you mean [a.c]?"},
		"bad value": {
			uncaught(iae+"Failed to parse value [x] for setting [a.b]", `Caused by: java.lang.NumberFormatException: For input string: "x"`),
			`Failed to parse value [x] for setting [a.b]; For input string: "x"`,
		},
		"suppressed errors on 2.19": {
			uncaught(iae+"unknown setting [a]"+advice, "\tSuppressed: "+iae+"unknown setting [b]"+advice, "\tSuppressed: "+iae+"unknown secure setting [c]"+advice),
			"unknown setting [a]; unknown setting [b]; unknown secure setting [c]",
		},
		"suppressed errors on 3.x": {
			uncaught("SettingsException[unknown secure setting [a]"+advice+"]", "Caused by: "+settingsException+"unknown secure setting [a]"+advice,
				"\tSuppressed: "+settingsException+"unknown setting [b]"+advice, "\tSuppressed: SettingsException[unknown setting [c]"+advice+"]"),
			"unknown secure setting [a]; unknown setting [b]; unknown setting [c]",
		},
		"nested cause": {
			uncaught("OpenSearchException[failed to bind service]; nested: AccessDeniedException[/data];", "Likely root cause: java.nio.file.AccessDeniedException: /data"),
			"failed to bind service; /data",
		},
		"bootstrap checks": {
			noise + "ERROR: [2] bootstrap checks failed\n[1]: max virtual memory areas vm.max_map_count [65530] is too low\n[2]: memory is not locked\n" +
				"ERROR: OpenSearch did not exit normally - check the logs at /var/log/opensearch/db.log\n[2026-01-02T03:04:06,007][INFO ][o.o.n.Node] [db-0] closed\n",
			"[2] bootstrap checks failed; max virtual memory areas vm.max_map_count [65530] is too low; memory is not locked",
		},
		"out of memory": {noise + "fatal error in thread [main], exiting\njava.lang.OutOfMemoryError: Java heap space" + frame, "Java heap space"},
		"bad JVM option": {
			`Exception in thread "main" java.lang.RuntimeException: starting java failed with [1]` + "\noutput:\n\nerror:\nUnrecognized VM option 'Typo'" + frame,
			"Unrecognized VM option 'Typo'",
		},
		"bad JVM option after a warning of another": {
			`Exception in thread "main" java.lang.RuntimeException: starting java failed with [1]` + "\noutput:\n\nerror:\n" +
				"OpenJDK 64-Bit Server VM warning: Ignoring option Old; support was removed in 24.0\nUnrecognized VM option 'Typo'\n" +
				"Error: Could not create the Java Virtual Machine.\nError: A fatal exception has occurred. Program will exit." + frame,
			"Unrecognized VM option 'Typo'",
		},
		"bad heap":    {"Error occurred during initialization of VM\nInitial heap size set to a larger value\n", "Error occurred during initialization of VM; Initial heap size set to a larger value"},
		"other words": {"one\ntwo\n\n", "exit status 1; last output: two"},
		"silence":     {"", "exit status 1"},
	} {
		assert.Equal(t, test.want, explain(test.output, errors.New("exit status 1")), name)
	}
}

func TestTheReasonNamesUnknownSecrets(t *testing.T) {
	output := uncaught("SettingsException[unknown secure setting [a.b]"+advice+"]", "\tSuppressed: "+iae+"unknown secure setting [c]"+advice)
	assert.Equal(t, []string{"a.b", "c"}, node.UnknownSecrets(explain(output, errKilled)))
}

func TestOutputAndReasonAreBounded(t *testing.T) {
	output := &tail{}
	for range 100 {
		_, _ = fmt.Fprintln(output, strings.Repeat("x", 10<<10))
	}
	_, _ = fmt.Fprintln(output, "ERROR: a"+strings.Repeat("ż", maxReason))
	assert.LessOrEqual(t, len(output.String()), 2*tailSize)
	reason := explain(output.String(), errKilled)
	assert.Len(t, reason, maxReason-1)
	assert.True(t, utf8.ValidString(reason))
}

func FuzzExplain(f *testing.F) {
	f.Add(uncaught("SettingsException[unknown setting [a.b]" + advice + "]"))
	f.Add("ERROR: [1] bootstrap checks failed\n[1]: \xff\n")
	f.Fuzz(func(t *testing.T, output string) {
		reason := explain(output, errKilled)
		assert.LessOrEqual(t, len(reason), maxReason)
		assert.True(t, utf8.ValidString(reason))
		assert.NotContains(t, reason, "\n")
		for _, key := range node.UnknownSecrets(reason) {
			assert.NotEmpty(t, key)
		}
	})
}
