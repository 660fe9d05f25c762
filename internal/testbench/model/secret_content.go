package model

import (
	"encoding/base64"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
)

// ParseSecretContent reads secret content as the hook tools and the client take
// it: arguments of the forms key=value, key#base64=value and key#file=path,
// and a YAML or JSON file unless its name is empty.
func ParseSecretContent(args []string, file string, readFile func(string) ([]byte, error)) (map[string]string, error) {
	given := map[string]string{}
	if file != "" {
		data, err := readFile(file)
		if err != nil {
			return nil, fmt.Errorf("cannot read secret content: %w", err)
		}
		if yaml.Unmarshal(data, &given) != nil {
			return nil, fmt.Errorf("cannot read secret content: %s is not a YAML or JSON map of strings", file)
		}
		given = copyOf(given)
	}
	for i, arg := range args {
		key, value, _ := strings.Cut(arg, "=")
		if key == "" || value == "" {
			// The argument may be the secret itself.
			return nil, fmt.Errorf("key value number %d not valid: use key=value, with a value", i+1)
		}
		given[key] = value
	}
	content := map[string]string{}
	for key, value := range inOrder(given) {
		data := []byte(value)
		var err error
		if bare, ok := strings.CutSuffix(key, "#base64"); ok {
			key = bare
			data, err = base64.StdEncoding.DecodeString(value)
		} else if bare, ok := strings.CutSuffix(key, "#file"); ok {
			key = bare
			data, err = readFile(value)
		}
		if err != nil {
			return nil, fmt.Errorf("cannot read content for secret key %q: %w", key, err)
		}
		content[key] = string(data)
	}
	return content, checkSecretContent(content)
}
