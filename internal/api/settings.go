package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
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

// ReloadError is a node's reason for not taking its keystore.
type ReloadError struct {
	Reason string
}

func (e *ReloadError) Error() string {
	return "cannot reload the keystore: " + e.Reason
}

// ReloadKeystore makes the answering node read its keystore again.
func (c *Client) ReloadKeystore(ctx context.Context) error {
	var answer struct {
		Nodes map[string]struct {
			// A failed reload is still a 200, and counts as successful.
			Exception *Error `json:"reload_exception"`
		} `json:"nodes"`
	}
	if err := c.Send(ctx, http.MethodPost, opensearchapi.NodesReloadSecurityReq{NodeID: []string{"_local"}}, &answer); err != nil {
		return fmt.Errorf("cannot reload the keystore: %w", err)
	}
	if len(answer.Nodes) == 0 {
		return errors.New("cannot reload the keystore: the node gave no result")
	}
	for _, result := range answer.Nodes {
		if result.Exception != nil {
			chain := result.Exception.Chain()
			root := chain[len(chain)-1]
			return &ReloadError{Reason: cmp.Or(root.Reason, root.Type)}
		}
	}
	return nil
}
