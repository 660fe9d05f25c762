package backup

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"slices"

	"github.com/opensearch-project/opensearch-go/v4/opensearchapi"
)

type byteCount int64

func (b byteCount) String() string {
	if b < 1024 {
		return fmt.Sprintf("%d B", int64(b))
	}
	size, units := float64(b)/1024, "KMGTP"
	for size >= 1024 && len(units) > 1 {
		size, units = size/1024, units[1:]
	}
	return fmt.Sprintf("%.1f %ciB", size, units[0])
}

func share(done, total byteCount) string {
	return fmt.Sprintf("%s of %s (%d%%)", done, total, 100*done/max(total, 1))
}

type fileStats struct {
	Size byteCount `json:"size_in_bytes"`
}

// progress is how far a snapshot, or one index of it, has come.
type progress struct {
	Name   string `json:"snapshot"`
	Shards struct {
		// Waiting counts those whose files are not listed yet.
		Waiting int `json:"initializing"`
		Total   int `json:"total"`
	} `json:"shards_stats"`
	Stats struct {
		Total fileStats `json:"total"`
		// Incremental is the part of Total that the store did not have. Processed is
		// how much of that is copied, and is left out once all is.
		Incremental fileStats  `json:"incremental"`
		Processed   *fileStats `json:"processed"`
	} `json:"stats"`
}

func (p progress) String() string {
	total := p.Stats.Total.Size
	done := total
	if p.Stats.Processed != nil {
		done -= p.Stats.Incremental.Size - p.Stats.Processed.Size
	}
	switch {
	case p.Shards.Waiting > 0 && total == 0:
		return "measuring what there is to back up"
	case p.Shards.Waiting > 0:
		return fmt.Sprintf("backed up %s of at least %s", done, total)
	}
	return "backed up " + share(done, total)
}

// sizes is the progress of a finished snapshot.
type sizes struct {
	progress
	Indices map[string]progress `json:"indices"`
}

// measure reads each shard's record in the store.
func (r *repository) measure(ctx context.Context, name string) (sizes, error) {
	var answer struct {
		Snapshots []sizes `json:"snapshots"`
	}
	params := opensearchapi.SnapshotStatusParams{FilterPath: []string{"snapshots.stats.total", "snapshots.indices.*.shards_stats.total", "snapshots.indices.*.stats.total"}}
	if err := r.send(ctx, http.MethodGet, opensearchapi.SnapshotStatusReq{Repo: r.main, Snapshots: []string{name}, Params: params}, &answer); err != nil || len(answer.Snapshots) == 0 {
		return sizes{}, err
	}
	return answer.Snapshots[0], nil
}

var backingIndex = regexp.MustCompile(`^\.ds-(.+)-\d+$`)

// of adds up indices and data streams.
func (s sizes) of(sources []string) (total byteCount) {
	for index, p := range s.Indices {
		if slices.Contains(sources, index) || slices.Contains(sources, backingIndex.ReplaceAllString(index, "$1")) {
			total += p.Stats.Total.Size
		}
	}
	return total
}

// meter follows a restore. A shard that has yet to start has no recovery, and one that
// has moved on has another, so the total comes from the backup and done never falls.
type meter struct{ done, total byteCount }

func (m *meter) String() string { return "restored " + share(m.done, m.total) }

func (s Service) count(ctx context.Context, m *meter, indices []string) error {
	var done, total byteCount
	for _, names := range batches(indices) {
		var answer map[string]struct {
			Shards []struct {
				Type  string `json:"type"`
				Index struct {
					Size struct {
						Total     byteCount `json:"total_in_bytes"`
						Reused    byteCount `json:"reused_in_bytes"`
						Recovered byteCount `json:"recovered_in_bytes"`
					} `json:"size"`
				} `json:"index"`
			} `json:"shards"`
		}
		params := opensearchapi.IndicesRecoveryParams{FilterPath: []string{"*.shards.type", "*.shards.index.size"}}
		if err := s.api().Send(ctx, http.MethodGet, opensearchapi.IndicesRecoveryReq{Indices: names, Params: params}, &answer); err != nil {
			return err
		}
		for _, index := range answer {
			for _, shard := range index.Shards {
				if size := shard.Index.Size; shard.Type == "SNAPSHOT" {
					done, total = done+size.Reused+size.Recovered, total+size.Total
				}
			}
		}
	}
	m.done, m.total = max(m.done, done), max(m.total, total)
	return nil
}
