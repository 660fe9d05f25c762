// Package stored gives a version to the JSON that the charm keeps, so that a
// later release can migrate it and an earlier one does not overwrite it.
package stored

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
)

// ErrNewer means that a later release of the charm wrote the data.
var ErrNewer = errors.New("written by a newer release: refresh to that one")

// Format is a type that is stored.
type Format interface {
	// FormatVersion is the version that this release writes.
	FormatVersion() int
}

type envelope[T any] struct {
	Version int `json:"version"`
	Data    T   `json:"data"`
}

// Encode returns the same bytes for equal values.
func Encode[T Format](value T) []byte {
	return marshal(envelope[T]{value.FormatVersion(), value})
}

// Decode reads what Encode wrote. No data gives the zero value.
func Decode[T Format](data []byte) (T, error) {
	var value T
	if len(data) == 0 {
		return value, nil
	}
	var outer envelope[json.RawMessage]
	if err := json.Unmarshal(data, &outer); err != nil {
		return value, err
	}
	if outer.Version > value.FormatVersion() {
		return value, ErrNewer
	}
	err := json.Unmarshal(outer.Data, &value)
	return value, err
}

// Digest returns a short fingerprint of values that are no secrets.
func Digest(values ...any) string {
	sum := sha256.Sum256(marshal(values))
	return hex.EncodeToString(sum[:12])
}

func marshal(value any) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(fmt.Sprintf("internal error: cannot encode %T: %v", value, err))
	}
	return data
}
