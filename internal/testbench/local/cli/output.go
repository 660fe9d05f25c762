package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"opensearch-charm/internal/testbench/model"
)

const (
	formatJSON    = "json"
	formatYAML    = "yaml"
	formatTabular = "tabular"
	formatPlain   = "plain"
)

// format is the value of --format.
type format struct {
	name    string
	allowed []string
}

// addTo gives a command --format, with JSON, YAML and a default.
func (f *format) addTo(cmd *cobra.Command, standard string) *cobra.Command {
	f.name, f.allowed = standard, slices.Compact([]string{standard, formatYAML, formatJSON})
	cmd.Flags().Var(f, "format", "one of "+strings.Join(f.allowed, ", "))
	return cmd
}

func (f *format) String() string { return f.name }

func (f *format) Type() string { return "format" }

func (f *format) Set(name string) error {
	if !slices.Contains(f.allowed, name) {
		return fmt.Errorf("use one of %s", strings.Join(f.allowed, ", "))
	}
	f.name = name
	return nil
}

// write prints a value as JSON if that was asked for, and otherwise as YAML.
func (f *format) write(out io.Writer, value any) error {
	if f.name == formatJSON {
		return json.NewEncoder(out).Encode(value)
	}
	text, err := model.ToYAML(value)
	if err == nil {
		_, err = out.Write(text)
	}
	return err
}

// writeTable prints rows in columns, with no padding at the end of a line.
func writeTable(out io.Writer, rows [][]string) error {
	var aligned strings.Builder
	columns := tabwriter.NewWriter(&aligned, 0, 1, 2, ' ', 0)
	for _, row := range rows {
		fmt.Fprintln(columns, strings.ReplaceAll(strings.Join(row, "\t"), "\n", " "))
	}
	if err := columns.Flush(); err != nil {
		return err
	}
	for line := range strings.Lines(aligned.String()) {
		if _, err := fmt.Fprintln(out, strings.TrimRight(line, " \n")); err != nil {
			return err
		}
	}
	return nil
}

func formatTime(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Format("02 Jan 2006 15:04:05Z07:00")
}
