package node

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestJVMOptionsAreReadAsPeopleSaveThem(t *testing.T) {
	for _, text := range []string{
		"-Xss2m\n21-:-Da=b#c",
		"\ufeff-Xss2m\r\n21-:-Da=b#c\r\n",
		"## Stack\n\n\t-Xss2m  # as advised\r  21-:-Da=b#c \n",
		"-Xss2m\u00a0\n21-:-Da=b#c",
	} {
		options, mistakes := ParseJVMOptions(text)
		assert.Empty(t, mistakes, text)
		assert.Equal(t, JVMOptions{"-Xss2m", "21-:-Da=b#c"}, options, text)
	}
}

func TestEachMistakeInJVMOptionsIsNamed(t *testing.T) {
	for want, lines := range map[string][]string{
		"use heap_size": {
			"-Xmx4g", "-Xms4g", "-xmx4G", "21-:-Xmx1g", "-Xmx 4g", "-Xms1g -Xmx1g", "-XX:MaxHeapSize=1g", "-XX:MaxRAMPercentage=75", "-XX:+AggressiveHeap",
		},
		"one option on a line":    {"-Xss2m -Da=b", "-Xss2m,-Da=b", `-Xss2m\n-Da=b`, `-Da="b c"`},
		"put = in place":          {"--add-opens java.base/java.nio=ALL-UNNAMED"},
		"write -OPTION":           {"Xss2m", "- -Xss2m", `"-Xss2m"`, "JAVA_OPTS=-Xss2m"},
		"plain ASCII":             {"–Xss2m"},
		"lower version":           {"21-17:-Xss2m"},
		"drop the comma":          {"-Xss2m,"},
		"not in another file":     {"-XX:VMOptionsFile=/a"},
		"integrate receive-ca":    {"-Djavax.net.ssl.trustStore=/a"},
		"would not run the node":  {"-version", "-jar"},
		"write the file as UTF-8": {"-\x00X\x00"},
		"keep it under 8 KiB":     {"-Da=" + strings.Repeat("b", 8<<10)},
		"keep it to 100":          {strings.Repeat("-ea\n", 101)},
	} {
		for _, line := range lines {
			options, mistakes := ParseJVMOptions(line)
			assert.Nil(t, options)
			assert.ErrorContains(t, errors.Join(mistakes...), want, line)
		}
	}
	_, mistakes := ParseJVMOptions("-Xmx1g\n-Xmn1g\n\n-Dpassword=two words")
	require.Len(t, mistakes, 2)
	assert.EqualError(t, mistakes[1], `line 4: put one option on a line, with no space in it: "-Dpassword"`)
}

func TestAnotherCollectorTakesThePlaceOfG1(t *testing.T) {
	assert.Equal(t, []string{"-Xss2m", "21-:-XX:-UseG1GC", "21-:-XX:+UseZGC"}, JVMOptions{"-Xss2m", "21-:-XX:+UseZGC"}.Lines())
}

func TestTheOptionThatAJVMComplainsOf(t *testing.T) {
	options := JVMOptions{"-XX:+UseZGC", "-XX:+UseZG", "21-:-XX:MaxGCPauseMillis=soon", "-javaagent:/a.jar=b", "-Xwhat"}
	for reason, want := range map[string]string{
		"Unrecognized VM option 'UseZG'; Did you mean '(+/-)UseZGC'?": "-XX:+UseZG",
		"Improperly specified VM option 'MaxGCPauseMillis=soon'":      "21-:-XX:MaxGCPauseMillis=soon",
		"Error opening zip file or JAR manifest missing : /a.jar":     "-javaagent:/a.jar=b",
		"Unrecognized option: -Xwhat":                                 "-Xwhat",
		"unknown setting [a.b]":                                       "",
	} {
		assert.Equal(t, want, options.namedIn(reason).String())
	}
}

func TestOptionsThatHaveServedAreSuspectOnlyOnAnotherVersion(t *testing.T) {
	for epoch, suspect := range map[string]bool{"2.19.1/0": false, "2.19.1/1": false, "3.5.0/0": true} {
		var ledger Ledger
		served := Boot{Inputs: Inputs{JVMOptions: JVMOptions{"-Xss2m"}}, Epoch: "2.19.1/0"}
		ledger.Served(served, verdicts)
		ledger.Blame(Failure{Run: "1", Boot: Boot{Inputs: served.Inputs, Epoch: epoch}, Reason: "no names"}, Inputs{}, verdicts)
		assert.Equal(t, suspect, ledger.Trial.Suspects("-Xss2m"), epoch)
	}
}

func FuzzJVMOptions(f *testing.F) {
	f.Add("-Xss2m # a\r\n21-:-XX:+UseZGC")
	f.Fuzz(func(t *testing.T, text string) {
		options, _ := ParseJVMOptions(text)
		for _, line := range options.Lines() {
			assert.Regexp(t, `^(\d+(-\d*)?:)?-[!-~]+$`, line)
		}
	})
}
