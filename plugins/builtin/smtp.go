package builtin

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"opensearch-charm/internal/object"
	"opensearch-charm/juju"
	"opensearch-charm/plugins"
	"opensearch-charm/relations"
)

const (
	smtpEndpoint = "smtp"
	// senderKeys starts the keystore entries of a sender, which are found by its name.
	senderKeys = "opensearch.notifications.core.email."
)

func init() {
	plugins.Register(smtp{plugins.FromEach(smtpEndpoint, relations.SMTPRequest(), relations.ReadSMTP)})
}

// smtp gives the notifications plugin a sender, recipients and a channel for each relation.
type smtp struct {
	plugins.DataProvider[map[int]relations.SMTPServer]
}

var _ plugins.Caller = smtp{}

func (smtp) Info() plugins.Info {
	return plugins.Info{
		Name:        "smtp",
		Description: "Sends notifications through the mail servers that are related on smtp.",
		Needs:       object.NotificationsPlugin,
		OnByDefault: true,
		Endpoint:    smtpEndpoint,
		Keys: []plugins.Declaration{
			{Key: senderKeys + "*.username", Kind: plugins.SecureReloadable}, {Key: senderKeys + "*.password", Kind: plugins.SecureReloadable},
		},
	}
}

// lacking names the first part of the notifications plugin that the nodes do not get, or is "".
func (smtp) lacking(in plugins.Input) string {
	for _, name := range []string{object.NotificationsPlugin, object.NotificationsPlugin + "-core"} {
		if !in.Has(name) && !slices.Contains(in.Added, name) {
			return name
		}
	}
	return ""
}

func (s smtp) Diff(_ context.Context, in plugins.Input) (plugins.Diff, error) {
	// A node does not start with a keystore entry that none of its plugins knows.
	if !in.Enabled || s.lacking(in) != "" {
		return plugins.Diff{}, nil
	}
	// A faulty relation gets nothing, and holds back no other. Call tells of it.
	servers, err := s.Data(in)
	if servers == nil {
		return closed(err)
	}
	diff := plugins.Diff{Secrets: map[string][]byte{}, Objects: map[plugins.ObjectID]*plugins.Object{}}
	add := func(kind, id string, config any) {
		diff.Objects[plugins.ObjectID{Kind: kind, Name: id}] = plugins.NewObject(config)
	}
	for relation, server := range *servers {
		// These are the IDs that Canonical's charm gives.
		prefix := fmt.Sprintf("smtp-%d_", relation)
		sender, group := prefix+"smtp-account", prefix+"recipients"
		if server.User != "" {
			diff.Secrets[senderKeys+sender+".username"], diff.Secrets[senderKeys+sender+".password"] = []byte(server.User), []byte(server.Password)
		}
		add(object.SMTPAccounts, sender, struct {
			Host   string `json:"host"`
			Port   int    `json:"port"`
			Method string `json:"method"`
			From   string `json:"from_address"`
		}{server.Host, server.Port, map[string]string{"none": "none", "starttls": "start_tls", "tls": "ssl"}[server.Security], server.Sender})
		if len(server.Recipients) == 0 {
			continue
		}
		var recipients []map[string]string
		for _, address := range server.Recipients {
			recipients = append(recipients, map[string]string{"recipient": address})
		}
		add(object.EmailGroups, group, map[string][]map[string]string{"recipient_list": recipients})
		add(object.EmailChannels, prefix+"email-channel", struct {
			Sender string   `json:"email_account_id"`
			Groups []string `json:"email_group_id_list"`
		}{sender, []string{group}})
	}
	return diff, nil
}

// Call only says what a relation does not get.
func (s smtp) Call(_ context.Context, in plugins.Input, _ plugins.Cluster) error {
	related, err := in.Juju.Relations(smtpEndpoint)
	if err != nil || len(related) == 0 {
		return err
	}
	if name := s.lacking(in); name != "" {
		return juju.Blocked("the image lacks %s: use one that has it, or remove the relation", name).UntilEvent()
	}
	if !in.Enabled {
		return nil
	}
	servers, err := s.Data(in)
	if servers == nil || err != nil {
		return err
	}
	for _, relation := range slices.Sorted(maps.Keys(*servers)) {
		switch server := (*servers)[relation]; {
		case len(server.Recipients) == 0:
			return juju.Active("there is a sender but no channel: set recipients on the provider of %s", server.Host)
		case server.SkipVerify && server.Security != "none":
			return juju.Active("skip_ssl_verify has no effect: integrate %s for a private CA", caEndpoint)
		}
	}
	return nil
}
