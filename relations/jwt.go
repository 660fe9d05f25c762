package relations

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"opensearch-charm/juju"
)

// JWTConfiguration is what a provider of the jwt interface offers. What it leaves
// out is empty.
type JWTConfiguration struct {
	// SigningKeys are in base64: each an HMAC secret, or an RSA or EC public key in PKIX form.
	SigningKeys          []string
	RolesKey, SubjectKey string
	Header, URLParameter string
	Audiences            []string
	Issuer               string
	// ClockSkew is a number of seconds.
	ClockSkew string
}

// String keeps the keys out of formatted messages.
func (c JWTConfiguration) String() string { return fmt.Sprintf("%d signing keys", len(c.SigningKeys)) }

// JWTRequest asks for nothing, since the provider speaks first.
func JWTRequest() Request { return Request{Need: []string{"roles-key"}} }

// ReadJWT reads a complete answer. The error for a wrong one is a juju.Status.
func ReadJWT(client *juju.Client, bag juju.Bag) (*JWTConfiguration, error) {
	keys := bag["signing-key"]
	if uri := bag["secret-extra"]; uri != "" {
		var err error
		if keys, err = providerSecret(client, uri, "signing-key"); err != nil {
			return nil, err
		}
	}
	return parseJWT(bag, keys)
}

var headerName = regexp.MustCompile(`^[\w.-]*$`)

func parseJWT(bag juju.Bag, keys string) (*JWTConfiguration, error) {
	r := bagReader{bag: bag}
	c := JWTConfiguration{
		RolesKey: r.text("roles-key"), SubjectKey: r.text("subject-key"), Header: r.text("jwt-header"), URLParameter: r.text("jwt-url-parameter"),
		Audiences: r.list("required-audience"), Issuer: r.text("required-issuer"),
		ClockSkew: cmp.Or(r.text("jwt-clock-skew-tolerance"), r.text("jwt-clock-skew-tolerance-seconds")),
	}
	const end = "-----END PUBLIC KEY-----"
	given := 0
	for text := range strings.SplitSeq(strings.ReplaceAll(trim(keys), end, ","), ",") {
		if strings.TrimSpace(text) == "" {
			continue
		}
		given++
		if key, err := parseSigningKey(text); err != nil {
			r.faultf("signing key %d %v", given, err)
		} else {
			c.SigningKeys = append(c.SigningKeys, key)
		}
	}
	if given == 0 {
		r.faultf("signing-key is not set")
	}
	if !headerName.MatchString(c.Header) {
		r.faultf("jwt-header is not the name of a header")
	}
	if _, err := strconv.ParseUint(cmp.Or(c.ClockSkew, "0"), 10, 31); err != nil {
		r.faultf("jwt-clock-skew-tolerance is not a number of seconds")
	}
	if err := r.err(); err != nil {
		return nil, err
	}
	return &c, nil
}

// parseSigningKey refuses what is public but no RSA or EC key in PKIX form. A
// verifier would take that for an HMAC secret, with which anybody could sign.
func parseSigningKey(text string) (string, error) {
	const minSecret, minRSABits = 32, 2048
	errKind := errors.New("must be an RSA or EC PUBLIC KEY, or an HMAC secret in base64")
	body, isPEM := strings.CutPrefix(strings.TrimSpace(text), "-----BEGIN PUBLIC KEY-----")
	der, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.Join(strings.Fields(body), ""), "="))
	if err != nil {
		return "", errKind
	}
	key, _ := x509.ParsePKIXPublicKey(der)
	switch key := key.(type) {
	case *ecdsa.PublicKey:
	case *rsa.PublicKey:
		if key.N.BitLen() < minRSABits {
			return "", fmt.Errorf("has %d bits, and needs %d", key.N.BitLen(), minRSABits)
		}
	case nil:
		_, noCertificate := x509.ParseCertificate(der)
		_, noPKCS1 := x509.ParsePKCS1PublicKey(der)
		if isPEM || noCertificate == nil || noPKCS1 == nil || strings.Contains(string(der), "-----BEGIN") {
			return "", errKind
		}
		if len(der) < minSecret {
			return "", fmt.Errorf("has %d bytes once decoded from base64, and needs %d", len(der), minSecret)
		}
	default:
		return "", errKind
	}
	return base64.StdEncoding.EncodeToString(der), nil
}
