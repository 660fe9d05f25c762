package backup

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/opensearch-project/opensearch-go/v4/opensearchapi"

	"opensearch-charm/internal/api"
	"opensearch-charm/internal/stored"
	"opensearch-charm/juju"
)

// closeTimeout is how long another unit's restore may take from closing indices to
// OpenSearch's accepting it, which opens them. If it takes longer, they are
// reopened and OpenSearch refuses the restore.
const closeTimeout = 2 * time.Minute

// closedIndices lists the indices that a restore has closed, or is about to. It is a
// cluster setting, because what a hook tells Juju is lost if the hook dies.
type closedIndices struct {
	Unit    juju.Unit `json:"unit"`
	Until   time.Time `json:"until"`
	Indices []string  `json:"indices"`
}

// FormatVersion implements stored.Format.
func (closedIndices) FormatVersion() int { return 1 }

// reopenAbandoned reopens the indices of a restore whose hook died. It leaves
// those on which another unit may still be at work, and says so.
func (s Service) reopenAbandoned(ctx context.Context) error {
	text, err := s.Cluster.Persistent(ctx, closedNote)
	if err != nil || text == "" {
		return err
	}
	closed, err := stored.Decode[closedIndices]([]byte(text))
	if err != nil {
		return juju.Blocked("cannot read the setting %s: %v", closedNote, err)
	}
	// A unit runs one hook at a time, so a note of our own is a dead hook's.
	if closed.Unit != s.In.Juju.Unit && s.Cluster.Now().Before(closed.Until) {
		return juju.Maintenance("%s is starting a restore", closed.Unit)
	}
	s.In.Juju.Logf(juju.Warning, "reopening %d indices that an interrupted restore closed", len(closed.Indices))
	return s.reopen(ctx, closed.Indices)
}

// closeIndices notes the indices, and only then closes them.
func (s Service) closeIndices(ctx context.Context, indices []string) error {
	until := s.Cluster.Now().Add(closeTimeout).UTC()
	text := stored.Encode(closedIndices{Unit: s.In.Juju.Unit, Until: until, Indices: indices})
	s.Cluster.WakeAt(until)
	if err := s.setNote(ctx, closedNote, string(text)); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, closeTimeout)
	defer cancel()
	for _, names := range batches(indices) {
		request := opensearchapi.IndicesCloseReq{Index: strings.Join(names, ","), Params: opensearchapi.IndicesCloseParams{WaitForActiveShards: "0"}}
		if _, err := s.api().Indices.Close(ctx, request); err != nil {
			return fmt.Errorf("cannot close the indices to replace: %w", err)
		}
	}
	return nil
}

// reopen opens the indices and deletes their note. It first tries all of them, since
// one that is only half closed looks open and takes no writes. OpenSearch refuses that
// if one is read-only, even if it is open, and then only those that are closed count.
func (s Service) reopen(ctx context.Context, indices []string) error {
	err := s.openIndices(ctx, indices)
	if api.HasStatus(err, http.StatusForbidden) {
		var have names
		if have, err = s.names(ctx); err == nil {
			err = s.openIndices(ctx, slices.DeleteFunc(slices.Clone(indices), func(name string) bool { return !lookUp(have.Indices, name).closed() }))
		}
	}
	if err != nil {
		return err
	}
	return s.setNote(ctx, closedNote, "")
}

func (s Service) openIndices(ctx context.Context, indices []string) error {
	for _, names := range batches(indices) {
		params := opensearchapi.IndicesOpenParams{IgnoreUnavailable: new(true), WaitForActiveShards: "0"}
		if _, err := s.api().Indices.Open(ctx, opensearchapi.IndicesOpenReq{Index: strings.Join(names, ","), Params: params}); err != nil {
			return fmt.Errorf("cannot reopen the indices that a restore closed: %w", err)
		}
	}
	return nil
}
