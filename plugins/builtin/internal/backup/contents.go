package backup

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/opensearch-project/opensearch-go/v4/opensearchapi"
	"github.com/opensearch-project/opensearch-go/v4/opensearchutil"

	"opensearch-charm/internal/api"
	"opensearch-charm/internal/object"
	"opensearch-charm/internal/stored"
	"opensearch-charm/juju"
)

// objectsIndex holds the templates and pipelines as of the last backup. They are in a snapshot's
// global state too, but OpenSearch shows that only by putting all of it in place of the cluster's.
const objectsIndex = ".juju-backup"

// metadata is what the charm notes in a snapshot.
type metadata struct {
	// Objects says that objectsIndex was written for this snapshot. One that an earlier
	// release or somebody else made may hold that of an earlier backup.
	Objects bool `json:"juju_objects"`
}

// start begins a backup of every index and of the global state.
func (s Service) start(ctx context.Context, repo *repository, name string) error {
	indices := "*,-" + workPrefix + "*"
	objects, err := object.Export(ctx, s.api(), object.GlobalKinds)
	if err == nil {
		err = s.putDocument(ctx, objectsIndex, stored.Encode(objects))
	}
	if err != nil {
		// A cluster that takes no writes needs its backup most. An index that
		// could not be allocated would keep it red.
		s.In.Juju.Logf(juju.Warning, "backup %s has templates and pipelines only in its global state: %v", backupID(name), errors.Join(err, s.deleteIndex(ctx, objectsIndex)))
		if s.In.Juju.Event.Kind == juju.Action {
			s.In.Juju.Progressf("the cluster takes no writes, so the templates and pipelines of this backup will be harder to restore: %v", err)
		}
		indices += ",-" + objectsIndex + "*"
	}
	body := map[string]any{"indices": indices, "expand_wildcards": "all", "include_global_state": true, "partial": false, "metadata": metadata{Objects: err == nil}}
	return repo.send(ctx, http.MethodPut, opensearchapi.SnapshotCreateReq{Repo: repo.main, Snapshot: name, Body: opensearchutil.NewJSONReader(body)}, nil)
}

// putDocument writes the one document of an index of the charm's, which every data node has, as it has the security index.
func (s Service) putDocument(ctx context.Context, index string, document json.RawMessage) error {
	const definition = `{"settings": {"hidden": true, "number_of_shards": 1, "auto_expand_replicas": "0-all"}, "mappings": {"enabled": false}}`
	ctx, cancel := context.WithTimeout(ctx, hookTimeout)
	defer cancel()
	err := s.Cluster.Do(ctx, http.MethodPut, "/"+index+"?wait_for_active_shards=0", json.RawMessage(definition), nil)
	if answer, ok := errors.AsType[*api.Error](err); err == nil || ok && answer.Type == "resource_already_exists_exception" {
		err = s.Cluster.Do(ctx, http.MethodPut, "/"+index+"/_doc/1?pipeline=_none&timeout="+(hookTimeout-2*time.Second).String(), document, nil)
	}
	if err != nil {
		return fmt.Errorf("cannot write index %s: %w", index, err)
	}
	return nil
}

// readDocument returns the zero value if there is no such index or document.
func readDocument[T stored.Format](ctx context.Context, client *api.Client, index string) (T, error) {
	var answer struct {
		Source json.RawMessage `json:"_source"`
	}
	var value T
	err := client.Do(ctx, http.MethodGet, "/"+index+"/_doc/1?preference=_primary", nil, &answer)
	if err == nil {
		value, err = stored.Decode[T](answer.Source)
	}
	if err != nil && !api.HasStatus(err, http.StatusNotFound) {
		return value, fmt.Errorf("cannot read index %s: %w", index, err)
	}
	return value, nil
}

func (s Service) deleteIndex(ctx context.Context, name string) error {
	_, err := s.api().Indices.Delete(ctx, opensearchapi.IndicesDeleteReq{Indices: []string{name}})
	if err != nil && !api.HasStatus(err, http.StatusNotFound) {
		return fmt.Errorf("cannot delete index %s: %w", name, err)
	}
	return nil
}
