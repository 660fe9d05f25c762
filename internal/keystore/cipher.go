package keystore

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha512"
	"fmt"
	"slices"

	"golang.org/x/crypto/cryptobyte"
)

const (
	saltSize  = 64
	nonceSize = 12
	keySize   = 16
	kdfRounds = 10_000
)

// derive makes the cipher from the empty password. That hides nothing: it is the
// file's owner and mode that keep the entries secret.
func (e *Editor) derive(salt []byte) error {
	key, err := pbkdf2.Key(sha512.New, "", salt, kdfRounds, keySize)
	if err != nil {
		return err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return err
	}
	e.salt = slices.Clone(salt)
	e.aead, err = cipher.NewGCM(block)
	return err
}

func (e *Editor) encrypt(plaintext []byte) ([]byte, error) {
	if e.aead == nil {
		salt := make([]byte, saltSize)
		rand.Read(salt)
		if err := e.derive(salt); err != nil {
			return nil, err
		}
	}
	nonce := make([]byte, nonceSize)
	rand.Read(nonce)
	box := appendField(appendField(nil, e.salt), nonce)
	return appendField(box, e.aead.Seal(nil, nonce, plaintext, e.salt)), nil
}

func (e *Editor) decrypt(box []byte) ([]byte, error) {
	in := cryptobyte.String(box)
	var salt, nonce, ciphertext []byte
	if !readField(&in, &salt) || !readField(&in, &nonce) || !readField(&in, &ciphertext) || !in.Empty() {
		return nil, corrupt("the lengths in its body do not add up")
	}
	if len(salt) != saltSize || len(nonce) != nonceSize {
		return nil, corrupt("its salt or nonce has the wrong size")
	}
	if err := e.derive(salt); err != nil {
		// Only a FIPS-only runtime refuses these parameters; the file may be sound.
		return nil, fmt.Errorf("%w: %w", ErrUnknownFormat, err)
	}
	plaintext, err := e.aead.Open(nil, nonce, ciphertext, salt)
	if err != nil {
		return nil, corrupt("its body does not decrypt")
	}
	return plaintext, nil
}
