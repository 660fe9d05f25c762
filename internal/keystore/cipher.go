package keystore

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha512"
	"fmt"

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
func derive(salt []byte) (cipher.AEAD, error) {
	key, err := pbkdf2.Key(sha512.New, "", salt, kdfRounds, keySize)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCM(block)
}

func encrypt(plaintext []byte) ([]byte, error) {
	salt, nonce := make([]byte, saltSize), make([]byte, nonceSize)
	rand.Read(salt)
	rand.Read(nonce)
	aead, err := derive(salt)
	if err != nil {
		return nil, err
	}
	return appendField(appendField(appendField(nil, salt), nonce), aead.Seal(nil, nonce, plaintext, salt)), nil
}

func decrypt(box []byte) ([]byte, error) {
	in := cryptobyte.String(box)
	var salt, nonce, ciphertext []byte
	if !readField(&in, &salt) || !readField(&in, &nonce) || !readField(&in, &ciphertext) || !in.Empty() {
		return nil, corrupt("the lengths in its body do not add up")
	}
	if len(salt) != saltSize || len(nonce) != nonceSize {
		return nil, corrupt("its salt or nonce has the wrong size")
	}
	aead, err := derive(salt)
	if err != nil {
		// Only a FIPS-only runtime refuses these parameters; the file may be sound.
		return nil, fmt.Errorf("%w: %w", ErrUnknownFormat, err)
	}
	plaintext, err := aead.Open(nil, nonce, ciphertext, salt)
	if err != nil {
		return nil, corrupt("its body does not decrypt")
	}
	return plaintext, nil
}
