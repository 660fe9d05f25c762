package pki

import (
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// party is a name with a key, which may have several certificates.
type party struct {
	name string
	key  *ecdsa.PrivateKey
	ca   bool
}

func newParty(name string, ca bool) party {
	key, _, err := newKey()
	return party{name, must(key, err), ca}
}

func (p party) signs(subject party, years int) string {
	template := newTemplate(pkix.Name{CommonName: subject.name}, now, now.AddDate(years, 0, 0))
	template.IsCA = subject.ca
	issuer := &x509.Certificate{Subject: pkix.Name{CommonName: p.name}}
	return encodePEM(certificateBlock, must(x509.CreateCertificate(rand.Reader, template, issuer, subject.key.Public(), p.key)))
}

func TestBuildChain(t *testing.T) {
	r, u, l := newParty("root", true), newParty("upper", true), newParty("lower", true)
	node, other, namesake := newParty("node", false), newParty("other", true), newParty("lower", true)
	root, upper, lower, leaf := r.signs(r, 9), r.signs(u, 5), u.signs(l, 5), l.signs(node, 1)
	alone := node.signs(node, 1)

	tests := []struct {
		name   string
		leaf   string
		others []string
		want   []string
	}{
		{"repeats, bundles and blanks", leaf, []string{root + lower, "", leaf, upper, root, "\n"}, []string{leaf, lower, upper, root}},
		{"issuers that follow the leaf", leaf + upper + lower, []string{root}, []string{leaf, lower, upper, root}},
		{"unrelated CAs are left out", leaf, []string{other.signs(other, 9), namesake.signs(namesake, 9), lower, upper, root}, []string{leaf, lower, upper, root}},
		{"with no root the highest intermediate anchors", leaf, []string{upper, lower}, []string{leaf, lower, upper}},
		{"a cross-signature that leads nowhere is passed over", leaf, []string{other.signs(l, 9), lower, upper, root}, []string{leaf, lower, upper, root}},
		{"a cycle does not hide the root", leaf, []string{l.signs(u, 9), lower, upper, root}, []string{leaf, lower, upper, root}},
		{"a re-issued root wins", leaf, []string{r.signs(r, 1), lower, upper, root}, []string{leaf, lower, upper, root}},
		{"a self-signed leaf is its own root", alone, []string{root}, []string{alone}},
	}
	for _, tt := range tests {
		t.Run(tt.name, rapid.MakeCheck(func(t *rapid.T) {
			chain, top, err := BuildChain(tt.leaf, rapid.Permutation(tt.others).Draw(t, "others")...)
			require.NoError(t, err)
			require.Equal(t, strings.Join(tt.want, ""), chain)
			require.Equal(t, tt.want[len(tt.want)-1], top)
		}))
	}
}

func TestBuildChainRefuses(t *testing.T) {
	ca, namesake, node := newParty("ca", true), newParty("ca", true), newParty("node", false)
	leaf, root := ca.signs(node, 1), ca.signs(ca, 1)
	crowd := []string{leaf}
	for range maxChainCandidates {
		crowd = append(crowd, ca.signs(ca, 1))
	}
	for want, pems := range map[string][]string{
		"no BEGIN CERTIFICATE":    {"", root},
		"cut short":               {leaf, root[:100]},
		`its issuer is "CN=ca"`:   {leaf, namesake.signs(namesake, 1)},
		`its issuer is "CN=node"`: {node.signs(newParty("minted", false), 1), leaf, root},
		"the limit is 256":        crowd,
	} {
		_, _, err := BuildChain(pems[0], pems[1:]...)
		assert.ErrorContains(t, err, want)
	}
}
