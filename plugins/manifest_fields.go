package plugins

import (
	"errors"
	"strings"

	"opensearch-charm/internal/setting"
)

// reader takes the value of one field of a manifest.
type reader func(node *setting.Node) error

// readFields reads a map strictly: each key must have a reader.
func readFields(node *setting.Node, readers registry[reader]) error {
	return eachField(func(field setting.Field) error {
		read, ok := readers[field.Key]
		if !ok {
			return errors.New("unknown field: use one of " + strings.Join(readers.names(), ", "))
		}
		if field.Value.Kind == setting.Null {
			return nil
		}
		return read(field.Value)
	})(node)
}

// eachField reads a map with keys of the author's choice. An error that has no
// line yet gets that of its field.
func eachField(read func(setting.Field) error) reader {
	return func(node *setting.Node) error {
		if node.Kind != setting.Mapping {
			return errors.New("must be a map")
		}
		for _, field := range node.Fields {
			if err := read(field); errors.As(err, new(*setting.Error)) {
				return err
			} else if err != nil {
				return field.Errorf("%v", err)
			}
		}
		return nil
	}
}

func intoText(into *string, checks ...func(string) error) reader {
	return func(node *setting.Node) error {
		if node.Kind != setting.Scalar {
			return errors.New("must be a single value")
		}
		for _, check := range checks {
			if err := check(node.Text); err != nil {
				return err
			}
		}
		*into = node.Text
		return nil
	}
}

func intoBool(into *bool) reader {
	return func(node *setting.Node) error {
		var ok bool
		if *into, ok = setting.Bool(node.Text); !ok {
			return errors.New("must be true or false")
		}
		return nil
	}
}

func intoValue(into **Value) reader {
	return func(node *setting.Node) (err error) {
		if *into, err = node.Value(); *into != nil {
			return (*into).Check()
		}
		return err
	}
}

// later leaves a field to be read by other code.
func later(*setting.Node) error { return nil }
