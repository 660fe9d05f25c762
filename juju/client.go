package juju

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"unicode/utf8"
)

// Runner runs one hook tool. It returns an error only if the tool could not
// be run at all.
type Runner interface {
	Run(tool string, args []string, stdin []byte) (Output, error)
}

// Output is what a hook tool printed, and its exit code.
type Output struct {
	Code           int
	Stdout, Stderr []byte
}

// Client calls the hook tools for one hook. It asks for each fact once, and a
// write drops the facts that it outdates. It is not safe for concurrent use.
type Client struct {
	Hook
	runner Runner
	facts  map[string]fact
	// secretSet says that this hook has given some secret new content.
	secretSet bool
	cache     secretCache
}

type fact struct {
	out []byte
	err error
}

// NewClient returns a client for one hook.
func NewClient(hook Hook, runner Runner) *Client {
	return &Client{Hook: hook, runner: runner, facts: map[string]fact{}}
}

func (c *Client) run(stdin []byte, tool string, args ...string) ([]byte, error) {
	out, err := c.runner.Run(tool, args, stdin)
	if err != nil {
		return nil, &ToolError{Tool: tool, Code: -1, Message: err.Error()}
	}
	if out.Code != 0 {
		message := strings.TrimPrefix(strings.TrimSpace(string(out.Stderr)), "ERROR ")
		return nil, &ToolError{Tool: tool, Code: out.Code, Message: message}
	}
	return out.Stdout, nil
}

// runWithInput passes values on standard input, where no other process sees
// them and no size limit of an argument applies.
func (c *Client) runWithInput(values map[string]string, tool string, args ...string) error {
	if err := checkText(values, tool); err != nil {
		return err
	}
	_, err := c.run(yamlMap(values), tool, append(args, "--file", "-")...)
	return err
}

// checkText refuses bytes that Juju would take, but give back changed.
func checkText(values map[string]string, tool string) error {
	for key, value := range values {
		if !utf8.ValidString(key) || !utf8.ValidString(value) {
			return fmt.Errorf("cannot pass %q to %s: it is not UTF-8 text: encode it, as with base64", key, tool)
		}
	}
	return nil
}

// yamlMap writes a flow map in ASCII. JSON would not do: Juju parses the input
// as YAML, which refuses or folds some characters that JSON leaves bare.
func yamlMap(values map[string]string) []byte {
	out := []byte("{")
	for key, value := range values {
		out = fmt.Appendf(out, "? %+q : %+q,", key, value)
	}
	return append(out, '}')
}

func factKey(words ...string) string {
	return strings.Join(words, "\x00") + "\x00"
}

func (c *Client) once(tool string, args ...string) ([]byte, error) {
	key := factKey(append([]string{tool}, args...)...)
	known, ok := c.facts[key]
	if !ok {
		known.out, known.err = c.run(nil, tool, args...)
		c.facts[key] = known
	}
	return known.out, known.err
}

// forget drops the facts whose command starts with the given words.
func (c *Client) forget(words ...string) {
	prefix := factKey(words...)
	maps.DeleteFunc(c.facts, func(key string, _ fact) bool { return strings.HasPrefix(key, prefix) })
}

// ForgetFailures makes the questions that Juju failed to answer be asked again.
// It is for a hook that waits.
func (c *Client) ForgetFailures() {
	maps.DeleteFunc(c.facts, func(_ string, known fact) bool { return known.err != nil })
}

const jsonFormat = "--format=json"

// read decodes a tool's answer anew for each caller, who may then change it.
func read[T any](c *Client, tool string, args ...string) (T, error) {
	var value T
	err := c.decode(&value, tool, args...)
	return value, err
}

func (c *Client) decode(into any, tool string, args ...string) error {
	out, err := c.once(tool, append(args, jsonFormat)...)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(out, into); err != nil {
		return fmt.Errorf("cannot decode the answer of %s: %w", tool, err)
	}
	return nil
}

// Config decodes the application's options into a struct or map, as
// encoding/json would.
func (c *Client) Config(into any) error {
	return c.decode(into, "config-get")
}

// Level is the severity of a log line.
type Level string

// The levels of juju debug-log.
const (
	Debug   Level = "DEBUG"
	Info    Level = "INFO"
	Warning Level = "WARNING"
	Error   Level = "ERROR"
)

// Logf writes to the unit's log. A line that cannot be written is dropped.
func (c *Client) Logf(level Level, format string, args ...any) {
	_, _ = c.run(nil, "juju-log", "--log-level", string(level), "--", clip(fmt.Sprintf(format, args...), maxArgument))
}

// maxArgument stays below Linux's limit of 128 KiB for one argument.
const maxArgument = 120 << 10

// clip makes text fit for an argument list.
func clip(text string, limit int) string {
	text = strings.ReplaceAll(text, "\x00", "")
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-3], "") + "..."
}
