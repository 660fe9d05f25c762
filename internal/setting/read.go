package setting

import (
	"encoding/base64"
	"errors"
	"strings"
)

// Entry is one key of the settings or the secure_settings option.
type Entry struct {
	Key  string
	Line int
	// Value is nil where the document says null.
	Value *Value
}

// Read returns the settings of a document, in the order they were written. If some
// are wrong it returns the others, and an *Error for each: see Errors.
func Read(text string) ([]Entry, error) {
	root, err := Parse(text)
	if err != nil {
		return nil, err
	}
	return entries(root, func(field Field) (*Value, error) {
		if err := CheckKey(field.Key); err != nil {
			return nil, err
		}
		value, err := field.Value.Value()
		if value != nil {
			err = value.Check()
		}
		return value, err
	})
}

// ReadSecure returns the keystore entries of a document, each a single text
// exactly as typed. Its errors quote no key either, since a slip of the hand
// can turn a secret into one.
func ReadSecure(text string) ([]Entry, error) {
	root, err := Parse(text)
	var found []Entry
	if err == nil {
		found, err = entries(root, secureValue)
	}
	for _, fault := range Errors(err) {
		if fault, ok := errors.AsType[*Error](fault); ok {
			fault.Key = ""
		}
	}
	return found, err
}

// Errors takes apart what errors.Join has put together.
func Errors(err error) []error {
	joined, ok := err.(interface{ Unwrap() []error })
	switch {
	case err == nil:
		return nil
	case !ok:
		return []error{err}
	}
	var all []error
	for _, part := range joined.Unwrap() {
		all = append(all, Errors(part)...)
	}
	return all
}

func secureValue(field Field) (*Value, error) {
	switch node := field.Value; {
	case node.anchored:
		return nil, errors.New("put quotes around a value that starts with &")
	case node.Kind != Scalar:
		return nil, errors.New("a keystore entry needs a single value: give one in quotes, or remove the line")
	case node.tag == "!!binary":
		data, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(node.Text), ""))
		if err != nil {
			return nil, errors.New("a !!binary value must be base64")
		}
		return new(Text(string(data))), nil
	default:
		return new(Text(node.Text)), nil
	}
}

func entries(root *Node, valueOf func(Field) (*Value, error)) ([]Entry, error) {
	fields, err := root.Flatten()
	if err != nil {
		return nil, err
	}
	var (
		found  []Entry
		faults []error
	)
	for _, field := range fields {
		if field.Value.Kind == Mapping {
			continue
		}
		value, err := valueOf(field)
		if err != nil {
			faults = append(faults, field.Errorf("%v", err))
			continue
		}
		found = append(found, Entry{Key: field.Key, Line: field.Line, Value: value})
	}
	return found, errors.Join(faults...)
}
