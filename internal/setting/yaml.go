package setting

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// The limits of a document. The last three count each use of an alias anew.
const (
	MaxSize     = 256 << 10
	maxDepth    = 16
	maxAliases  = 100
	maxNodes    = 10_000
	maxExpanded = 4 * MaxSize
)

// MaxLargeSize is MaxSize for ParseLarge.
const MaxLargeSize = 2 << 20

type limits struct{ size, depth, aliases, nodes, expanded int }

// Error is a fault at one line of a document.
type Error struct {
	Line int
	// Key is the key at fault, if there is one.
	Key string
	// Problem names the cause and the fix. In the errors of this package it
	// quotes nothing from the document, which may be secret.
	Problem string
}

func (e *Error) Error() string {
	if e.Key == "" {
		return fmt.Sprintf("line %d: %s", e.Line, e.Problem)
	}
	return fmt.Sprintf("line %d: %.120q: %s", e.Line, e.Key, e.Problem)
}

func errorAt(line int, format string, args ...any) *Error {
	return &Error{Line: line, Problem: fmt.Sprintf(format, args...)}
}

// Shape says what a Node holds.
type Shape int

// The shapes of a Node.
const (
	Null Shape = iota
	Scalar
	Sequence
	Mapping
)

// Node is a part of a document, with aliases and merge keys expanded.
type Node struct {
	Kind Shape
	Line int
	// Text is a scalar as it was typed, less its quotes and escapes.
	Text   string
	Items  []*Node
	Fields []Field

	tag      string
	anchored bool
}

// Field is a key of a mapping, with its value.
type Field struct {
	Key   string
	Line  int
	Value *Node
}

// Errorf returns an *Error about the field.
func (f Field) Errorf(format string, args ...any) error {
	return &Error{Line: f.Line, Key: f.Key, Problem: fmt.Sprintf(format, args...)}
}

// Parse reads a YAML or JSON map. An empty document is an empty map. Every
// error is an *Error.
func Parse(text string) (*Node, error) {
	return limits{MaxSize, maxDepth, maxAliases, maxNodes, maxExpanded}.parse(text)
}

// ParseLarge is Parse with room for the bodies of API objects, and for files.
func ParseLarge(text string) (*Node, error) {
	return limits{size: MaxLargeSize, depth: 64, aliases: 10_000, nodes: 200_000, expanded: 4 * MaxLargeSize}.parse(text)
}

func (l limits) parse(text string) (*Node, error) {
	if len(text) > l.size {
		line := strings.Count(text[:l.size], "\n") + 1
		return nil, errorAt(line, "the text is longer than the limit of %d KiB", l.size>>10)
	}
	text = jsonEscapes(normalize(text))
	documents, err := decode(text)
	if err != nil && strings.Contains(text, "\t") {
		// Only now, since such a line may be part of a value.
		text = withoutStrayTabs(text)
		documents, err = decode(text)
	}
	if err != nil {
		return nil, syntaxError(text, err)
	}
	if len(documents) == 0 {
		return &Node{Kind: Mapping, Line: 1}, nil
	}
	if len(documents) > 1 {
		return nil, errorAt(documents[1].Line, "a second document starts here: remove the --- before it")
	}
	root, err := (&expander{limit: l}).node(documents[0], 0)
	if err != nil {
		return nil, err
	}
	if root.Kind != Mapping {
		return nil, errorAt(root.Line, `expected a map: write "key: value", with a space after the colon`)
	}
	return root, nil
}

// expander turns the library's tree into ours, and stops at the first limit
// that it passes, so an alias bomb costs no more than an honest document.
type expander struct {
	limit                 limits
	nodes, aliases, bytes int
}

var knownTags = []string{"!!null", "!!str", "!!bool", "!!int", "!!float", "!!timestamp", "!!binary", "!!seq", "!!map", "!!merge"}

func (e *expander) node(in *yaml.Node, depth int) (*Node, error) {
	if in.Kind == yaml.AliasNode {
		if e.aliases++; e.aliases > e.limit.aliases {
			return nil, errorAt(in.Line, "more than the limit of %d aliases are used: write the values out", e.limit.aliases)
		}
		return e.node(in.Alias, depth)
	}
	e.nodes++
	e.bytes += len(in.Value)
	out := &Node{Line: in.Line, tag: in.ShortTag(), anchored: in.Anchor != ""}
	switch {
	case depth > e.limit.depth:
		return nil, errorAt(in.Line, "nested deeper than the limit of %d levels: use dotted keys", e.limit.depth)
	case e.nodes > e.limit.nodes:
		return nil, errorAt(in.Line, "there are more than the limit of %d keys and values", e.limit.nodes)
	case e.bytes > e.limit.expanded:
		return nil, errorAt(in.Line, "aliases expand to more than the limit of %d KiB", e.limit.expanded>>10)
	case !slices.Contains(knownTags, out.tag):
		return nil, errorAt(in.Line, "put quotes around a value that starts with !")
	case in.Style == 0 && (strings.HasPrefix(in.Value, noBreakSpace) || strings.Contains(in.Value, ":"+noBreakSpace)):
		return nil, errorAt(in.Line, noBreakProblem)
	case in.Kind == yaml.MappingNode:
		out.Kind = Mapping
		return out, e.fields(out, in.Content, depth+1)
	case in.Kind == yaml.SequenceNode:
		out.Kind = Sequence
		for _, child := range in.Content {
			item, err := e.node(child, depth+1)
			if err != nil {
				return nil, err
			}
			out.Items = append(out.Items, item)
		}
	case out.tag != "!!null":
		out.Kind, out.Text = Scalar, in.Value
	}
	return out, nil
}

func (e *expander) fields(out *Node, content []*yaml.Node, depth int) error {
	seen := lines{}
	var merged []*Node
	for pair := range slices.Chunk(content, 2) {
		key, keyErr := e.node(pair[0], depth)
		if keyErr != nil {
			return keyErr
		}
		if key.Kind != Scalar {
			return errorAt(key.Line, "a key must be a name: put quotes around a value that starts with { or [")
		}
		value, err := e.node(pair[1], depth)
		if err != nil {
			return err
		}
		field := Field{Key: key.Text, Line: key.Line, Value: value}
		if err := seen.add(field); err != nil {
			return err
		}
		switch {
		case key.tag != "!!merge":
			out.Fields = append(out.Fields, field)
		case value.Kind == Sequence:
			merged = value.Items
		default:
			merged = []*Node{value}
		}
	}
	for _, source := range merged {
		if source.Kind != Mapping {
			return errorAt(source.Line, "only a map can be merged with <<")
		}
		for _, field := range source.Fields {
			if seen.add(field) == nil {
				out.Fields = append(out.Fields, field)
			}
		}
	}
	return nil
}

// lines holds the line at which each key was first seen.
type lines map[string]int

func (l lines) add(f Field) error {
	if first, ok := l[f.Key]; ok {
		return f.Errorf("the key is already set on line %d: remove one of them", first)
	}
	l[f.Key] = f.Line
	return nil
}

// Flatten returns the leaves of a mapping under their dotted keys, in the
// order they were written. An empty mapping is a leaf.
func (n *Node) Flatten() ([]Field, error) {
	var leaves []Field
	seen := lines{}
	var walk func(prefix string, fields []Field) error
	walk = func(prefix string, fields []Field) error {
		for _, field := range fields {
			field.Key = prefix + field.Key
			var err error
			switch {
			case len(field.Key) > maxKey:
				err = field.Errorf("the key is longer than the limit of %d bytes", maxKey)
			case len(field.Value.Fields) > 0:
				err = walk(field.Key+".", field.Value.Fields)
			default:
				leaves = append(leaves, field)
				err = seen.add(field)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	if err := walk("", n.Fields); err != nil {
		return nil, err
	}
	return leaves, nil
}

// Value returns a scalar or a list of scalars as a value, and nil for null.
// A bare True or FALSE becomes the one spelling that OpenSearch accepts.
func (n *Node) Value() (*Value, error) {
	switch n.Kind {
	case Null:
		return nil, nil //nolint:nilnil // Nil is the value that deletes a key.
	case Scalar:
		return new(Text(n.settingText())), nil
	case Sequence:
		items := make([]string, len(n.Items))
		for i, item := range n.Items {
			if item.Kind != Scalar {
				return nil, errors.New("a list may hold only single values: put quotes around each")
			}
			items[i] = item.settingText()
		}
		return new(List(items...)), nil
	default:
		return nil, errors.New("expected a value or a list, not a map")
	}
}

func (n *Node) settingText() string {
	if n.tag == "!!bool" {
		return strings.ToLower(n.Text)
	}
	return n.Text
}

// Bool reads the words that people use for on and off, in any case.
func Bool(text string) (value, ok bool) {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true, true
	case "false", "no", "off":
		return false, true
	}
	return false, false
}
