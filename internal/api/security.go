package api

import (
	"context"
	"net/http"
	"net/url"
)

const securityAPI = "/_plugins/_security/api/"

// Secured reports whether the node has loaded its users and roles, before which
// it lets in only the admin certificate.
func (c *Client) Secured(ctx context.Context) (bool, error) {
	err := c.get(ctx, "/_plugins/_security/health", nil)
	if HasStatus(err, http.StatusServiceUnavailable) {
		return false, nil
	}
	return err == nil, err
}

// ReloadCertificates makes the node read the files of a layer again: "http" or
// "transport".
func (c *Client) ReloadCertificates(ctx context.Context, layer string) error {
	return c.Do(ctx, http.MethodPut, securityAPI+"ssl/"+layer+"/reloadcerts", nil, nil)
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
	err := c.get(ctx, securityAPI+"internalusers/"+url.PathEscape(name), &users)
	if HasStatus(err, http.StatusNotFound) {
		return nil, nil
	}
	return users[name], err
}

// PutUser creates or replaces a user.
func (c *Client) PutUser(ctx context.Context, name string, user User) error {
	return c.Do(ctx, http.MethodPut, securityAPI+"internalusers/"+url.PathEscape(name), user, nil)
}
