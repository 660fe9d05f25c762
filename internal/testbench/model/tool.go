package model

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"
)

// ErrNeedsStdin asks the caller of [Hook.Call] to try again with stdin. Clients
// match its text.
var ErrNeedsStdin = errors.New("hook tool requires stdin, none supplied")

// Request is one call of a hook tool.
type Request struct {
	Name string
	Args []string
	// Stdin counts only if StdinSet is true.
	Stdin    []byte
	StdinSet bool
	// ReadFile opens the files that arguments name. By default it is os.ReadFile.
	ReadFile func(path string) ([]byte, error)
}

// Response is what a hook tool printed, and its exit code.
type Response struct {
	Code           int
	Stdout, Stderr []byte
}

// tools maps a name to a function that declares the tool's flags, calls parse,
// and returns what to print.
var tools = map[string]func(*call) (any, error){
	"action-fail":             (*call).actionFail,
	"action-get":              (*call).actionGet,
	"action-log":              (*call).actionLog,
	"action-set":              (*call).actionSet,
	"application-version-set": (*call).applicationVersionSet,
	"close-port":              (*call).closePort,
	"config-get":              (*call).configGet,
	"credential-get":          (*call).credentialGet,
	"goal-state":              (*call).goalState,
	"is-leader":               (*call).isLeaderTool,
	"juju-log":                (*call).jujuLog,
	"juju-reboot":             (*call).jujuReboot,
	"leader-get":              (*call).leaderGet,
	"leader-set":              (*call).leaderSet,
	"network-get":             (*call).networkGet,
	"open-port":               (*call).openPort,
	"opened-ports":            (*call).openedPorts,
	"relation-get":            (*call).relationGet,
	"relation-ids":            (*call).relationIDs,
	"relation-list":           (*call).relationList,
	"relation-model-get":      (*call).relationModelGet,
	"relation-set":            (*call).relationSet,
	"resource-get":            (*call).resourceGet,
	"secret-add":              (*call).secretAdd,
	"secret-get":              (*call).secretGet,
	"secret-grant":            (*call).secretGrant,
	"secret-ids":              (*call).secretIDs,
	"secret-info-get":         (*call).secretInfoGet,
	"secret-remove":           (*call).secretRemove,
	"secret-revoke":           (*call).secretRevoke,
	"secret-set":              (*call).secretSet,
	"state-delete":            (*call).stateDelete,
	"state-get":               (*call).stateGet,
	"state-set":               (*call).stateSet,
	"status-get":              (*call).statusGet,
	"status-set":              (*call).statusSet,
	"storage-add":             (*call).storageAdd,
	"storage-get":             (*call).storageGet,
	"storage-list":            (*call).storageList,
	"unit-get":                (*call).unitGet,
}

// ToolNames lists the hook tools.
func ToolNames() []string { return sortedKeys(tools) }

// Tool runs a hook tool as its program would, and returns what that prints.
func (h *Hook) Tool(name string, args []string, stdin []byte) (stdout, stderr []byte, code int) {
	response, err := h.Call(Request{Name: name, Args: args, Stdin: stdin, StdinSet: true})
	if err != nil {
		response = failure(1, err)
	}
	return response.Stdout, response.Stderr, response.Code
}

// Call runs a hook tool as the agent's socket does. An error is one of the
// protocol: an unknown tool, a hook that has ended, or [ErrNeedsStdin].
func (h *Hook) Call(request Request) (Response, error) {
	defer h.m.read()()
	tool := tools[request.Name]
	switch {
	case h.u.running != h:
		return Response{}, fmt.Errorf("bad request: %w", errHookEnded)
	case tool == nil:
		return Response{}, fmt.Errorf("bad request: unknown command: %s", request.Name)
	case request.ReadFile == nil:
		request.ReadFile = os.ReadFile
	}
	c := &call{Hook: h, request: request, flags: pflag.NewFlagSet(request.Name, pflag.ContinueOnError)}
	c.flags.SetOutput(io.Discard)
	value, err := tool(c)
	if errors.Is(err, ErrNeedsStdin) {
		return Response{}, ErrNeedsStdin
	}
	h.calls = append(h.calls, append([]string{request.Name}, request.Args...))
	var stdout []byte
	if err == nil {
		stdout, err = c.render(value)
	}
	if _, ok := errors.AsType[usageError](err); ok {
		return failure(2, err), nil
	}
	if err != nil {
		return failure(1, err), nil
	}
	return Response{Stdout: stdout}, nil
}

func failure(code int, err error) Response {
	return Response{Code: code, Stderr: []byte("ERROR " + err.Error() + "\n")}
}

// usageError is a mistake in a tool's arguments.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// call is one run of a hook tool.
type call struct {
	*Hook
	request Request
	flags   *pflag.FlagSet
	args    []string
	format  string
}

const anyNumber = 1 << 30

// parse reads the flags, and checks the number of other arguments.
func (c *call) parse(most int) error {
	if err := c.flags.Parse(c.request.Args); err != nil {
		if flag, ok := strings.CutPrefix(err.Error(), "unknown flag: "); ok {
			return usagef("option provided but not defined: %s", flag)
		}
		return usageError{err}
	}
	if c.args = c.flags.Args(); len(c.args) > most {
		return usagef("unrecognized args: %q", c.args[most:])
	}
	return nil
}

// parseQuery is parse for a tool that prints a value.
func (c *call) parseQuery(most int) error {
	c.flags.StringVar(&c.format, "format", "smart", "")
	if err := c.parse(most); err != nil {
		return err
	}
	if c.format != "smart" && c.format != "json" && c.format != "yaml" {
		return usagef("invalid value %q for option --format: unknown format %q", c.format, c.format)
	}
	return nil
}

// arg returns an argument, or "" if there are too few.
func (c *call) arg(i int) string {
	if i < len(c.args) {
		return c.args[i]
	}
	return ""
}

func (c *call) render(value any) ([]byte, error) {
	if c.format == "json" {
		text, err := json.Marshal(value)
		return append(text, '\n'), err
	}
	if c.format == "yaml" {
		return ToYAML(value)
	}
	var text string
	switch v := value.(type) {
	case nil:
	case string:
		text = v
	case []string:
		text = strings.Join(v, "\n")
	case bool:
		text = map[bool]string{true: "True", false: "False"}[v]
	default:
		return ToYAML(value)
	}
	if text == "" {
		return nil, nil
	}
	return []byte(text + "\n"), nil
}

// ToYAML renders a value as Juju's YAML output, by its JSON field names.
func ToYAML(value any) ([]byte, error) {
	text, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	var plain any
	if err := yaml.Unmarshal(text, &plain); err != nil {
		return nil, err
	}
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	err = errors.Join(encoder.Encode(plain), encoder.Close())
	return out.Bytes(), err
}

// keyValues reads a YAML map from a file, if one is named, and then key=value
// arguments over it.
func (c *call) keyValues(file string) (map[string]string, error) {
	var values map[string]string
	if file != "" {
		data, err := c.input(file)
		if err == nil {
			err = yaml.Unmarshal(data, &values)
		}
		if err != nil {
			return nil, err
		}
	}
	values = copyOf(values)
	for _, arg := range c.args {
		key, value, ok := strings.Cut(arg, "=")
		if !ok || key == "" {
			return nil, usagef(`expected "key=value", got %q`, arg)
		}
		values[key] = value
	}
	return values, nil
}

func (c *call) input(file string) ([]byte, error) {
	switch {
	case file != "-":
		return c.request.ReadFile(file)
	case !c.request.StdinSet:
		return nil, ErrNeedsStdin
	}
	return c.request.Stdin, nil
}

// lookup gives the whole map for no key, and nil for a key that it lacks.
func lookup[V any](values map[string]V, key string) any {
	if key == "" || key == "-" {
		return copyOf(values)
	}
	if value, ok := values[key]; ok {
		return value
	}
	return nil
}
