package model

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"
)

type action struct {
	schema   *jsonschema.Schema
	defaults map[string]any
}

func (c *Charm) parseActions(data []byte) error {
	var declared map[string]map[string]any
	if err := yaml.Unmarshal(data, &declared); err != nil {
		return err
	}
	c.actions = map[string]action{}
	for name, keys := range inOrder(declared) {
		if !validLabelName.MatchString(name) || reserved(name) {
			return fmt.Errorf("%q is not a valid action name", name)
		}
		a, err := compileAction(keys)
		if err != nil {
			return fmt.Errorf("action %q: %w", name, err)
		}
		c.actions[name] = a
	}
	return nil
}

func compileAction(keys map[string]any) (action, error) {
	schema := copyOf(keys)
	schema["type"] = "object"
	if params := schema["params"]; params != nil {
		schema["properties"] = params
	}
	if required, ok := schema["required"].([]any); ok && len(required) == 0 {
		delete(schema, "required")
	}
	text, err := json.Marshal(schema)
	if err != nil {
		return action{}, err
	}
	if bytes.Contains(text, []byte(`"$ref":`)) || bytes.Contains(text, []byte(`"$schema":`)) {
		return action{}, errors.New("$ref and $schema are not allowed")
	}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return action{}, err
	}
	const url = "charm:///action"
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft4)
	if err := compiler.AddResource(url, document); err != nil {
		return action{}, err
	}
	compiled, err := compiler.Compile(url)
	return action{schema: compiled, defaults: defaultsOf(schema)}, err
}

func defaultsOf(schema map[string]any) map[string]any {
	defaults := map[string]any{}
	properties, _ := schema["properties"].(map[string]any)
	for name, property := range properties {
		property, _ := property.(map[string]any)
		if value, ok := property["default"]; ok {
			defaults[name] = value
		} else if nested := defaultsOf(property); len(nested) > 0 {
			defaults[name] = nested
		}
	}
	return defaults
}

// prepare validates what the operator gave, and then adds the defaults.
func (a action) prepare(params map[string]any) (map[string]any, error) {
	text, err := json.Marshal(copyOf(params))
	if err != nil {
		return nil, err
	}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	if err := a.schema.Validate(document); err != nil {
		// The first line names only the schema's made-up URL.
		_, causes, _ := strings.Cut(err.Error(), "\n- ")
		return nil, fmt.Errorf("validation failed: %s", strings.ReplaceAll(strings.ReplaceAll(causes, "at '': ", ""), "\n- ", "; "))
	}
	return withDefaults(params, a.defaults), nil
}

func withDefaults(params, defaults map[string]any) map[string]any {
	result := copyOf(params)
	for name, value := range defaults {
		given, ok := result[name]
		givenMap, givenIsMap := given.(map[string]any)
		defaultMap, defaultIsMap := value.(map[string]any)
		if !ok {
			result[name] = value
		} else if givenIsMap && defaultIsMap {
			result[name] = withDefaults(givenMap, defaultMap)
		}
	}
	return result
}

// SetNested stores a value under a path of keys, as "a.b=c" means in action
// parameters and results. It replaces whatever is in the way.
func SetNested(tree map[string]any, path []string, value any) {
	for _, key := range path[:len(path)-1] {
		branch, ok := tree[key].(map[string]any)
		if !ok {
			branch = map[string]any{}
			tree[key] = branch
		}
		tree = branch
	}
	tree[path[len(path)-1]] = value
}
