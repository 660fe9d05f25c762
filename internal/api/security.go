package api

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/opensearch-project/opensearch-go/v4/plugins/security"
	"golang.org/x/crypto/bcrypt"
)

// Secured reports whether the node has loaded its users and roles, before which
// it lets in only the admin certificate.
func (c *Client) Secured(ctx context.Context) (bool, error) {
	err := c.Send(ctx, http.MethodGet, security.HealthReq{}, nil)
	if HasStatus(err, http.StatusServiceUnavailable) {
		return false, nil
	}
	return err == nil, err
}

// ReloadCertificates makes the node read the files of a layer again: "http" or
// "transport".
func (c *Client) ReloadCertificates(ctx context.Context, layer string) error {
	if layer == "http" {
		return c.Send(ctx, http.MethodPut, security.SSLHTTPReloadReq{}, nil)
	}
	return c.Send(ctx, http.MethodPut, security.SSLTransportReloadReq{}, nil)
}

// The lengths of a password, in bytes. bcrypt reads no further.
const (
	MinPassword = 8
	MaxPassword = 72
)

// HashPassword returns a User's Hash. A cost of zero is bcrypt's default.
func HashPassword(password string, cost int) (string, error) {
	hash, err := bcrypt.GenerateFromPassword([]byte(password), cost)
	// Go writes "$2a$", by which the node would read bytes past ASCII wrongly.
	return strings.Replace(string(hash), "$2a$", "$2y$", 1), err
}

// User is an internal user of the security plugin.
type User struct {
	// Hash is the bcrypt hash of the password. The API never shows it.
	Hash       string            `json:"hash,omitempty"`
	Roles      []string          `json:"opendistro_security_roles"`
	Attributes map[string]string `json:"attributes"`
	// Reserved keeps anybody but the holder of an admin certificate from changing it.
	Reserved bool `json:"reserved,omitempty"`
}

// User returns a user, or nil if there is none of that name.
func (c *Client) User(ctx context.Context, name string) (*User, error) {
	var users map[string]*User
	err := c.Send(ctx, http.MethodGet, security.InternalUsersGetReq{User: name}, &users)
	if HasStatus(err, http.StatusNotFound) {
		return nil, nil
	}
	return users[name], err
}

// PutUser creates or replaces a user. The request of opensearch-go cannot reserve one.
func (c *Client) PutUser(ctx context.Context, name string, user User) error {
	return c.Do(ctx, http.MethodPut, "/_plugins/_security/api/internalusers/"+url.PathEscape(name), user, nil)
}
