package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/opensearch-project/opensearch-go/v4/opensearchapi"

	"opensearch-charm/juju"
)

const (
	// workPrefix starts the names of the indices that a restore needs for a while.
	// They are system indices, which no user can read.
	workPrefix = ".juju-restore-"
	// copyFormat starts the name of a copy with the time by which it is no longer needed.
	copyFormat  = workPrefix + "%d-"
	copyTimeout = 10 * time.Minute
)

// withCopies restores indices of the backup and their aliases under a prefix, for as long as use runs.
func (r *restore) withCopies(ctx context.Context, indices []string, use func(ctx context.Context, prefix string) error) error {
	until := r.Cluster.Now().Add(copyTimeout)
	r.Cluster.WakeAt(until)
	prefix := fmt.Sprintf(copyFormat, until.Unix())
	copies := make([]string, len(indices))
	for i, index := range indices {
		copies[i] = prefix + index
	}
	defer func() {
		for _, name := range copies {
			if err := r.deleteIndex(context.WithoutCancel(ctx), name); err != nil {
				r.In.Juju.Logf(juju.Warning, "leaving it to the leader: %v", err)
			}
		}
	}()
	ctx, cancel := context.WithTimeout(ctx, copyTimeout)
	defer cancel()
	err := r.send(ctx, restoreBody{
		Indices: indices, RenamePattern: "(.+)", RenameReplacement: prefix + "$1", Settings: map[string]string{"index.hidden": "true"},
		Aliases: true, AliasPattern: "(.+)", AliasReplacement: prefix + "$1",
	})
	if err == nil {
		err = r.awaitShards(ctx, copies, nil)
	}
	if err != nil {
		return err
	}
	return use(ctx, prefix)
}

// tidy finishes after a restore whose hook died. It looks only while there is a store, or was at the last pass.
func (s Service) tidy(ctx context.Context) error {
	if s.Cluster.Remembered() == "" {
		return s.reopenAbandoned(ctx)
	}
	var have names
	request := opensearchapi.IndicesResolveReq{Indices: []string{workPrefix + "*"}, Params: opensearchapi.IndicesResolveParams{ExpandWildcards: "all"}}
	if err := s.api().Send(ctx, http.MethodGet, request, &have); err != nil {
		return cmp.Or(s.reopenAbandoned(ctx), fmt.Errorf("cannot look for what a restore has left: %w", err))
	}
	finish := s.dropGlobalNote
	if lookUp(have.Indices, savedIndex) != nil {
		finish = s.putBackAbandoned
	}
	// Until this is done, the other notes may be the backup's.
	if err := finish(ctx); err != nil {
		return err
	}
	var failure error
	for _, index := range have.Indices {
		var seconds int64
		if _, err := fmt.Sscanf(index.Name, copyFormat, &seconds); err != nil {
			continue
		}
		if until := time.Unix(seconds, 0); s.Cluster.Now().Before(until) {
			s.Cluster.WakeAt(until)
		} else {
			failure = errors.Join(failure, s.deleteIndex(ctx, index.Name))
		}
	}
	return cmp.Or(s.reopenAbandoned(ctx), failure)
}
