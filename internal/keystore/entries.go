package keystore

import (
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"golang.org/x/crypto/cryptobyte"
)

// ValidName says why OpenSearch would refuse name for an entry, or returns nil.
func ValidName(name string) error {
	switch {
	case name == "":
		return errors.New("a keystore entry's name is empty")
	case len(name) > math.MaxUint16:
		return fmt.Errorf("keystore entry name %.40q... is longer than %d bytes", name, math.MaxUint16)
	case strings.ContainsFunc(name, forbiddenInName):
		return fmt.Errorf("keystore entry name %.100q may hold only ASCII letters, digits, '_', '-' and '.'", name)
	}
	return nil
}

func forbiddenInName(r rune) bool {
	return !strings.ContainsRune("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.", r)
}

func marshalEntries(entries Entries) ([]byte, error) {
	data := binary.BigEndian.AppendUint32(nil, uint32(len(entries))) //nolint:gosec // Encode refuses a file over maxFileSize.
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		if err := ValidName(name); err != nil {
			return nil, err
		}
		data = binary.BigEndian.AppendUint16(data, uint16(len(name))) //nolint:gosec // ValidName bounds the length.
		data = appendField(append(data, name...), entries[name])
	}
	return data, nil
}

// unmarshalEntries quotes nothing in its errors: in a damaged list, what stands
// in a name's place may be part of a secret.
func unmarshalEntries(plaintext []byte) (Entries, error) {
	in := cryptobyte.String(plaintext)
	var count uint32
	if !in.ReadUint32(&count) {
		return nil, corrupt("it has no entry count")
	}
	entries := Entries{}
	for range count {
		var (
			name  cryptobyte.String
			value []byte
		)
		if !in.ReadUint16LengthPrefixed(&name) || !readField(&in, &value) {
			return nil, corrupt("an entry is cut short")
		}
		if ValidName(string(name)) != nil {
			return nil, corrupt("an entry has an invalid name")
		}
		if _, seen := entries[string(name)]; seen {
			return nil, corrupt("two entries have the same name")
		}
		// Clipped, so that appending to one value cannot overwrite the next.
		entries[string(name)] = slices.Clip(value)
	}
	if !in.Empty() {
		return nil, corrupt("data follows its last entry")
	}
	return entries, nil
}
