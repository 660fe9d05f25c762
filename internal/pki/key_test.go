package pki

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/youmark/pkcs8"
)

func keyText(tb testing.TB, key crypto.PrivateKey, password string) string {
	tb.Helper()
	der, err := pkcs8.MarshalPrivateKey(key, []byte(password), nil)
	require.NoError(tb, err)
	if password != "" {
		return encodePEM("ENCRYPTED PRIVATE KEY", der)
	}
	return encodePEM(keyBlock, der)
}

func oldKeyText(t *testing.T, key *rsa.PrivateKey, password string) string {
	t.Helper()
	//nolint:staticcheck // It stands for OpenSSL.
	block, err := x509.EncryptPEMBlock(rand.Reader, "RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(key), []byte(password), x509.PEMCipherAES256)
	require.NoError(t, err)
	return string(pem.EncodeToMemory(block))
}

func TestKeyIsReadHoweverItWasSaved(t *testing.T) {
	rsaKey, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	ecKey, err := ecdsa.GenerateKey(elliptic.P384(), rand.Reader)
	require.NoError(t, err)
	sec1, err := x509.MarshalECPrivateKey(ecKey)
	require.NoError(t, err)
	for _, form := range []struct {
		key            crypto.PrivateKey
		text, password string
	}{
		{rsaKey, keyText(t, rsaKey, ""), ""},
		{rsaKey, encodePEM("RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(rsaKey)), ""},
		{rsaKey, oldKeyText(t, rsaKey, "pass word"), "pass word"},
		{ecKey, keyText(t, ecKey, "pässword"), "pässword"},
		{ecKey, encodePEM("EC PARAMETERS", []byte("curve")) + encodePEM("EC PRIVATE KEY", sec1), ""},
	} {
		encoded := base64.StdEncoding.EncodeToString([]byte(form.text))
		for name, text := range map[string]string{
			"as it is": form.text, "base64": encoded, "wrapped base64": encoded[:76] + "\n" + encoded[76:] + "\n",
			"from Windows": "\ufeff" + strings.ReplaceAll(form.text, "\n", "\r\n"), "folded": strings.ReplaceAll(form.text, "\n", " "),
			"escaped": strings.ReplaceAll(form.text, "\n", `\n`), "after a comment": "Bag Attributes\n  " + form.text,
		} {
			got, err := NormalizeKey(text, form.password)
			require.NoError(t, err, name)
			assert.Equal(t, keyText(t, form.key, ""), got, name)
		}
	}
}

func TestKeyIsRefused(t *testing.T) {
	short, err := rsa.GenerateKey(rand.Reader, 1024)
	require.NoError(t, err)
	small, err := ecdsa.GenerateKey(elliptic.P224(), rand.Reader)
	require.NoError(t, err)
	_, edwards, err := ed25519.GenerateKey(rand.Reader)
	require.NoError(t, err)
	key, good, err := newKey()
	require.NoError(t, err)
	for _, test := range [][3]string{
		{"found 0 private keys", ""},
		{"found 0 private keys", encodePEM("PUBLIC KEY", []byte("x"))},
		{"found 2 private keys", good + good},
		{"over 64 KiB", strings.Repeat("x", 1<<20)},
		{"cut short", good[:100]},
		{"is damaged", encodePEM(keyBlock, []byte("junk"))},
		{"the form OPENSSH", encodePEM("OPENSSH PRIVATE KEY", []byte("x"))},
		{"has 1024 bits", keyText(t, short, "")},
		{"P-224 is too weak", keyText(t, small, "")},
		{"no key of this kind", keyText(t, edwards, "")},
		{"give its password", keyText(t, key, "right")},
		{"password is wrong", keyText(t, key, "right"), "wrong"},
		{"password is wrong", oldKeyText(t, short, "right"), "wrong"},
		{"leave the password out", good, "needless"},
	} {
		_, err := NormalizeKey(test[1], test[2])
		assert.ErrorContains(t, err, test[0])
	}
}

func FuzzNormalizeKey(f *testing.F) {
	key, text, err := newKey()
	require.NoError(f, err)
	f.Add(text, "")
	f.Add(keyText(f, key, "password"), "password")
	f.Fuzz(func(t *testing.T, text, password string) {
		if normal, err := NormalizeKey(text, password); err == nil {
			_, _, err := Request{KeyPEM: normal}.key()
			require.NoError(t, err)
		}
	})
}
