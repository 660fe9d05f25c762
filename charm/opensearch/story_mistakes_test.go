package opensearch

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"opensearch-charm/containers"
	"opensearch-charm/internal/node"
	"opensearch-charm/internal/testbench/model"
	"opensearch-charm/internal/testbench/sim"
)

// randomMistake is something that leaves a node up but of no use, or that could be
// blamed on an input. The story withdraws it when it heals, and gives no other help.
func randomMistake(random *rand.Rand) operation {
	line := oneOf(random, deafening, deafening, "cluster.routing.allocation.disk.watermark.low: 95%", "cluster.blocks.create_index: true", "")
	op := oneOf(random,
		wish(fmt.Sprintf("add the line %q", line), func(s *story) { s.mistake = line }),
		wish(fmt.Sprintf("add the line %q", line), func(s *story) { s.mistake = line }),
		onUnit("fill the disk of", random.IntN(3), func(_ *story, u *sim.Unit) {
			if u.Node != nil {
				u.Node.DiskPercent = 96
			}
		}),
		onUnit("damage the ledger of", random.IntN(3), func(s *story, u *sim.Unit) {
			// Only a unit that has told its peers of its volume can rebuild it.
			if u.Node.Cluster() != nil && !u.InHook() && strings.HasPrefix(u.Status(), "active") && s.units == len(s.Units()) {
				s.Must(u.Pebble.Files.Write(node.LedgerFile, []byte("{torn"), containers.Owner{}, 0o600))
				// Juju repeats no update-status that is killed, and only that tells of the damage.
				inject := s.Inject
				s.Inject = nil
				s.Force(u, model.Event{Kind: model.UpdateStatus})
				s.Inject = inject
			}
		}),
	)
	op.wait = time.Duration(oneOf(random, 0, 3, 20, 40, 90)) * time.Second
	return op
}

// harmless reports whether the line is one that the cluster takes, and serves with.
func harmless(line string) bool { return strings.HasPrefix(line, "cluster.blocks.") }
