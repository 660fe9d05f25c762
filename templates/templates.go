// Package templates turns values into configuration files.
package templates

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"sort"
	"strings"
	"text/template"

	"github.com/Masterminds/semver/v3"
)

const commonFolder = "common"

// Set is a tree of templates: a folder "common", and a folder such as "2.19"
// or "3" for each release from which some of them differ.
type Set struct {
	FS fs.FS
	// Release is that of the workload, such as "3.5.0".
	Release string
}

// Render fills the text/template called name plus ".tmpl". It takes it from the
// newest folder that is not newer than the release, or else from "common".
//
// A missing key is an error. Every value that the template prints is quoted
// for the format that the extension of name stands for, so a template writes
// `port: {{.port}}` and no value can add syntax.
func (s Set) Render(name string, data any) ([]byte, error) {
	out, err := s.render(name, data)
	if err != nil {
		return nil, fmt.Errorf("cannot render %s: %w", name, err)
	}
	return out, nil
}

func (s Set) render(name string, data any) ([]byte, error) {
	text, err := s.find(name + ".tmpl")
	if err != nil {
		return nil, err
	}
	funcs := template.FuncMap{quoteFunc: quoterFor(name)}
	parsed, err := template.New(name).Option("missingkey=error").Funcs(funcs).Parse(string(text))
	if err != nil {
		return nil, err
	}
	for _, defined := range parsed.Templates() {
		quoteActions(defined.Root)
	}
	var out bytes.Buffer
	err = parsed.Execute(&out, data)
	return out.Bytes(), err
}

func (s Set) find(file string) ([]byte, error) {
	entries, err := fs.ReadDir(s.FS, ".")
	if err != nil {
		return nil, err
	}
	// A pre-release has the files of its release.
	number, _, _ := strings.Cut(s.Release, "-")
	release, _ := semver.NewVersion(number)
	var folders semver.Collection
	for _, entry := range entries {
		if folder, err := semver.NewVersion(entry.Name()); err == nil && release != nil && !folder.GreaterThan(release) {
			folders = append(folders, folder)
		}
	}
	sort.Sort(sort.Reverse(folders))
	for _, folder := range folders {
		if text, err := fs.ReadFile(s.FS, path.Join(folder.Original(), file)); !errors.Is(err, fs.ErrNotExist) {
			return text, err
		}
	}
	return fs.ReadFile(s.FS, path.Join(commonFolder, file))
}
