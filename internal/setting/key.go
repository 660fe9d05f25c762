package setting

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

const maxKey = 255

// CheckKey says why key cannot be a setting of a node or a cluster.
func CheckKey(key string) error {
	if len(key) > maxKey {
		return fmt.Errorf("the key is longer than the limit of %d bytes", maxKey)
	}
	for part := range strings.SplitSeq(key, ".") {
		if part == "" || strings.ContainsFunc(part, notInKey) {
			return errors.New("a key is made of letters, digits, _ and -, in parts joined by single dots")
		}
	}
	switch first, _, _ := strings.Cut(key, "."); first {
	case "index":
		return errors.New("put it in an index template, since this is a setting of an index")
	case "archived":
		return errors.New("OpenSearch no longer knows an archived key: remove it")
	case "persistent", "transient":
		return fmt.Errorf("leave out the %q level, which belongs to the API's requests", first)
	}
	return nil
}

func notInKey(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '_' && r != '-'
}

// Check says why the value would not mean the same in opensearch.yml and in
// the API.
func (v Value) Check() error {
	for _, item := range v.items {
		switch {
		case strings.Contains(item, "${"):
			return errors.New(`opensearch.yml would expand "${" and the API would not: write the value out`)
		case !utf8.ValidString(item), strings.ContainsRune(item, 0):
			return errors.New("the value is not text")
		}
	}
	return nil
}
