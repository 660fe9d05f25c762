package truststore

import (
	"bytes"
	"crypto/x509"
	"testing"
	"time"

	jks "github.com/pavlo-v-chernykh/keystore-go/v4"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"software.sslmate.com/src/go-pkcs12"

	"opensearch-charm/internal/pki"
)

// namesakes returns two CAs that have the same subject.
func namesakes(tb testing.TB) []*x509.Certificate {
	tb.Helper()
	var bundle string
	for range 2 {
		ca, err := pki.NewCA("Privée CA", time.Now())
		require.NoError(tb, err)
		bundle += ca.CertPEM()
	}
	certs, err := pki.ParseCertificates(bundle)
	require.NoError(tb, err)
	return certs
}

func asJKS(tb testing.TB, certs []*x509.Certificate, password string) []byte {
	tb.Helper()
	store := jks.New()
	for _, cert := range certs {
		entry := jks.TrustedCertificateEntry{Certificate: jks.Certificate{Type: "X.509", Content: cert.Raw}}
		require.NoError(tb, store.SetTrustedCertificateEntry(cert.SerialNumber.String(), entry))
	}
	var data bytes.Buffer
	require.NoError(tb, store.Store(&data, []byte(password)))
	return data.Bytes()
}

func asPKCS12(tb testing.TB, encoder *pkcs12.Encoder, certs []*x509.Certificate, password string) []byte {
	tb.Helper()
	data, err := encoder.EncodeTrustStore(certs, password)
	require.NoError(tb, err)
	return data
}

func TestReadTakesEachFormOfCacerts(t *testing.T) {
	certs := namesakes(t)
	for name, data := range map[string][]byte{
		"JKS":                      asJKS(t, certs, "changeit"),
		"PKCS#12 with no password": asPKCS12(t, pkcs12.Passwordless, certs, ""),
		"PKCS#12 with AES":         asPKCS12(t, pkcs12.Modern2023, certs, "changeit"),
		"PKCS#12 with RC2":         asPKCS12(t, pkcs12.LegacyRC2, certs, "changeit"),
	} {
		t.Run(name, func(t *testing.T) {
			got, err := Read(data)
			require.NoError(t, err)
			assert.ElementsMatch(t, certs, got)

			for length := range data {
				_, err := Read(data[:length])
				require.Error(t, err, "cut at %d", length)
			}
		})
	}
}

func TestReadSaysWhatIsWrong(t *testing.T) {
	certs := namesakes(t)
	notACertificate := *certs[0]
	notACertificate.Raw = []byte("damaged")
	for want, data := range map[string][]byte{
		"neither JKS nor PKCS#12":           []byte("-----BEGIN CERTIFICATE-----"),
		"password is not the JDK's default": asPKCS12(t, pkcs12.Modern2023, certs, "another"),
		"JKS file is damaged, or":           asJKS(t, certs, "another"),
		certs[0].SerialNumber.String():      asJKS(t, []*x509.Certificate{&notACertificate}, "changeit"),
	} {
		_, err := Read(data)
		assert.ErrorContains(t, err, want)
	}
}

func TestWriteDependsOnlyOnTheSetOfCertificates(t *testing.T) {
	certs := namesakes(t)
	first, err := Write(certs)
	require.NoError(t, err)
	second, err := Write([]*x509.Certificate{certs[1], certs[0], certs[1]})
	require.NoError(t, err)
	assert.Equal(t, first, second)

	got, err := Read(first)
	require.NoError(t, err)
	assert.ElementsMatch(t, certs, got)
}

func TestWriteRefusesAStoreThatCannotWork(t *testing.T) {
	_, err := Write(nil)
	require.ErrorContains(t, err, "no certificate")
	_, err = Write(append(namesakes(t), nil))
	assert.ErrorContains(t, err, "certificate 3 of 3 is empty")
}

func FuzzRead(f *testing.F) {
	certs := namesakes(f)
	f.Add(asJKS(f, certs, Password))
	f.Add(asPKCS12(f, pkcs12.Passwordless, certs, ""))
	f.Add(asPKCS12(f, pkcs12.Modern2023.WithIterations(1), certs, Password))
	f.Fuzz(func(t *testing.T, data []byte) {
		read, err := Read(data)
		if err != nil {
			assert.Empty(t, read)
		}
		for _, cert := range read {
			_, err := x509.ParseCertificate(cert.Raw)
			require.NoError(t, err)
		}
	})
}
