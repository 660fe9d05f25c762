package backup

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"

	"github.com/opensearch-project/opensearch-go/v4/opensearchapi"

	"opensearch-charm/juju"
)

// Two clusters that write to one path corrupt it, so a path has an owner. The
// record is in the path itself, as empty snapshots named for a number and a
// cluster. The highest number owns the path. A cluster claims an
// empty path by itself, and any other only when the operator says so. Before
// each write it reads the owner again, through the view.
const (
	ownerPrefix = "juju-owner-"
	ownerFormat = ownerPrefix + "v1-%d-%s"
)

type owner struct {
	number  int
	cluster string
}

func (c owner) name() string { return fmt.Sprintf(ownerFormat, c.number, c.cluster) }

// currentOwner returns the zero owner if there is none.
func currentOwner(snapshots []snapshot) (owner, error) {
	var highest owner
	for _, s := range snapshots {
		if !strings.HasPrefix(s.Name, ownerPrefix) {
			continue
		}
		var c owner
		if _, err := fmt.Sscanf(s.Name, ownerFormat, &c.number, &c.cluster); err != nil {
			return owner{}, juju.Blocked("a newer charm has claimed the backups (%s): refresh this charm, or use another path", s.Name)
		}
		if c.number > highest.number || c.number == highest.number && c.cluster > highest.cluster {
			highest = c
		}
	}
	return highest, nil
}

// self stands for the cluster's UUID, since a snapshot's name is lower case.
func (r *repository) self() string {
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(r.cluster.UUID())))
}

// align reads the path, claims it if it is empty, and leaves the main
// registration writable exactly if this cluster is the owner. It reads before
// it writes also because some stores create a missing bucket at a write.
func (r *repository) align(ctx context.Context) ([]snapshot, error) {
	snapshots, err := r.list(ctx, r.view)
	if err != nil {
		return nil, err
	}
	if len(snapshots) == 0 {
		return nil, r.claim(ctx, owner{})
	}
	highest, unknown := currentOwner(snapshots)
	if err := r.register(ctx, r.main, r.mainDefinition(highest.cluster == r.self())); err != nil {
		return nil, err
	}
	return snapshots, unknown
}

func (r *repository) notOwner() string {
	return fmt.Sprintf("another cluster owns the backups in %s: run claim-backups to write there", r.store.Location)
}

// claim makes this cluster the next owner.
func (r *repository) claim(ctx context.Context, current owner) error {
	// A registration that is still writable from an earlier ownership would
	// write on top of the contents that it cached then.
	if err := r.unregister(ctx, r.main); err != nil {
		return err
	}
	if err := r.register(ctx, r.main, r.mainDefinition(true)); err != nil {
		return err
	}
	name := owner{number: current.number + 1, cluster: r.self()}.name()
	request := opensearchapi.SnapshotCreateReq{
		Repo: r.main, Snapshot: name, Body: strings.NewReader(`{"indices": "-*", "include_global_state": false}`),
		Params: opensearchapi.SnapshotCreateParams{WaitForCompletion: new(true)},
	}
	var answer struct {
		Snapshot snapshot `json:"snapshot"`
	}
	if err := r.send(ctx, http.MethodPut, request, &answer); err != nil {
		return err
	}
	if !answer.Snapshot.good() {
		return fmt.Errorf("cannot claim %s: %s", r.store.Location, r.redact(answer.Snapshot.flaw()))
	}
	return nil
}

// verify has every node write to the store if the path is ours. On a read-only
// registration it only reads.
func (r *repository) verify(ctx context.Context) error {
	return r.send(ctx, http.MethodPost, opensearchapi.SnapshotRepositoryVerifyReq{Repo: r.main}, nil)
}
