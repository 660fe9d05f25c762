package access

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"opensearch-charm/charm/opensearch/internal/unit"
	"opensearch-charm/internal/api"
	"opensearch-charm/internal/node"
	"opensearch-charm/internal/pki"
)

// passwordAttribute holds a keyed digest of a user's password. It is written with
// the password, so it tells whether that is the wanted one.
const passwordAttribute = "juju_password"

// adminRoles, in order, are those that open the security API.
var adminRoles = []string{"all_access", "security_rest_api_access"}

// ensureAdmin gives the admin user the password that is in its secret.
func (p *Part) ensureAdmin(ctx context.Context) error {
	client, err := p.Live.SecuredCluster(ctx)
	if client == nil {
		return err
	}
	secret, err := p.Secrets.App(unit.AdminLabel)
	if err != nil {
		return err
	}
	user, err := client.User(ctx, unit.AdminUser)
	if err != nil {
		return fmt.Errorf("cannot read user %s: %w", unit.AdminUser, err)
	}
	wanted := api.User{
		Roles:      adminRoles,
		Attributes: map[string]string{passwordAttribute: p.Unit.Authority.Digest(unit.AdminUser, secret["password"])},
		Reserved:   true,
	}
	if user == nil || !user.Reserved || user.Attributes[passwordAttribute] != wanted.Attributes[passwordAttribute] ||
		!slices.Equal(slices.Sorted(slices.Values(user.Roles)), wanted.Roles) {
		if err := p.putUser(ctx, client, unit.AdminUser, secret["password"], wanted); err != nil {
			return err
		}
	}
	p.Peers.Shared.AdminReady, p.Peers.Shared.AdminLogin = true, wanted.Attributes[passwordAttribute]
	return nil
}

// putUser sends only the hash of the password.
func (p *Part) putUser(ctx context.Context, client *api.Client, name, password string, user api.User) error {
	var err error
	if user.Hash, err = api.HashPassword(password, p.HashCost); err == nil {
		err = client.PutUser(ctx, name, user)
	}
	if err != nil {
		return fmt.Errorf("cannot write user %s: %w", name, err)
	}
	return nil
}

// passwordParams are those of get-password and set-password.
type passwordParams struct {
	Username string  `json:"username"`
	Password *string `json:"password"`
}

// getPassword needs neither the container nor the cluster for the admin user.
func (p *Part) getPassword(ctx context.Context) (map[string]string, error) {
	params := passwordParams{Username: unit.AdminUser}
	if err := errors.Join(p.Juju.ActionParams(&params), p.Unit.Read(ctx)); err != nil {
		return nil, err
	}
	if params.Username != unit.AdminUser {
		password, err := p.needs.Password(ctx, params.Username)
		if err != nil {
			return nil, err
		}
		return map[string]string{"username": params.Username, "password": password, "ca-chain": p.Unit.ServedAuthorities(), "urls": p.urls()}, nil
	}
	if err := p.Unit.ReadAuthority(ctx); err != nil {
		return nil, err
	}
	secret, err := p.Secrets.App(unit.AdminLabel)
	if err != nil {
		return nil, err
	}
	return map[string]string{
		"username": unit.AdminUser, "password": secret["password"], "ca-chain": p.Unit.ServedAuthorities(), "transport-ca": p.Unit.Authority.Roots(),
		"urls": p.urls(),
	}, nil
}

// urls lists where the application answers: first from outside the Kubernetes cluster, and last from inside.
func (p *Part) urls() string {
	var urls []string
	outside := p.Peers.Shared.Outside
	for _, endpoint := range outside.Offered {
		urls = append(urls, "https://"+endpoint)
	}
	if outside.Ingress != "" {
		urls = append(urls, outside.Ingress)
	}
	return strings.Join(append(urls, fmt.Sprintf("https://%s.%s.svc:%d", p.Juju.Unit.App(), p.Juju.Model, node.HTTPPort)), ",")
}

// setPassword only stores the password. The pass that follows the commit gives
// it to the cluster, so the cluster never has one that Juju has lost.
func (p *Part) setPassword(ctx context.Context) (map[string]string, error) {
	params := passwordParams{Username: unit.AdminUser}
	if err := errors.Join(p.Juju.ActionParams(&params), p.Unit.RequireLeader(), p.Unit.Read(ctx), p.Unit.RequireMain()); err != nil {
		return nil, err
	}
	password := pki.Password()
	if params.Password != nil {
		password = *params.Password
	}
	if len(password) < api.MinPassword || len(password) > api.MaxPassword {
		return nil, fmt.Errorf("the password has %d bytes: give one of %d to %d, or leave it out to have one generated", len(password), api.MinPassword, api.MaxPassword)
	}
	if params.Username != unit.AdminUser {
		delay, err := p.needs.SetPassword(ctx, params.Username, password)
		if err != nil {
			return nil, err
		}
		p.Alarm.Wake()
		results := map[string]string{"username": params.Username, "password": password}
		if delay != "" {
			results["warnings"] = delay
		}
		return results, nil
	}
	if _, err := p.Secrets.App(unit.AdminLabel); err != nil {
		return nil, err
	}
	id, err := p.Juju.OwnSecretID(unit.AdminLabel)
	if err != nil {
		return nil, err
	}
	if err := p.Juju.SetSecret(id, unit.AdminSecret(password)); err != nil {
		return nil, err
	}
	p.Alarm.Wake()
	return map[string]string{"username": unit.AdminUser, "password": password, "admin-password": password}, nil
}
