package plugins

import (
	"encoding/json"

	"opensearch-charm/internal/object"
)

// ObjectID names an API object by its Kind, which is a key of the objects option, and its Name.
type ObjectID = object.ID

// Object is what a plugin wants under one name: a Body, the Secrets that go into it
// by JSON pointer, and whether to Adopt one that somebody else has made.
type Object = object.Object

// NewObject returns an object whose body is a value as JSON. One that gives no map
// is reported like any other bad object.
func NewObject(body any) *Object {
	encoded, _ := json.Marshal(body) //nolint:errchkjson // An empty body is refused later.
	return &Object{Body: encoded}
}
