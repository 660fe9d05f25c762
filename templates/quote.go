package templates

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strings"
	"text/template/parse"
	"unicode"
	"unicode/utf16"
)

const quoteFunc = "_quote"

var errNoValue = errors.New("value is missing")

// quoteActions pipes each action that prints through the quoting function.
func quoteActions(list *parse.ListNode) {
	if list == nil {
		return
	}
	for _, node := range list.Nodes {
		var branch *parse.BranchNode
		switch node := node.(type) {
		case *parse.ActionNode:
			if len(node.Pipe.Decl) == 0 {
				quote := parse.NewIdentifier(quoteFunc).SetPos(node.Pos)
				node.Pipe.Cmds = append(node.Pipe.Cmds, &parse.CommandNode{NodeType: parse.NodeCommand, Pos: node.Pos, Args: []parse.Node{quote}})
			}
			continue
		case *parse.IfNode:
			branch = &node.BranchNode
		case *parse.RangeNode:
			branch = &node.BranchNode
		case *parse.WithNode:
			branch = &node.BranchNode
		default:
			continue
		}
		quoteActions(branch.List)
		quoteActions(branch.ElseList)
	}
}

func quoterFor(name string) func(any) (string, error) {
	quote := quoteLine
	switch path.Ext(name) {
	case ".yml", ".yaml":
		quote = quoteYAML
	case ".json":
		quote = quoteJSON
	case ".properties":
		quote = quoteProperty
	case ".sh":
		quote = quoteShell
	}
	return func(value any) (string, error) {
		if value == nil {
			return "", errNoValue
		}
		return quote(value)
	}
}

func quoteJSON(value any) (string, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return strings.TrimSuffix(out.String(), "\n"), err
}

// quoteYAML writes JSON in ASCII, since YAML parsers refuse or fold some of the
// characters that JSON leaves bare.
func quoteYAML(value any) (string, error) {
	text, err := quoteJSON(value)
	var out strings.Builder
	for _, r := range text {
		switch {
		case r < unicode.MaxASCII:
			out.WriteRune(r)
		case r <= 0xffff:
			fmt.Fprintf(&out, `\u%04x`, r)
		default:
			fmt.Fprintf(&out, `\U%08x`, r)
		}
	}
	return out.String(), err
}

func quoteProperty(value any) (string, error) { //nolint:unparam // Every format has this signature.
	var out strings.Builder
	for _, unit := range utf16.Encode([]rune(fmt.Sprint(value))) {
		switch r := rune(unit); {
		case r < ' ' || r >= unicode.MaxASCII:
			fmt.Fprintf(&out, `\u%04x`, r)
		case strings.ContainsRune(`\ =:#!`, r):
			out.WriteString(`\` + string(r))
		default:
			out.WriteRune(r)
		}
	}
	return out.String(), nil
}

func quoteShell(value any) (string, error) {
	text := fmt.Sprint(value)
	if strings.ContainsRune(text, 0) {
		return "", errors.New("value holds a NUL character, which a shell cannot quote")
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'", nil
}

// quoteLine serves formats that are lines of text, with no way to escape.
func quoteLine(value any) (string, error) {
	text := fmt.Sprint(value)
	if strings.ContainsFunc(text, func(r rune) bool { return r != '\t' && unicode.IsControl(r) }) {
		return "", errors.New("value holds a line break or control character, which this format cannot quote")
	}
	return text, nil
}
