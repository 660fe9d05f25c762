package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/opensearch-project/opensearch-go/v4/opensearchapi"
)

// ReloadError holds what a node's plugins had against its keystore. Each plugin
// reloads by itself, so one that has no complaint has taken its entries.
type ReloadError struct {
	Reasons []string
}

func (e *ReloadError) Error() string {
	return "cannot reload the keystore: " + strings.Join(e.Reasons, "; ")
}

// About returns the reasons that may concern one of the entries. A reason does not
// name its plugin, so only one that is known by its words can be ruled out.
func (e *ReloadError) About(entries []string) []string {
	return slices.DeleteFunc(slices.Clone(e.Reasons), func(reason string) bool {
		// repository-azure complains at every reload for as long as it has no account.
		for words, prefix := range map[string]string{"an azure repository": "azure.", "for s3 client": "s3."} {
			if strings.Contains(reason, words) {
				return !slices.ContainsFunc(entries, func(key string) bool { return strings.HasPrefix(key, prefix) })
			}
		}
		return false
	})
}

// ReloadKeystore makes the answering node read its keystore again.
func (c *Client) ReloadKeystore(ctx context.Context) error {
	var answer struct {
		Nodes map[string]struct {
			// A failed reload is still a 200, and counts as successful.
			Exception *reloadException `json:"reload_exception"`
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
			return &ReloadError{Reasons: result.Exception.rootReasons()}
		}
	}
	return nil
}

// reloadException is not an Error, which plugins may compare and so can hold no list.
type reloadException struct {
	Type       string            `json:"type"`
	Reason     string            `json:"reason"`
	CausedBy   *reloadException  `json:"caused_by"`
	Suppressed []reloadException `json:"suppressed"`
}

// rootReasons gives the first plugin's reason, and those of the others, which its
// exception suppresses.
func (e *reloadException) rootReasons() []string {
	reasons := []string{""}
	for cause := e; cause != nil; cause = cause.CausedBy {
		reasons[0] = cmp.Or(cause.Reason, cause.Type)
		for _, other := range cause.Suppressed {
			reasons = append(reasons, other.rootReasons()...)
		}
	}
	return reasons
}
