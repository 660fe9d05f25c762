// Command reference writes the manual's page of options and actions from
// config.yaml and actions.yaml. Run it with "make docs".
package main

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const page = "docs/reference/options-and-actions.md"

type parameter struct {
	Type        string
	Default     yaml.Node
	Description string
	Enum        []string
}

type action struct {
	Description string
	Params      map[string]parameter
	Required    []string
}

func main() {
	text, err := render(os.DirFS("."))
	if err == nil {
		err = os.WriteFile(page, []byte(text), 0o644)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "error: cannot write", page+":", err)
		os.Exit(1)
	}
}

func render(root fs.FS) (string, error) {
	var (
		config  struct{ Options map[string]parameter }
		actions map[string]action
		out     strings.Builder
	)
	if err := errors.Join(read(root, "config.yaml", &config), read(root, "actions.yaml", &actions)); err != nil {
		return "", err
	}
	out.WriteString("# Options and actions\n\n`make docs` writes this page from `config.yaml` and `actions.yaml`.\n\n## Options\n\n")
	writeTable(&out, "Option", config.Options, nil)
	out.WriteString("\n## Actions\n")
	for _, name := range slices.Sorted(maps.Keys(actions)) {
		action := actions[name]
		fmt.Fprintf(&out, "\n### `%s`\n\n%s\n", name, prose(action.Description))
		if len(action.Params) > 0 {
			out.WriteString("\n")
			writeTable(&out, "Parameter", action.Params, action.Required)
		}
	}
	return out.String(), nil
}

func read[T any](root fs.FS, file string, into *T) error {
	data, err := fs.ReadFile(root, file)
	if err != nil {
		return err
	}
	return yaml.Unmarshal(data, into)
}

func writeTable(out *strings.Builder, kind string, parameters map[string]parameter, required []string) {
	fmt.Fprintf(out, "| %s | Type | Default | Meaning |\n| --- | --- | --- | --- |\n", kind)
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		p, fallback := parameters[name], ""
		if len(p.Enum) > 0 {
			p.Type = "`" + strings.Join(p.Enum, "` or `") + "`"
		}
		if slices.Contains(required, name) {
			fallback = "required"
		} else if p.Default.Value != "" {
			fallback = "`" + p.Default.Value + "`"
		}
		fmt.Fprintf(out, "| `%s` | %s | %s | %s |\n", name, p.Type, fallback, prose(p.Description))
	}
}

// prose puts plain text on one line of Markdown.
func prose(text string) string {
	return strings.NewReplacer("|", `\|`, "*", `\*`, "<", `\<`).Replace(strings.Join(strings.Fields(text), " "))
}
