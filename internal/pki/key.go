package pki

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/youmark/pkcs8"
)

const (
	maxKeyText = 64 << 10
	// Java refuses a longer RSA key than 16384 bits, and handshakes are slow well before.
	minRSABits, maxRSABits = 2048, 8192
	minCurveBits           = 256
)

var (
	keyStart = regexp.MustCompile(`-----BEGIN ((?:[A-Z]+ )?PRIVATE KEY)-----`)
	// oldEncryption matches the headers of a key that OpenSSL has encrypted in its traditional way.
	oldEncryption = regexp.MustCompile(`Proc-Type:\s*4,ENCRYPTED\s+DEK-Info:\s*(\S+)`)

	errWrongPassword = errors.New("cannot decrypt the key: the password is wrong, or the key is damaged")
)

// NormalizeKey checks a private key that a person has given, as PEM or as base64 of PEM,
// and returns it unencrypted in the form that nodes read. No error quotes the key.
func NormalizeKey(text, password string) (keyPEM string, err error) {
	if len(text) > maxKeyText {
		return "", fmt.Errorf("the key has over %d KiB: give one PEM key", maxKeyText>>10)
	}
	block, err := findKey(text)
	if err != nil {
		return "", err
	}
	encrypted := block.Type == "ENCRYPTED "+keyBlock || block.Headers != nil
	switch {
	case encrypted && password == "":
		return "", errors.New("the key is encrypted: give its password")
	case !encrypted && password != "":
		return "", errors.New("the key is not encrypted: leave the password out")
	}
	key, err := parseKey(block, password)
	if err != nil {
		return "", err
	}
	if err := checkStrength(key); err != nil {
		return "", err
	}
	der, err := x509.MarshalPKCS8PrivateKey(key)
	return encodePEM(keyBlock, der), err
}

func findKey(text string) (*pem.Block, error) {
	text = strings.NewReplacer("\ufeff", "", `\r`, " ", `\n`, " ").Replace(text)
	if decoded, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(text), "")); err == nil {
		text = string(decoded)
	}
	starts := keyStart.FindAllStringSubmatch(text, -1)
	if len(starts) != 1 {
		return nil, fmt.Errorf("found %d private keys: give one, as PEM or as base64 of PEM", len(starts))
	}
	block := &pem.Block{Type: starts[0][1]}
	if headers := oldEncryption.FindStringSubmatch(text); headers != nil {
		block.Headers, text = map[string]string{"DEK-Info": headers[1]}, strings.Replace(text, headers[0], "", 1)
	}
	bodies, _ := decodePEM(text, block.Type)
	if len(bodies) != 1 {
		return nil, errors.New("the key is cut short or is not base64: give the whole file")
	}
	block.Bytes = bodies[0]
	return block, nil
}

func parseKey(block *pem.Block, password string) (key crypto.PrivateKey, err error) {
	der, damaged := block.Bytes, errors.New("the key is damaged, or of an unknown kind: give one of RSA, or of ECDSA on P-256, P-384 or P-521")
	if block.Headers != nil {
		//nolint:staticcheck // Such files exist, and reading one makes it no weaker.
		if der, err = x509.DecryptPEMBlock(block, []byte(password)); err != nil {
			return nil, errWrongPassword
		}
		damaged = errWrongPassword
	}
	switch block.Type {
	case "ENCRYPTED " + keyBlock:
		return decryptKey(der, password)
	case keyBlock:
		key, err = x509.ParsePKCS8PrivateKey(der)
	case "RSA " + keyBlock:
		key, err = x509.ParsePKCS1PrivateKey(der)
	case "EC " + keyBlock:
		key, err = x509.ParseECPrivateKey(der)
	default:
		return nil, fmt.Errorf("cannot read the form %.20s: give a key of RSA or ECDSA, as OpenSSL writes it", block.Type)
	}
	if err != nil {
		return nil, damaged
	}
	return key, nil
}

func decryptKey(der []byte, password string) (key crypto.PrivateKey, err error) {
	// The library panics on data that is not whole blocks.
	defer func() {
		if recover() != nil {
			key, err = nil, errWrongPassword
		}
	}()
	switch key, err = pkcs8.ParsePKCS8PrivateKey(der, []byte(password)); {
	case err == nil:
		return key, nil
	case strings.Contains(err.Error(), "supported"):
		return nil, fmt.Errorf("cannot decrypt the key: convert it with openssl pkcs8 -topk8 -v2 aes256: %w", err)
	}
	return nil, errWrongPassword
}

func checkStrength(key crypto.PrivateKey) error {
	switch key := key.(type) {
	case *rsa.PrivateKey:
		if bits := key.N.BitLen(); bits < minRSABits || bits > maxRSABits {
			return fmt.Errorf("the RSA key has %d bits: give one of %d to %d", bits, minRSABits, maxRSABits)
		}
	case *ecdsa.PrivateKey:
		if curve := key.Params(); curve.BitSize < minCurveBits {
			return fmt.Errorf("the curve %s is too weak: give a key on P-256, P-384 or P-521", curve.Name)
		}
	default:
		return errors.New("OpenSearch reads no key of this kind: give one of RSA or ECDSA")
	}
	return nil
}

// key returns the request's key, or else a new one.
func (r Request) key() (crypto.Signer, string, error) {
	if r.KeyPEM == "" {
		return newKey()
	}
	if blocks, _ := decodePEM(r.KeyPEM, keyBlock); len(blocks) == 1 {
		key, err := x509.ParsePKCS8PrivateKey(blocks[0])
		if signer, ok := key.(crypto.Signer); ok && err == nil {
			return signer, r.KeyPEM, nil
		}
	}
	return nil, "", errors.New("its key is damaged")
}
