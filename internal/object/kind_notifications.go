package object

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
)

// NotificationsPlugin is the OpenSearch plugin that has the kinds below.
const NotificationsPlugin = "opensearch-notifications"

// The kinds of the notifications plugin. An object's name is both the ID and the name of
// a config, and its body is what the config has under its type.
const (
	SMTPAccounts  = "smtp_accounts"
	EmailGroups   = "email_groups"
	EmailChannels = "email_channels"
)

func init() {
	register(configType("smtp_account").kind(SMTPAccounts, 300, Use{Kind: EmailChannels, Keys: []string{"email_account_id"}}))
	register(configType("email_group").kind(EmailGroups, 310, Use{Kind: EmailChannels, Keys: []string{"email_group_id_list"}}))
	register(configType("email").kind(EmailChannels, 320))
}

const notificationConfigs = "/_plugins/_notifications/configs"

type configType string

func (t configType) kind(name string, rank int, usedBy ...Use) Kind {
	return Kind{Name: name, Rank: rank, Needs: NotificationsPlugin, PluginsOnly: true, List: t.list, Put: t.put, Delete: t.delete, UsedBy: usedBy}
}

// list leaves out whether a channel is muted, which is its users' business.
func (t configType) list(ctx context.Context, c Cluster) (map[string]json.RawMessage, error) {
	var answer struct {
		List []struct {
			ID     string `json:"config_id"`
			Config map[string]json.RawMessage
		} `json:"config_list"`
	}
	if err := c.Do(ctx, http.MethodGet, notificationConfigs+"?max_items=10000&config_type="+string(t), nil, &answer); err != nil {
		return nil, err
	}
	configs := map[string]json.RawMessage{}
	for _, item := range answer.List {
		delete(item.Config, "is_enabled")
		var err error
		if configs[item.ID], err = json.Marshal(item.Config); err != nil {
			return nil, err
		}
	}
	return configs, nil
}

func (t configType) put(ctx context.Context, c Cluster, name string, body, shown json.RawMessage) error {
	config := map[string]any{"name": name, "description": "Juju manages this.", "config_type": t, string(t): body}
	if shown == nil {
		return t.write(ctx, c, http.MethodPost, "", map[string]any{"config_id": name, "config": config})
	}
	return t.write(ctx, c, http.MethodPut, "/"+url.PathEscape(name), map[string]any{"config": config})
}

func (t configType) delete(ctx context.Context, c Cluster, name string, _ json.RawMessage) error {
	return t.write(ctx, c, http.MethodDelete, "/"+url.PathEscape(name), nil)
}

// write refreshes the plugin's index. The list is a search of it, and on 2.19 the plugin does not.
func (configType) write(ctx context.Context, c Cluster, method, path string, body any) error {
	if err := c.Do(ctx, method, notificationConfigs+path, body, nil); err != nil {
		return err
	}
	return c.Do(ctx, http.MethodPost, "/.opensearch-notifications-config/_refresh", nil, nil)
}
