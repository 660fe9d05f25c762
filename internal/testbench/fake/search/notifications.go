package search

import (
	"maps"
	"net/http"
	"regexp"
	"slices"
)

// NotificationConfig is a sender, a group of recipients or a channel of the notifications plugin.
type NotificationConfig struct {
	Name    string `json:"name"`
	Type    string `json:"config_type"`
	Enabled bool   `json:"is_enabled"`
	Account *struct {
		Host   string `json:"host"`
		Port   int    `json:"port"`
		Method string `json:"method"`
		From   string `json:"from_address"`
	} `json:"smtp_account,omitempty"`
	Group *struct {
		Recipients []struct {
			Address string `json:"recipient"`
		} `json:"recipient_list"`
	} `json:"email_group,omitempty"`
	Email *struct {
		Account string   `json:"email_account_id"`
		Groups  []string `json:"email_group_id_list"`
	} `json:"email,omitempty"`

	// unrefreshed says that no search finds it yet.
	unrefreshed bool
}

var configID = regexp.MustCompile(`^[\w-]+$`)

// notificationRoutes follows the plugin's ConfigIndexingActions, and the models that it checks with.
func (n *Network) notificationRoutes() {
	const path = " /_plugins/_notifications/configs"
	handle := func(pattern string, handler Handler) {
		n.HandleElected(pattern, func(r Request) (int, any) {
			if !r.Node.loaded(Notifications) {
				return http.StatusBadRequest, object{"error": "no handler found for uri [" + r.URL.Path + "] and method [" + r.Method + "]"}
			}
			return handler(r)
		})
	}
	handle("GET"+path, func(r Request) (int, any) {
		list := []object{}
		for _, id := range slices.Sorted(maps.Keys(r.Cluster.Notifications)) {
			if config := r.Cluster.Notifications[id]; config.Type == r.URL.Query().Get("config_type") && !config.unrefreshed {
				list = append(list, object{"config_id": id, "config": config})
			}
		}
		return http.StatusOK, object{"total_hits": len(list), "config_list": list}
	})
	handle("POST"+path, writeNotificationConfig)
	handle("PUT"+path+"/{id}", writeNotificationConfig)
	handle("DELETE"+path+"/{id}", func(r Request) (int, any) {
		id := r.PathValue("id")
		if _, exists := r.Cluster.Notifications[id]; !exists {
			return Fail(http.StatusNotFound, "status_exception", "NotificationConfig %s not found", id)
		}
		delete(r.Cluster.Notifications, id)
		r.Changed("")
		return http.StatusOK, object{"delete_response_list": object{id: "OK"}}
	})
	handle("POST /.opensearch-notifications-config/_refresh", func(r Request) (int, any) {
		for id, config := range r.Cluster.Notifications {
			config.unrefreshed = false
			r.Cluster.Notifications[id] = config
		}
		return http.StatusOK, object{}
	})
}

func writeNotificationConfig(r Request) (int, any) {
	given := struct {
		ID     string `json:"config_id"`
		Config NotificationConfig
	}{r.PathValue("id"), NotificationConfig{Enabled: true}}
	if err := r.Decode(&given); err != nil || !configID.MatchString(given.ID) || !given.Config.valid() {
		return Fail(http.StatusBadRequest, "illegal_argument_exception", "invalid config %s", given.ID)
	}
	all, config := r.Cluster.Notifications, given.Config
	if email := config.Email; email != nil &&
		(all[email.Account].Account == nil || slices.ContainsFunc(email.Groups, func(id string) bool { return all[id].Group == nil })) {
		return Fail(http.StatusNotFound, "status_exception", "Config IDs not found")
	}
	switch _, exists := all[given.ID]; {
	case exists && r.Method == http.MethodPost:
		return Fail(http.StatusConflict, "version_conflict_engine_exception", "[%s]: version conflict, document already exists", given.ID)
	case !exists && r.Method == http.MethodPut:
		return Fail(http.StatusNotFound, "status_exception", "NotificationConfig %s not found", given.ID)
	}
	config.unrefreshed = r.Method == http.MethodPost
	all[given.ID] = config
	r.Changed(given.ID)
	return http.StatusOK, object{"config_id": given.ID}
}

func (c NotificationConfig) valid() bool {
	return c.Name != "" && map[string]bool{
		"smtp_account": c.Account != nil && c.Account.Host != "" && c.Account.Port > 0 && c.Account.From != "" &&
			slices.Contains([]string{"none", "ssl", "start_tls"}, c.Account.Method),
		"email_group": c.Group != nil,
		"email":       c.Email != nil,
	}[c.Type]
}
