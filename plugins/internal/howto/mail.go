package builtin

import (
	"context"

	"opensearch-charm/juju"
	"opensearch-charm/plugins"
)

func init() {
	plugins.Register(mail{plugins.FromRelation("mail-login", []string{"user", "password_id"}, readLogin)})
}

type login struct{ user, password string }

// readLogin is the only code that knows of the relation.
func readLogin(client *juju.Client, bag juju.Bag) (*login, error) {
	secret, err := client.Secret(juju.SecretID(bag["password_id"]))
	if err != nil || secret["password"] == "" {
		return nil, juju.Waiting("waiting for the password of the mail-login relation")
	}
	return &login{bag["user"], secret["password"]}, nil
}

type mail struct{ plugins.DataProvider[login] }

const sender = "opensearch.notifications.core.email.juju."

func (mail) Info() plugins.Info {
	return plugins.Info{
		Name:        "mail",
		Description: "Logs the sender named juju in to its mail server.",
		Needs:       "opensearch-notifications-core",
		OnByDefault: true,
		Keys:        []plugins.Declaration{{Key: sender + "*", Kind: plugins.SecureReloadable}},
	}
}

func (m mail) Diff(_ context.Context, in plugins.Input) (plugins.Diff, error) {
	secrets := map[string][]byte{sender + "username": nil, sender + "password": nil}
	if !in.Enabled {
		return plugins.Diff{Secrets: secrets}, nil
	}
	account, err := m.Data(in)
	if account != nil {
		secrets[sender+"username"] = []byte(account.user)
		secrets[sender+"password"] = []byte(account.password)
	}
	return plugins.Diff{Secrets: secrets}, err
}
