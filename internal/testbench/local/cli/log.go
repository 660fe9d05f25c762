package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"opensearch-charm/internal/testbench/model"
)

// logFilter is what the flags of debug-log let through.
type logFilter struct {
	include, exclude, modules []string
	level                     string
}

func (s *session) debugLog() *cobra.Command {
	var filter logFilter
	var replay, noTail bool
	var lines, limit uint
	var cmd *cobra.Command
	cmd = s.command("debug-log", "Print the model's log, and follow it", 0, 0, func(ctx context.Context, _ []string) error {
		if cmd.Flags().Changed("lines") && (noTail || replay || limit > 0) {
			return errors.New("--lines follows the log from near its end, so it takes no --no-tail, --replay or --limit: try --limit alone")
		}
		if limit > 0 {
			lines, noTail = limit, true
		}
		filter.level = strings.ToUpper(filter.level)
		if !slices.Contains(model.LogLevels(), filter.level) {
			return fmt.Errorf("level %q is not one of %s", filter.level, strings.Join(model.LogLevels(), ", "))
		}
		read := 0
		err := s.poll(ctx, func() (bool, error) {
			entries := s.model.Log(read)
			backlog := read == 0
			read += len(entries)
			entries = slices.DeleteFunc(entries, func(e model.LogEntry) bool { return !filter.shows(e) })
			if backlog && !replay {
				entries = lastOf(entries, lines)
			} else if limit > 0 {
				entries = entries[:min(uint(len(entries)), limit)]
			}
			var text strings.Builder
			for _, e := range entries {
				fmt.Fprintf(&text, "%s: %s %s %s %s\n", logSource(e), e.Time.Format(time.TimeOnly), e.Level, e.Module, e.Message)
			}
			if text.Len() == 0 {
				return noTail, nil
			}
			_, err := fmt.Fprint(s.Out, text.String())
			return noTail, err
		})
		if errors.Is(err, context.Canceled) {
			return nil
		}
		return err
	})
	flags := cmd.Flags()
	flags.BoolVar(&replay, "replay", false, "start at the beginning")
	flags.BoolVar(&noTail, "no-tail", false, "stop at the end")
	flags.UintVarP(&lines, "lines", "n", 10, "start this many lines from the end")
	flags.UintVar(&limit, "limit", 0, "show this many lines, and stop")
	flags.StringArrayVarP(&filter.include, "include", "i", nil, "show only this unit or application")
	flags.StringArrayVarP(&filter.exclude, "exclude", "x", nil, "hide this unit or application")
	flags.StringArrayVar(&filter.modules, "include-module", nil, "show only this module and those below it")
	flags.StringVarP(&filter.level, "level", "l", "DEBUG", "the lowest level to show")
	return cmd
}

func lastOf[T any](entries []T, count uint) []T {
	return entries[uint(len(entries))-min(uint(len(entries)), count):]
}

func logSource(e model.LogEntry) string {
	if e.Unit == "" {
		return "controller-0"
	}
	return model.Tag(e.Unit)
}

func (f logFilter) shows(e model.LogEntry) bool {
	app, _, _ := strings.Cut(e.Unit, "/")
	names := func(pattern string) bool {
		return slices.ContainsFunc([]string{e.Unit, app, logSource(e)}, func(name string) bool {
			matched, _ := path.Match(pattern, name) // A malformed pattern matches nothing.
			return matched
		})
	}
	holds := func(module string) bool { return strings.HasPrefix(e.Module+".", module+".") }
	return slices.Index(model.LogLevels(), e.Level) >= slices.Index(model.LogLevels(), f.level) &&
		(len(f.include) == 0 || slices.ContainsFunc(f.include, names)) && !slices.ContainsFunc(f.exclude, names) &&
		(len(f.modules) == 0 || slices.ContainsFunc(f.modules, holds))
}

type historyView struct {
	Status  string    `json:"status"`
	Message string    `json:"message,omitempty"`
	Since   time.Time `json:"since"`
	Type    string    `json:"type"`
}

func (s *session) showStatusLog() *cobra.Command {
	var f format
	var kind string
	var count uint
	cmd := s.command("show-status-log UNIT", "Show the statuses that a unit has had, and so its hooks", 1, 1, func(_ context.Context, args []string) error {
		if !slices.Contains([]string{"unit", "workload", "juju-unit"}, kind) {
			return fmt.Errorf("unexpected status type %q: use unit, workload or juju-unit", kind)
		}
		spec, err := s.model.Pod(args[0])
		history := s.model.History(cmp.Or(spec.Unit, args[0]))
		if len(history) == 0 {
			return err
		}
		history = slices.DeleteFunc(history, func(e model.HistoryEntry) bool { return kind != "unit" && kind != e.Type })
		views := []historyView{}
		rows := [][]string{{"Time", "Type", "Status", "Message"}}
		for _, e := range lastOf(history, count) {
			views = append(views, historyView{e.State, e.Message, e.Since, e.Type})
			rows = append(rows, []string{formatTime(e.Since), e.Type, e.State, e.Message})
		}
		if f.name == formatTabular {
			return writeTable(s.Out, rows)
		}
		return f.write(s.Out, views)
	})
	cmd.Flags().StringVar(&kind, "type", "unit", "workload, juju-unit for the agent, or unit for both")
	cmd.Flags().UintVarP(&count, "number", "n", 20, "how many of the latest to show")
	return f.addTo(cmd, formatTabular)
}
