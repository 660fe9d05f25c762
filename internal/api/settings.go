package api

import (
	"context"
	"net/http"
	"time"

	"github.com/opensearch-project/opensearch-go/v4/opensearchapi"
	"github.com/opensearch-project/opensearch-go/v4/opensearchutil"

	"opensearch-charm/internal/setting"
)

// Settings are the cluster's settings. A transient value hides a persistent one,
// which hides the one in a node's file.
type Settings struct {
	Persistent setting.Map `json:"persistent"`
	Transient  setting.Map `json:"transient"`
}

// Effective returns the value that the API has put in force for a key.
func (s Settings) Effective(key string) (setting.Value, bool) {
	if value, ok := s.Transient[key]; ok {
		return value, true
	}
	value, ok := s.Persistent[key]
	return value, ok
}

// Change holds new values by key. Nil deletes.
type Change map[string]*setting.Value

// Set adds a value to the change.
func (c Change) Set(key string, value setting.Value) {
	c[key] = &value
}

// Update is applied whole or not at all.
type Update struct {
	Persistent Change `json:"persistent,omitempty"`
	Transient  Change `json:"transient,omitempty"`
}

// Empty reports whether the update changes nothing.
func (u Update) Empty() bool {
	return len(u.Persistent)+len(u.Transient) == 0
}

// Settings reads the cluster's settings.
func (c *Client) Settings(ctx context.Context) (Settings, error) {
	var settings Settings
	params := opensearchapi.ClusterGetSettingsParams{FlatSettings: new(true), ClusterManagerTimeout: managerTimeout}
	err := c.Send(ctx, http.MethodGet, opensearchapi.ClusterGetSettingsReq{Params: params}, &settings)
	return settings, err
}

// Defaults returns what the answering node uses for the keys that the API has
// not set: the value that it booted with, or else the default.
func (c *Client) Defaults(ctx context.Context) (setting.Map, error) {
	var settings struct {
		Defaults map[string]*setting.Value `json:"defaults"`
	}
	params := opensearchapi.ClusterGetSettingsParams{FlatSettings: new(true), IncludeDefaults: new(true), ClusterManagerTimeout: managerTimeout}
	err := c.Send(ctx, http.MethodGet, opensearchapi.ClusterGetSettingsReq{Params: params}, &settings)
	defaults := setting.Map{}
	for key, value := range settings.Defaults {
		if value != nil {
			defaults[key] = *value
		}
	}
	return defaults, err
}

// UpdateSettings changes the cluster's settings.
func (c *Client) UpdateSettings(ctx context.Context, update Update) error {
	params := opensearchapi.ClusterPutSettingsParams{Timeout: 15 * time.Second, ClusterManagerTimeout: 10 * time.Second}
	_, err := c.Cluster.PutSettings(ctx, opensearchapi.ClusterPutSettingsReq{Body: opensearchutil.NewJSONReader(update), Params: params})
	return err
}
