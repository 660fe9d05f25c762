package configfile

import (
	"strings"

	"opensearch-charm/internal/setting"
)

// OptionSource is the name of the files option as a source. No plugin can have it.
const OptionSource = "files option"

// Source is what a plugin, or the files option, declares.
type Source struct {
	Name string
	// Files has nil for one that is to stay as it is, since its declaration has a mistake.
	// With no map, the source leaves alone what another application declared.
	Files map[string]Content
	// Partial says that the source may want more than Files has.
	Partial bool
}

// Content is what a file is to hold.
type Content interface {
	// SHA256 is "" unless the file is large.
	SHA256() string
	Read() ([]byte, error)
}

// Text is the content of a file in the option.
type Text string

// SHA256 implements Content.
func (Text) SHA256() string { return "" }

// Read implements Content.
func (t Text) Read() ([]byte, error) { return []byte(t), nil }

// ReadOption reads as much of the option as it can.
func ReadOption(text string) (source Source, mistakes []error) {
	source.Name = OptionSource
	if strings.TrimSpace(text) == "" {
		return source, nil
	}
	root, err := setting.ParseLarge(text)
	if err != nil {
		source.Partial = true
		return source, []error{err}
	}
	source.Files = map[string]Content{}
	for _, field := range root.Fields {
		if err := CheckPath(field.Key); err != nil {
			// It may be a slip in the path of a file that is there.
			source.Partial, mistakes = true, append(mistakes, field.Errorf("%v", err))
		} else if field.Value.Kind != setting.Scalar {
			source.Files[field.Key] = nil
			mistakes = append(mistakes, field.Errorf(`give its text, as "path: |" with the lines indented below`))
		} else {
			// OpenSearch would take the mark of a pasted file for part of its first word.
			source.Files[field.Key] = Text(strings.TrimPrefix(field.Value.Text, "\ufeff"))
		}
	}
	return source, mistakes
}
