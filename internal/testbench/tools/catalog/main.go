// Command catalog writes the tables of internal/catalog from what real nodes say.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"maps"
	"os"
	"slices"
	"strings"

	"opensearch-charm/internal/setting"
	"opensearch-charm/internal/testbench/workloads"
)

// families are keys with a free part, and others that no API lists. A node is asked
// about each, and one that it does not know is left out.
const families = `logger.* node.attr.* cluster.metadata.*
	cluster.routing.allocation.exclude.* cluster.routing.allocation.include.* cluster.routing.allocation.require.*
	cluster.routing.allocation.awareness.force.* cluster.thread_pool.*
	cluster.remote.*.seeds cluster.remote.*.mode cluster.remote.*.skip_unavailable cluster.remote.*.proxy_address
	cluster.remote.*.node_connections cluster.remote.*.server_name cluster.remote.*.transport.compress
	script.context.*.max_compilations_rate script.context.*.cache_max_size script.context.*.cache_expire
	monitor.jvm.gc.collector.*`

func main() {
	for image, version := range map[string]string{workloads.Image2: workloads.Version2, workloads.Image3: workloads.Version3} {
		if err := write(context.Background(), image, version); err != nil {
			log.Fatal(err)
		}
	}
}

func write(ctx context.Context, image, version string) error {
	// A default that differs between two machines is of no use on a third.
	other, _, err := ask(ctx, image, "-Xms700m -Xmx700m -XX:ActiveProcessorCount=64", false)
	if err != nil {
		return err
	}
	defaults, verdicts, err := ask(ctx, image, "-Xms512m -Xmx512m -XX:ActiveProcessorCount=2", true)
	if err != nil {
		return err
	}
	lines := []string{version[:strings.LastIndex(version, ".")]}
	for _, key := range slices.Sorted(maps.Keys(verdicts)) {
		line := key + "\t" + string(verdicts[key])
		if value, shown := defaults[key]; shown && verdicts.Live(key) && value.Equal(other[key]) && workloads.PlainSettings[key] == "" {
			encoded, err := json.Marshal(value)
			if err != nil {
				return err
			}
			line += "\t" + string(encoded)
		}
		lines = append(lines, line)
	}
	return os.WriteFile(fmt.Sprintf("internal/catalog/settings-%s.tsv", version[:1]), []byte(strings.Join(lines, "\n")+"\n"), 0o644)
}

func ask(ctx context.Context, image, javaOptions string, judge bool) (setting.Map, setting.Verdicts, error) {
	scratch, err := os.MkdirTemp("", "catalog")
	if err != nil {
		return nil, nil, err
	}
	defer os.RemoveAll(scratch)
	client, stop, err := workloads.StartPlain(ctx, image, scratch, javaOptions)
	if err != nil {
		return nil, nil, err
	}
	defer stop()
	defaults, err := client.Defaults(ctx)
	if err != nil || !judge {
		return defaults, nil, err
	}
	verdicts := setting.Verdicts{}
	for _, key := range slices.AppendSeq(strings.Fields(families), maps.Keys(defaults)) {
		judged, err := client.Judge(ctx, strings.ReplaceAll(key, "*", "sample"), new(defaults[key]))
		switch {
		case err != nil:
			return nil, nil, err
		case judged.Verdict != "":
			verdicts[key] = judged.Verdict
		case !judged.Unknown:
			// Only the value of a dynamic key is looked at.
			verdicts[key] = setting.Dynamic
			delete(defaults, key)
		}
	}
	return defaults, verdicts, nil
}
