package opensearch

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/crypto/bcrypt"

	"opensearch-charm/internal/api"
	"opensearch-charm/internal/pki"
	"opensearch-charm/juju"
)

const (
	adminUser = "admin"
	// passwordAttribute holds a keyed digest of a user's password. It is written
	// with the password, so it tells whether that is the wanted one.
	passwordAttribute = "juju_password"
)

func adminSecret(password string) map[string]string {
	return map[string]string{"version": secretVersion, "username": adminUser, "password": password}
}

// ensureAdmin gives the admin user the password that is in its secret.
func (o *operator) ensureAdmin(ctx context.Context) error {
	client, err := o.securedCluster(ctx)
	if client == nil || o.adminSettled() {
		return err
	}
	secret, err := o.appSecret(adminLabel)
	if err != nil {
		return err
	}
	user, err := o.view.admin.get(ctx, readAdmin(client))
	if err != nil {
		return fmt.Errorf("cannot read user %s: %w", adminUser, err)
	}
	wanted := api.User{
		Roles:      []string{"all_access", "security_rest_api_access"},
		Attributes: map[string]string{passwordAttribute: o.authority.digest(adminUser, secret["password"])},
		Reserved:   true,
	}
	if user == nil || !user.Reserved || user.Attributes[passwordAttribute] != wanted.Attributes[passwordAttribute] ||
		!slices.Equal(slices.Sorted(slices.Values(user.Roles)), wanted.Roles) {
		o.view.admin = nil
		if err := o.putUser(ctx, client, adminUser, secret["password"], wanted); err != nil {
			return err
		}
	}
	o.shared.AdminReady, o.shared.AdminLogin = true, wanted.Attributes[passwordAttribute]
	return nil
}

// adminSettled spares the events that bring no news of the cluster their dearest
// call. The user is reserved, so no login can have changed it, and what else could,
// such as a new security index, comes with a notice or a change among the peers.
func (o *operator) adminSettled() bool {
	if !slices.Contains([]juju.Kind{juju.UpdateStatus, juju.ConfigChanged, juju.SecretChanged}, o.Juju.Event.Kind) || !o.shared.AdminReady {
		return false
	}
	secret, err := o.appSecret(adminLabel)
	return err == nil && o.shared.AdminLogin == o.authority.digest(adminUser, secret["password"])
}

func readAdmin(client *api.Client) func(context.Context) (*api.User, error) {
	return func(ctx context.Context) (*api.User, error) { return client.User(ctx, adminUser) }
}

// putUser sends only the hash of the password.
func (o *operator) putUser(ctx context.Context, client *api.Client, name, password string, user api.User) error {
	hash, err := bcrypt.GenerateFromPassword([]byte(password), o.hashCost)
	if err == nil {
		user.Hash = string(hash)
		err = client.PutUser(ctx, name, user)
	}
	if err != nil {
		return fmt.Errorf("cannot write user %s: %w", name, err)
	}
	return nil
}

// getPassword needs neither the container nor the cluster.
func (o *operator) getPassword(ctx context.Context) (map[string]string, error) {
	if err := o.observeUnit(ctx); err != nil {
		return nil, err
	}
	if err := o.readAuthority(ctx); err != nil {
		return nil, err
	}
	secret, err := o.appSecret(adminLabel)
	if err != nil {
		return nil, err
	}
	return map[string]string{"username": adminUser, "password": secret["password"], "ca-chain": o.servedAuthorities()}, nil
}

// setPassword only stores the password. The pass that follows the commit gives
// it to the cluster, so the cluster never has one that Juju has lost.
func (o *operator) setPassword(ctx context.Context) (map[string]string, error) {
	var params struct {
		Password *string `json:"password"`
	}
	if err := errors.Join(o.Juju.ActionParams(&params), o.requireLeader(), o.observeUnit(ctx), o.requireMain()); err != nil {
		return nil, err
	}
	password := pki.Password()
	if params.Password != nil {
		password = *params.Password
	}
	// bcrypt reads no further than 72 bytes.
	if len(password) < 8 || len(password) > 72 {
		return nil, fmt.Errorf("the password has %d bytes: give one of 8 to 72, or leave it out to have one generated", len(password))
	}
	if _, err := o.appSecret(adminLabel); err != nil {
		return nil, err
	}
	id, err := o.Juju.OwnSecretID(adminLabel)
	if err != nil {
		return nil, err
	}
	if err := o.Juju.SetSecret(id, adminSecret(password)); err != nil {
		return nil, err
	}
	o.wake()
	return map[string]string{"username": adminUser, "password": password, "admin-password": password}, nil
}

func (o *operator) requireLeader() error {
	leader, err := o.Juju.IsLeader()
	if err == nil && leader {
		// The leader does no work without the plan. See readPlan.
		_, err = o.Juju.Plan()
	}
	if err != nil || leader {
		return err
	}
	return fmt.Errorf("this unit is not the leader: use juju run %s/leader %s", o.Juju.Unit.App(), o.Juju.Event.Name)
}
