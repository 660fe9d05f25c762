package plugins

import (
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/template/parse"

	"opensearch-charm/internal/setting"
)

// templateV1 compiles the templates of format 1. They have the syntax of Go's
// pipelines, but we run them ourselves: text/template would add its own
// functions, which change between releases, and loops, and would flatten lists.
type templateV1 struct {
	options []Option
	// secure allows secrets, which must never reach a setting.
	secure bool
}

// expression gives a value, or nil if it uses an option that is not set.
type expression func(Input) (*Value, error)

const maxRendered = 1 << 20

// functionV1 is a function of format 1. None is ever added or changed: that
// takes a new format.
type functionV1 struct {
	arguments int
	call      func(args []Value) (Value, error)
}

var functionsV1 = registry[functionV1]{
	"lower": {1, func(args []Value) (Value, error) { return setting.Text(strings.ToLower(args[0].String())), nil }},
	"upper": {1, func(args []Value) (Value, error) { return setting.Text(strings.ToUpper(args[0].String())), nil }},
	"not": {1, func(args []Value) (Value, error) {
		on, ok := setting.Bool(args[0].String())
		if !ok {
			return Value{}, errors.New("not takes true or false")
		}
		return setting.Text(strconv.FormatBool(!on)), nil
	}},
	"join": {2, func(args []Value) (Value, error) {
		separator, items := args[0].String(), args[1].Items()
		if len(separator)*len(items)+len(args[1].String()) > maxRendered {
			return Value{}, errTooLong
		}
		return setting.Text(strings.Join(items, separator)), nil
	}},
	"base64decode": {1, func(args []Value) (Value, error) {
		data, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(args[0].String()), ""))
		if err != nil {
			return Value{}, errors.New("base64decode takes base64")
		}
		return setting.Text(string(data)), nil
	}},
	// These two have no call, as they do not work on plain values.
	"default": {arguments: 2},
	"secret":  {arguments: 2},
}

var errTooLong = fmt.Errorf("the value is longer than the limit of %d KiB", maxRendered>>10)

func constant(value Value) expression {
	return func(Input) (*Value, error) { return &value, nil }
}

// apply returns the expression of a call, which is unset if an argument is.
func apply(args []expression, call func([]Value) (Value, error)) expression {
	return func(in Input) (*Value, error) {
		values := make([]Value, len(args))
		size := 0
		for i, arg := range args {
			value, err := arg(in)
			if value == nil || err != nil {
				return nil, err
			}
			if size += len(value.String()); size > maxRendered {
				return nil, errTooLong
			}
			values[i] = *value
		}
		result, err := call(values)
		return &result, err
	}
}

// compile reads a template, or a list of them.
func (t templateV1) compile(source Value) (expression, error) {
	items, err := compileAll(source.Items(), t.text)
	if err != nil {
		return nil, err
	}
	if !source.IsList() {
		return items[0], nil
	}
	return apply(items, func(values []Value) (Value, error) {
		var all []string
		for _, value := range values {
			all = append(all, value.Items()...)
		}
		return setting.List(all...), nil
	}), nil
}

func compileAll[T any](sources []T, compile func(T) (expression, error)) ([]expression, error) {
	compiled := make([]expression, len(sources))
	for i, source := range sources {
		var err error
		if compiled[i], err = compile(source); err != nil {
			return nil, err
		}
	}
	return compiled, nil
}

func (t templateV1) text(source string) (expression, error) {
	if !strings.Contains(source, "{{") {
		return constant(setting.Text(source)), nil
	}
	tree, trees := parse.New("value"), map[string]*parse.Tree{}
	tree.Mode = parse.SkipFuncCheck
	if _, err := tree.Parse(source, "", "", trees); err != nil {
		return nil, err
	}
	if len(trees) != 1 || trees["value"] != tree {
		return nil, errors.New("a template cannot define others")
	}
	parts, err := compileAll(tree.Root.Nodes, t.node)
	if err != nil {
		return nil, err
	}
	if len(parts) == 1 {
		return parts[0], nil
	}
	return apply(parts, singles(func(values []Value) (Value, error) {
		var text strings.Builder
		for _, value := range values {
			text.WriteString(value.String())
		}
		return setting.Text(text.String()), nil
	})), nil
}

// singles keeps lists from a call that would take them for text.
func singles(call func([]Value) (Value, error)) func([]Value) (Value, error) {
	return func(values []Value) (Value, error) {
		if slices.ContainsFunc(values, Value.IsList) {
			return Value{}, errors.New("the template uses a list as text: pass it to join first")
		}
		return call(values)
	}
}

func (t templateV1) node(node parse.Node) (expression, error) {
	switch n := node.(type) {
	case *parse.TextNode:
		return constant(setting.Text(string(n.Text))), nil
	case *parse.StringNode:
		return constant(setting.Text(n.Text)), nil
	case *parse.NumberNode, *parse.BoolNode:
		return constant(setting.Text(n.String())), nil
	case *parse.FieldNode:
		option, err := t.option(n)
		if err == nil && option.Type == SecretOption {
			err = fmt.Errorf(`read the secret option with {{ secret .%s "key" }}`, option.Name)
		}
		return func(in Input) (*Value, error) { return in.Option(option.Name), nil }, err
	case *parse.ActionNode:
		return t.node(n.Pipe)
	case *parse.PipeNode:
		if len(n.Decl) == 0 {
			return t.pipeline(n.Cmds)
		}
	}
	return nil, fmt.Errorf("a template has options, literals and functions only, not %.40q", node)
}

func (t templateV1) option(field *parse.FieldNode) (Option, error) {
	at := slices.IndexFunc(t.options, func(o Option) bool { return "."+o.Name == field.String() })
	if at < 0 {
		return Option{}, fmt.Errorf("%.80s is not among the manifest's options", field)
	}
	return t.options[at], nil
}

// pipeline passes the result of each command to the next, as its last argument.
func (t templateV1) pipeline(commands []*parse.CommandNode) (expression, error) {
	var piped []expression
	for _, command := range commands {
		var result expression
		var err error
		if name, ok := command.Args[0].(*parse.IdentifierNode); ok {
			result, err = t.call(name.Ident, command.Args[1:], piped)
		} else if len(command.Args) > 1 || piped != nil {
			err = fmt.Errorf("%.40q is no function", command.Args[0])
		} else {
			result, err = t.node(command.Args[0])
		}
		if err != nil {
			return nil, err
		}
		piped = []expression{result}
	}
	return piped[0], nil
}

func (t templateV1) call(name string, nodes []parse.Node, piped []expression) (expression, error) {
	function, ok := functionsV1[name]
	if !ok {
		return nil, fmt.Errorf("unknown function %.40q: use one of %s", name, strings.Join(functionsV1.names(), ", "))
	}
	if len(nodes)+len(piped) != function.arguments {
		return nil, fmt.Errorf("%s takes %d arguments", name, function.arguments)
	}
	if name == "secret" {
		return t.secret(nodes)
	}
	args, err := compileAll(nodes, t.node)
	if err != nil {
		return nil, err
	}
	args = append(args, piped...)
	switch name {
	case "default":
		return func(in Input) (*Value, error) {
			if value, err := args[1](in); value != nil || err != nil {
				return value, err
			}
			return args[0](in)
		}, nil
	case "join":
		return apply(args, function.call), nil
	}
	return apply(args, singles(function.call)), nil
}

func (t templateV1) secret(nodes []parse.Node) (expression, error) {
	if !t.secure {
		return nil, errors.New("anyone can read a setting: use secret under keystore only")
	}
	usage := errors.New(`write {{ secret .option "key" }}, with an option of type secret`)
	field, isField := nodes[0].(*parse.FieldNode)
	key, isText := nodes[len(nodes)-1].(*parse.StringNode)
	if !isField || !isText {
		return nil, usage
	}
	option, err := t.option(field)
	if err != nil || option.Type != SecretOption {
		return nil, usage
	}
	return func(in Input) (*Value, error) {
		if in.Option(option.Name) == nil {
			return nil, nil //nolint:nilnil // Nil is an unset value.
		}
		text, err := in.Secret(option.Name, key.Text)
		return Text(text), err
	}, nil
}
