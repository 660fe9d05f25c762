package node

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"opensearch-charm/internal/stored"
)

// JVMOptions are the lines of the jvm_options option, in order. Each is one option,
// perhaps behind the versions of Java that it is for, as in "21-:-Xss2m".
type JVMOptions []string

// Each copy of the inputs in a databag holds them.
const (
	maxJVMOptions     = 100
	maxJVMOptionsSize = 8 << 10
)

// ParseJVMOptions reads the option. It returns every mistake, or else the lines.
func ParseJVMOptions(text string) (JVMOptions, []error) {
	if len(text) > maxJVMOptionsSize {
		return nil, []error{fmt.Errorf("it has %d bytes: keep it under 8 KiB", len(text))}
	}
	if strings.ContainsRune(text, 0) {
		return nil, []error{errors.New("it looks like UTF-16: write the file as UTF-8")}
	}
	var options JVMOptions
	var mistakes []error
	for i, line := range strings.Split(strings.NewReplacer("\ufeff", "", "\r\n", "\n", "\r", "\n").Replace(text), "\n") {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		line = regexp.MustCompile(`\s+#.*`).ReplaceAllString(line, "")
		if err := checkJVMOption(line); err != nil {
			mistakes = append(mistakes, fmt.Errorf("line %d: %w: %.60q", i+1, err, ShowJVMOption(line)))
		}
		options = append(options, line)
	}
	if len(options) > maxJVMOptions {
		return nil, []error{fmt.Errorf("it has %d options: keep it to %d", len(options), maxJVMOptions)}
	}
	if len(mistakes) > 0 {
		return nil, mistakes
	}
	return options, nil
}

// cutVersions splits a line into its prefix, such as "21-:", and its option.
func cutVersions(line string) (prefix, option string) {
	prefix = regexp.MustCompile(`^\d{1,3}(-\d{0,3})?:`).FindString(line)
	return prefix, line[len(prefix):]
}

func checkJVMOption(line string) error {
	prefix, option := cutVersions(line)
	from, to, _ := strings.Cut(strings.TrimSuffix(prefix, ":"), "-")
	first, _ := strconv.Atoi(from)
	last, open := strconv.Atoi(to)
	matches := func(pattern string) bool { return regexp.MustCompile(pattern).MatchString(option) }
	switch {
	case matches(`(?i)^-(X?m[sx]([\d\s=:]|$)|XX:[+-]?((Max|Min|Initial)(HeapSize|RAM(Percentage|Fraction)?)|DefaultMaxRAMFraction|AggressiveHeap|ErgoHeapSizeLimit)\b)`):
		return errors.New("use heap_size for the heap")
	case strings.ContainsFunc(option, func(r rune) bool { return r > unicode.MaxASCII || unicode.IsControl(r) && r != '\t' }):
		return errors.New("use plain ASCII, with - for a dash")
	case !matches(`^-\S`):
		return errors.New("write -OPTION, or 21-:-OPTION for Java 21 and later")
	case open == nil && last < first:
		return errors.New("put the lower version of Java first")
	case matches(`^--[\w-]+\s+[^-\s]`):
		return errors.New("put = in place of the space")
	// OpenSearch's script splits a line at its spaces, whatever the quotes.
	case matches(`\s|([,;]|\\n)-[XD]`):
		return errors.New("put one option on a line, with no space in it")
	case strings.HasSuffix(option, ","):
		return errors.New("drop the comma at the end")
	case matches(`^-XX:(Flags|VMOptionsFile)=`):
		return errors.New("put the options here, not in another file")
	case matches(`^-Djavax\.net\.ssl\.trustStore`):
		return errors.New("integrate receive-ca-cert, as the charm owns the trust store")
	case matches(`^(--?(version|help|jar|cp|classpath|class-path|m|module|dry-run|list-modules)(=|$)|-[h?X]$|-Xshare:dump$)`):
		return errors.New("remove it, since Java would not run the node")
	}
	return nil
}

// ShowJVMOption returns a line for a status. A property's value may be a password.
func ShowJVMOption(line string) string {
	return regexp.MustCompile(`(-D[^=\s]*)=.*`).ReplaceAllString(line, "$1")
}

// Lines returns what goes into the node's file. Every image chooses G1, and the JVM
// refuses two collectors, so a line that chooses another also turns that off.
func (o JVMOptions) Lines() []string {
	var lines []string
	for _, line := range o {
		if prefix, option := cutVersions(line); regexp.MustCompile(`^-XX:\+Use(Z|Shenandoah|Parallel|Serial)GC$`).MatchString(option) {
			lines = append(lines, prefix+"-XX:-UseG1GC")
		}
		lines = append(lines, line)
	}
	return lines
}

// Without returns the lines that others lacks.
func (o JVMOptions) Without(others JVMOptions) JVMOptions {
	return slices.DeleteFunc(slices.Clone(o), func(line string) bool { return slices.Contains(others, line) })
}

// Digest stands for the value of each line that is withheld, since another line may be its cure.
func (o JVMOptions) Digest() string { return stored.Digest(o) }

// String names the first few lines, for a status.
func (o JVMOptions) String() string {
	const most = 4
	var shown []string
	for _, line := range o[:min(most, len(o))] {
		shown = append(shown, ShowJVMOption(line))
	}
	if len(o) > most {
		shown = append(shown, fmt.Sprintf("and %d more", len(o)-most))
	}
	return strings.Join(shown, " ")
}

// namedIn returns the lines that the JVM's complaint speaks of: by the name of a flag,
// the file of an agent, or else the whole option.
func (o JVMOptions) namedIn(reason string) JVMOptions {
	reason = regexp.MustCompile(`Did you mean '[^']*'`).ReplaceAllString(reason, "")
	return slices.DeleteFunc(slices.Clone(o), func(line string) bool {
		_, name := cutVersions(line)
		if match := regexp.MustCompile(`^-(?:XX:[+-]?|javaagent:|agentpath:|agentlib:)([^=]+)`).FindStringSubmatch(name); match != nil {
			name = match[1]
		}
		return !regexp.MustCompile(`(^|\W)` + regexp.QuoteMeta(name) + `($|\W)`).MatchString(reason)
	})
}

// JVMOptions returns those that the files hold.
func (b Boot) JVMOptions() JVMOptions { return b.Inputs.JVMOptions.Without(b.WithheldJVMOptions) }

// jvmDigest is equal for the same options on the same version, and empty for none.
func (b Boot) jvmDigest() string {
	if len(b.JVMOptions()) == 0 {
		return ""
	}
	version, _, _ := strings.Cut(b.Epoch, "/")
	return stored.Digest(version, b.JVMOptions())
}

// Unanswered is since when a node has not answered with JVM options that it has never
// served with. It spans runs, since an option may end each one just after it is up.
type Unanswered struct {
	// Options is a digest of them, and of the epoch.
	Options string    `json:"options"`
	Since   time.Time `json:"since"`
}

// FormatVersion implements stored.Format.
func (Unanswered) FormatVersion() int { return 1 }
