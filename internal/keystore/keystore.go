// Package keystore reads and writes the bytes of an opensearch.keystore file,
// which spares a JVM start for each change. It does no I/O.
//
// The file is three layers, each in its own source file: a checksummed frame
// (frame.go) around an encrypted box (cipher.go) around the entries (entries.go).
package keystore

import (
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
)

// Seed names the random entry that every keystore holds. A node that finds it
// missing rewrites the file, so carry it over from Decode to Encode.
const Seed = "keystore.seed"

const (
	seedLength = 20
	// maxFileSize is far above any real keystore, whose largest entries are
	// key files, and keeps every length within Java's signed integers.
	maxFileSize = 64 << 20
)

// The errors of Decode wrap exactly one of these.
var (
	// ErrUnknownFormat means that the file has another format version.
	// It may be sound: leave it to opensearch-keystore.
	ErrUnknownFormat = errors.New("unknown keystore format")
	// ErrPassword means that the file is sound but needs a password.
	ErrPassword = errors.New("keystore is protected by a password")
	// ErrCorrupt means that the file is damaged or is no keystore.
	ErrCorrupt = errors.New("keystore is corrupt")
)

// Entries maps the name of a secure setting to its value: UTF-8 for a string
// setting, any bytes for a file setting.
type Entries map[string][]byte

// Decode returns the entries of a keystore file. It allocates in proportion to
// len(data), whatever lengths the file claims.
func Decode(data []byte) (Entries, error) {
	box, err := unframe(data)
	if err != nil {
		return nil, err
	}
	plaintext, err := decrypt(box)
	if err != nil {
		return nil, err
	}
	return unmarshalEntries(plaintext)
}

// Encode returns a keystore file with no password that holds the entries, and
// a new Seed if they have none. It does not modify entries.
//
// Each call uses a new salt and nonce, so to learn whether a file needs writing, compare
// entries and not bytes.
func Encode(entries Entries) ([]byte, error) {
	seeded := Entries{Seed: []byte(rand.Text()[:seedLength])}
	maps.Copy(seeded, entries)
	plaintext, err := marshalEntries(seeded)
	if err != nil {
		return nil, fmt.Errorf("cannot encode keystore: %w", err)
	}
	box, err := encrypt(plaintext)
	if err != nil {
		return nil, fmt.Errorf("cannot encrypt keystore: %w", err)
	}
	data := frame(box)
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("cannot encode keystore: it would exceed %d MiB; remove or shrink entries", maxFileSize>>20)
	}
	return data, nil
}

func corrupt(reason string) error {
	return fmt.Errorf("%w: %s", ErrCorrupt, reason)
}
