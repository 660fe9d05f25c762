package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"opensearch-charm/internal/testbench/local"
)

// path resolves a path as the client would.
func (s *session) path(file string) string {
	if filepath.IsAbs(file) {
		return file
	}
	return filepath.Join(s.request.Dir, file)
}

// readFile reads one of the client's files, or its input for "-".
func (s *session) readFile(file string) ([]byte, error) {
	if file == "-" {
		return io.ReadAll(s.In)
	}
	return os.ReadFile(s.path(file))
}

func (s *session) confirm(question string) error {
	fmt.Fprintf(s.Err, "%s\nContinue [y/N]? ", question)
	answer, _ := bufio.NewReader(s.In).ReadString('\n') // No answer means no.
	if answer = strings.ToLower(strings.TrimSpace(answer)); answer != "y" && answer != "yes" {
		return errors.New("aborted: answer y, or add --no-prompt")
	}
	return nil
}

func keyValues(args []string) (map[string]string, error) {
	values := map[string]string{}
	for _, arg := range args {
		key, value, ok := strings.Cut(arg, "=")
		if !ok || key == "" {
			return nil, fmt.Errorf("expected \"key=value\", got %q", arg)
		}
		if _, repeated := values[key]; repeated {
			return nil, fmt.Errorf("key %q specified more than once", key)
		}
		values[key] = value
	}
	return values, nil
}

// settings reads an application's options from a YAML file, if one is named,
// and then from arguments of the forms key=value and key=@file.
func (s *session) settings(app, file string, args []string) (map[string]string, error) {
	values, err := keyValues(args)
	if err != nil {
		return nil, err
	}
	for key, value := range values {
		if name, ok := strings.CutPrefix(value, "@"); ok {
			data, err := s.readFile(name)
			if err != nil {
				return nil, fmt.Errorf("cannot read the value of option %q: %w", key, err)
			}
			values[key] = string(data)
		}
	}
	if file == "" {
		return values, nil
	}
	data, err := s.readFile(file)
	if err != nil {
		return nil, fmt.Errorf("cannot read settings: %w", err)
	}
	var apps map[string]map[string]string
	if yaml.Unmarshal(data, &apps) != nil || apps[app] == nil {
		return nil, fmt.Errorf("no settings found for %q in %s: put plain values under the key %q", app, file, app)
	}
	maps.Copy(apps[app], values)
	return apps[app], nil
}

func (s *session) resources(args []string) (local.Resources, error) {
	values, err := keyValues(args)
	return local.Resources{Values: values, Dir: s.request.Dir, Images: s.request.Images}, err
}

var validSize = regexp.MustCompile(`^(\d+(?:\.\d+)?)([MGT]?)$`)

// parseMemory finds mem among constraints, in bytes. The others that Juju has on
// Kubernetes mean nothing on one machine.
func parseMemory(constraints []string) (int64, error) {
	values, err := keyValues(strings.Fields(strings.Join(constraints, " ")))
	if err != nil {
		return 0, fmt.Errorf("malformed constraint: %w", err)
	}
	var memory int64
	for key, value := range values {
		switch key {
		case "arch", "cpu-power", "tags", "zones":
		case "mem":
			match := validSize.FindStringSubmatch(value)
			if match == nil {
				return 0, fmt.Errorf("bad \"mem\" constraint %q: use a number with an optional M, G or T", value)
			}
			size, err := strconv.ParseFloat(match[1], 64)
			if size *= map[string]float64{"": 1, "M": 1, "G": 1 << 10, "T": 1 << 20}[match[2]]; err != nil || size > 1<<40 {
				return 0, fmt.Errorf("bad \"mem\" constraint %q: it is too large", value)
			}
			memory = int64(math.Ceil(size)) << 20
		default:
			return 0, fmt.Errorf("unknown constraint %q: use mem, cpu-power, arch, tags or zones", key)
		}
	}
	return memory, nil
}
