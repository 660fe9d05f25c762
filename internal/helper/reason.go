package helper

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// tail keeps the end of a program's output.
type tail struct {
	mu   sync.Mutex
	text []byte
}

const tailSize = 128 << 10

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, p...)
	if len(t.text) > 2*tailSize {
		t.text = slices.Clone(t.text[len(t.text)-tailSize:])
	}
	return len(p), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.text)
}

// explainedError is a program's failure in its own words.
type explainedError struct {
	error
	reason string
}

func (e explainedError) Error() string { return e.reason }
func (e explainedError) Unwrap() error { return e.error }

// explain gives the error of the program that wrote the output its reason.
func (t *tail) explain(exit error) error {
	if exit == nil {
		return nil
	}
	return explainedError{exit, explain(t.String(), exit)}
}

const maxReason = 2000

// explain picks from the output of a failed start the words that say why.
func explain(output string, exit error) string {
	if reason := jvmRefusal(output); reason != "" {
		return shorten(reason)
	}
	var (
		// The class names of a line such as "Caused by: a.B: c.D: message".
		// OpenSearch's own exceptions also print as "B[message]; nested: D[cause];".
		exception = regexp.MustCompile(`^(?:(?:Caused by|Likely root cause|Suppressed): |Exception in thread "[^"]*" )?` +
			`(?:(?:[\w.$]+(?:Exception|Error): )*\w+Exception\[(.+?)\](?:; nested: .*|;)?|(?:[\w.$]+(?:Exception|Error): )+(.+))$`)
		// How OpenSearch's tools, its bootstrap checks and the JVM complain.
		complaint = regexp.MustCompile(`^(?:ERROR: (.+)|\[\d+\]: (.+)|((?:Error|Invalid|Unrecognized|Improperly|Initial heap|Could not|Too small|There is insufficient) .+))`)
		fatal     = regexp.MustCompile(`(?:uncaught exception in thread \[main\]|fatal error in thread \[|ERROR: \[\d+\] bootstrap checks failed)`)
		advice    = regexp.MustCompile(` please check that any required plugins are installed.*`)
	)
	// Errors from before the fatal one are beside the point. That one is told
	// twice, and only the log's telling has the errors that it suppressed.
	if at := fatal.FindStringIndex(output); at != nil {
		output = output[at[0]:]
	}
	var reasons []string
	last := ""
	for line := range strings.Lines(output) {
		line = strings.TrimSpace(line)
		if line == "" || strings.HasPrefix(line, "at ") || strings.Contains(line, "did not exit normally") {
			continue
		}
		last = line
		match := exception.FindStringSubmatch(line)
		if match == nil {
			match = complaint.FindStringSubmatch(line)
		}
		if match == nil {
			continue
		}
		reason := advice.ReplaceAllString(strings.Join(match[1:], ""), "")
		if !slices.ContainsFunc(reasons, func(known string) bool { return strings.Contains(known, reason) }) {
			reasons = append(reasons, reason)
		}
	}
	if len(reasons) == 0 {
		reasons = append(reasons, exit.Error())
		if last != "" {
			reasons = append(reasons, "last output: "+last)
		}
	}
	return shorten(strings.Join(reasons, "; "))
}

// jvmRefusal returns what a JVM said of its options when OpenSearch's script tried them
// out, or "". A warning may name an option that is not at fault.
func jvmRefusal(output string) string {
	told := regexp.MustCompile(`(?s)starting java failed with \[\d+\]\n(.*?)\n\s+at org\.opensearch\.`).FindStringSubmatch(output)
	if told == nil {
		return ""
	}
	filler := regexp.MustCompile(`(?im)^(?:output|error):$|^.*\bwarning\b.*|^\s+at .*|Error: (?:Could not create the Java|A fatal exception).*|Error occurred during initialization of VM`)
	var lines []string
	for line := range strings.Lines(filler.ReplaceAllString(told[1], "")) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "; ")
}

func shorten(reason string) string {
	return strings.ToValidUTF8(reason[:min(len(reason), maxReason)], "")
}
