//go:build integration && soak

package e2e_test

import (
	"cmp"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/require"
)

// TestSoak does random operations on a cluster under writes, and begins no new
// one once $SOAK has passed. $SOAK_SEED repeats the operations of an earlier run.
func TestSoak(t *testing.T) {
	length, err := time.ParseDuration(cmp.Or(os.Getenv("SOAK"), "10m"))
	require.NoError(t, err, "give SOAK a duration, such as 30m")
	require.Positive(t, length, "give SOAK a duration, such as 30m")
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("SOAK_SEED"), fmt.Sprint(rand.Uint32N(1e6)+1)), 10, 64)
	require.NoError(t, err, "give SOAK_SEED a whole number")
	fmt.Printf("SOAK=%v SOAK_SEED=%d\n", length, seed)
	t.Setenv("JUJU_LOCAL_SEED", fmt.Sprint(seed))

	// "next TITLE" ends a round. It sets $THEN to the script command that goes
	// on or stops, since a script has no condition that can change as it runs.
	var began time.Time
	commands["next"] = func(ts *testscript.TestScript, args []string, _ io.Writer) error {
		began = cmp.Or(began, time.Now())
		fmt.Printf("%6v  %s: %s\n", time.Since(began).Round(time.Second), args[0], strings.Split(ts.ReadFile("stdout"), "\n")[0])
		ts.Setenv("THEN", map[bool]string{true: "env", false: "stop"}[time.Since(began) < length])
		return nil
	}

	s := &soak{Rand: rand.New(rand.NewPCG(seed, 0)), units: 3}
	s.round(s.deploy)
	operations := []func() string{
		s.dynamicSetting, s.staticSetting, s.rotateSecret, s.restart, s.killProcess, s.killContainer, s.deletePod,
		s.elect, s.growOrShrink, s.downToTwo, s.suspend,
	}
	// No round takes less than half a second, so the script outlasts the time.
	for range 2*length/time.Second + 1 {
		s.round(operations[s.IntN(len(operations))])
	}
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "soak.txtar"), []byte(s.script.String()), 0o600))
	runScripts(t, dir)
}

// soak writes a script. Each operation waits for its own effect, so that the
// checks cannot pass before it has begun, and returns its title.
type soak struct {
	*rand.Rand
	script strings.Builder

	rounds, units, buckets, rack int
}

func (s *soak) line(format string, args ...any) { fmt.Fprintf(&s.script, format+"\n", args...) }

func (s *soak) round(operation func() string) {
	s.line("# Round %d", s.rounds)
	title := operation()
	s.check()
	s.line("next '%s'\n$THEN ROUND=%d", title, s.rounds)
	s.rounds++
}

// check waits for a whole and settled cluster, which must have every acknowledged write.
func (s *soak) check() {
	s.line(`eventually '"status":"green".*"number_of_nodes":%d,' api opensearch/0 GET _cluster/health`, s.units)
	s.line("await opensearch active\nwrites check")
}

func (s *soak) anyUnit() string { return fmt.Sprint("opensearch/", s.IntN(s.units)) }

// changes runs a command, and waits until each of some probes has another output.
func (s *soak) changes(command string, probes ...string) {
	for i, probe := range probes {
		s.line("%s\ncapture BEFORE%d", probe, i)
	}
	s.line("%s", command)
	for i, probe := range probes {
		s.line("eventually ! ${BEFORE%d@R} %s", i, probe)
	}
}

func (s *soak) onEveryUnit(probe func(unit string) string) []string {
	probes := make([]string, s.units)
	for i := range probes {
		probes[i] = probe(fmt.Sprint("opensearch/", i))
	}
	return probes
}

func jvmStart(unit string) string {
	return "api " + unit + " GET _nodes/_local/jvm?filter_path=nodes.*.jvm.start_time_in_millis"
}

func keystoreSum(unit string) string {
	return "juju ssh --container opensearch " + unit + " sha256sum /usr/share/opensearch/config/opensearch.keystore"
}

func (s *soak) secretContent() string {
	return fmt.Sprintf("'settings=reindex.ssl.secure_key_passphrase: round-%d'", s.rounds)
}

func (s *soak) deploy() string {
	s.line(`juju model-config update-status-hook-interval=60m
juju add-secret keystore %s
capture SECRET
juju deploy $CHARM opensearch -n 3 --resource opensearch-image=$IMAGE2 --config heap_size=512m --config volume_claim_delete_policy=Retain --config secure_settings=$SECRET --config %s
juju grant-secret keystore opensearch
await opensearch active
api opensearch/0 PUT events '{"settings":{"number_of_shards":3,"number_of_replicas":1}}'
writes start opensearch events`, s.secretContent(), s.settings())
	return "deploy"
}

func (s *soak) settings() string {
	return fmt.Sprintf("'settings={search.max_buckets: %d, node.attr.rack: r%d}'", 1000+s.buckets, s.rack)
}

func (s *soak) dynamicSetting() string {
	s.buckets++
	s.line("juju config opensearch %s", s.settings())
	s.line(`eventually '"search.max_buckets":"%d"' api %s GET _cluster/settings?flat_settings`, 1000+s.buckets, s.anyUnit())
	return "dynamic setting"
}

func (s *soak) staticSetting() string {
	s.rack++
	s.line("juju config opensearch %s", s.settings())
	s.line(`eventually '("rack":"r%d".*){%d}' api opensearch/0 GET _nodes?filter_path=nodes.*.attributes.rack`, s.rack, s.units)
	return "static setting"
}

func (s *soak) rotateSecret() string {
	s.changes("juju update-secret keystore "+s.secretContent(), s.onEveryUnit(keystoreSum)...)
	return "rotate the secret"
}

func (s *soak) restart() string {
	s.changes("action opensearch/leader restart", s.onEveryUnit(jvmStart)...)
	return "rolling restart"
}

func (s *soak) killProcess() string {
	unit := s.anyUnit()
	s.changes("juju ssh --container opensearch "+unit+" /charm/bin/pebble signal SIGKILL opensearch", jvmStart(unit))
	return "kill the process of " + unit
}

func (s *soak) killContainer() string {
	unit := s.anyUnit()
	s.changes("juju kill-workload "+unit, jvmStart(unit))
	return "kill the container of " + unit
}

func (s *soak) deletePod() string {
	unit := s.anyUnit()
	command := "delete-pod " + []string{"", "--force "}[s.IntN(2)] + unit
	s.changes("juju "+command, jvmStart(unit))
	return command
}

func (s *soak) elect() string {
	unit := s.anyUnit()
	s.line("juju elect %s", unit)
	return "elect " + unit
}

func (s *soak) scale(units int) {
	s.line("juju scale-application opensearch %d", units)
	for ; s.units > units; s.units-- {
		s.line("await opensearch/%d gone", s.units-1)
	}
	s.units = units
}

func (s *soak) growOrShrink() string {
	s.scale(map[int]int{3: 4, 4: 3}[s.units])
	return fmt.Sprint("scale to ", s.units)
}

func (s *soak) downToTwo() string {
	s.scale(2)
	s.check()
	s.scale(3)
	return "scale to 2 and to 3"
}

func (s *soak) suspend() string {
	unit := s.anyUnit()
	s.line("juju config opensearch suspend=%s\nawait %[1]s blocked suspended\njuju config opensearch --reset suspend", unit)
	return "suspend and resume " + unit
}
