package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"opensearch-charm/charm/opensearch/internal/unit"
	"opensearch-charm/internal/pki"
)

const (
	remoteCAsOption = "remote_cluster_cas"
	// About 50 certificates, which go into each databag of the main.
	maxRemoteCAsSize = 32 << 10
)

// parseRemoteCAs reads the CAs whose nodes are let in as this cluster's own are. Any
// certificate of theirs with a node's subject would do, so no other issuer may be among them.
func parseRemoteCAs(text, ownRoots string, now time.Time) (string, error) {
	const fix = "use the transport-ca that get-password shows on the other cluster"
	// The results of an action are often copied as JSON.
	text = strings.NewReplacer(`\r`, "", `\n`, "\n", "\ufeff", "").Replace(text)
	switch {
	case strings.TrimSpace(text) == "":
		return "", nil
	case len(text) > maxRemoteCAsSize:
		return "", fmt.Errorf("it has %d bytes: keep it under 32 KiB", len(text))
	case strings.Contains(text, "PRIVATE KEY"):
		return "", errors.New("it holds a private key: remove that, and replace the key")
	}
	certificates, err := pki.ParseCertificates(text)
	if err != nil {
		return "", fmt.Errorf("%s; %w", fix, err)
	}
	for _, certificate := range certificates {
		if !pki.LikeNewCA(certificate, now) {
			return "", fmt.Errorf("%s; %q is no CA of this charm", fix, certificate.Subject)
		}
	}
	bundle := pki.Bundle(text)
	if slices.ContainsFunc(unit.RootDigests(ownRoots), func(own string) bool { return slices.Contains(unit.RootDigests(bundle), own) }) {
		return "", errors.New("it holds this cluster's own CA: remove that, or it would outlast rotate-ca")
	}
	return bundle, nil
}
