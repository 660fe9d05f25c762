package pki

import (
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const (
	certificateBlock = "CERTIFICATE"
	csrBlock         = "CERTIFICATE REQUEST"
	keyBlock         = "PRIVATE KEY"
)

// ParseCertificates returns the certificates in a PEM bundle, in order. It
// passes over comments and other kinds of block, and fails if a certificate is
// damaged or there is none.
func ParseCertificates(text string) ([]*x509.Certificate, error) {
	blocks, intact := decodePEM(text, certificateBlock)
	if !intact {
		return nil, errors.New("cannot parse certificates: a PEM block is cut short or is not base64")
	}
	if len(blocks) == 0 {
		return nil, errors.New("cannot parse certificates: found no BEGIN CERTIFICATE line")
	}
	certs := make([]*x509.Certificate, len(blocks))
	for i, der := range blocks {
		cert, err := x509.ParseCertificate(der)
		if err != nil {
			return nil, fmt.Errorf("cannot parse certificate %d of %d: %w", i+1, len(blocks), err)
		}
		certs[i] = cert
	}
	return certs, nil
}

// Bundle joins the certificates in pems into a set of trust anchors: each once,
// sorted, so that the same set always gives the same text. Use BuildChain where
// order matters. All else is left out, keys and damaged certificates included,
// so check outside input with ParseCertificates first.
func Bundle(pems ...string) string {
	var certs []string
	// The units of a cluster mostly give the same text, which is parsed once.
	for _, text := range slices.Compact(slices.Sorted(slices.Values(pems))) {
		blocks, _ := decodePEM(text, certificateBlock)
		for _, der := range blocks {
			if _, err := x509.ParseCertificate(der); err == nil {
				certs = append(certs, encodePEM(certificateBlock, der))
			}
		}
	}
	slices.Sort(certs)
	return strings.Join(slices.Compact(certs), "")
}

func encodePEM(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

// decodePEM returns the sound blocks of one kind, and whether all were sound.
// pem.Decode will not do: it drops without a word a block that is damaged,
// indented, folded by YAML or joined to the last with no newline between them.
func decodePEM(text, kind string) (blocks [][]byte, intact bool) {
	intact = true
	for _, part := range strings.Split(text, "-----BEGIN "+kind+"-----")[1:] {
		body, _, closed := strings.Cut(part, "-----END "+kind+"-----")
		der, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(body), ""))
		if !closed || err != nil || len(der) == 0 {
			intact = false
			continue
		}
		blocks = append(blocks, der)
	}
	return blocks, intact
}
