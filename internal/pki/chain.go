package pki

import (
	"bytes"
	"cmp"
	"crypto/x509"
	"fmt"
	"slices"
	"strings"
)

// maxChainCandidates bounds the signature checks, which grow with its square.
const maxChainCandidates = 256

// BuildChain orders a leaf and its issuers. The leaf is the first certificate
// of leafPEM; the rest of it and others may be bundles in any order, empty, or
// hold repeated and unrelated certificates.
//
// chainPEM runs from the leaf to the root, both included, and rootPEM is its
// last certificate: the nearest self-signed one or, from a provider that gives
// none, the highest intermediate. Signatures are checked; dates are not.
func BuildChain(leafPEM string, others ...string) (chainPEM, rootPEM string, err error) {
	first, err := Pair{CertPEM: leafPEM}.Leaf()
	if err != nil {
		return "", "", fmt.Errorf("cannot build certificate chain: %w", err)
	}
	candidates, err := chainCandidates(append([]string{leafPEM}, others...))
	if err != nil {
		return "", "", fmt.Errorf("cannot build certificate chain of %q: %w", first.Subject, err)
	}
	path := pathToRoot(first, candidates)
	if len(path) == 1 && !selfSigned(first) {
		return "", "", fmt.Errorf("cannot build certificate chain of %q: no CA given has signed it; its issuer is %q", first.Subject, first.Issuer)
	}
	pems := make([]string, len(path))
	for i, cert := range path {
		pems[i] = encodePEM(certificateBlock, cert.Raw)
	}
	return strings.Join(pems, ""), pems[len(pems)-1], nil
}

// chainCandidates returns each certificate once. Those that expire last come
// first, so that a re-issued CA is preferred to its earlier self.
func chainCandidates(texts []string) ([]*x509.Certificate, error) {
	var all []*x509.Certificate
	for _, text := range texts {
		if strings.TrimSpace(text) == "" {
			continue
		}
		certs, err := ParseCertificates(text)
		if err != nil {
			return nil, err
		}
		all = append(all, certs...)
	}
	slices.SortFunc(all, func(a, b *x509.Certificate) int {
		return cmp.Or(b.NotAfter.Compare(a.NotAfter), bytes.Compare(a.Raw, b.Raw))
	})
	all = slices.CompactFunc(all, (*x509.Certificate).Equal)
	if len(all) > maxChainCandidates {
		return nil, fmt.Errorf("%d certificates were given, and the limit is %d", len(all), maxChainCandidates)
	}
	return all, nil
}

// pathToRoot searches breadth first, since cross-signed CAs give forks, dead
// ends and cycles. If no path reaches a root, it returns the longest.
func pathToRoot(leaf *x509.Certificate, candidates []*x509.Certificate) []*x509.Certificate {
	longest := []*x509.Certificate{leaf}
	queue := [][]*x509.Certificate{longest}
	visited := map[string]bool{string(leaf.Raw): true}
	for ; len(queue) > 0; queue = queue[1:] {
		path := queue[0]
		top := path[len(path)-1]
		if selfSigned(top) {
			return path
		}
		if len(path) > len(longest) {
			longest = path
		}
		for _, candidate := range candidates {
			if !visited[string(candidate.Raw)] && issuedBy(top, candidate) {
				visited[string(candidate.Raw)] = true
				queue = append(queue, append(slices.Clone(path), candidate))
			}
		}
	}
	return longest
}

func issuedBy(cert, issuer *x509.Certificate) bool {
	return bytes.Equal(cert.RawIssuer, issuer.RawSubject) && cert.CheckSignatureFrom(issuer) == nil
}

// selfSigned, unlike issuedBy, accepts a leaf, and the SHA-1 of old roots.
func selfSigned(cert *x509.Certificate) bool {
	return bytes.Equal(cert.RawIssuer, cert.RawSubject) &&
		cert.CheckSignature(cert.SignatureAlgorithm, cert.RawTBSCertificate, cert.Signature) == nil
}
