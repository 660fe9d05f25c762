package workloads

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"opensearch-charm/internal/api"
	"opensearch-charm/internal/testbench/local/pod"
)

// PlainSettings are those that StartPlain gives a node.
var PlainSettings = map[string]string{
	"discovery.type": "single-node", "node.store.allow_mmap": "false", "plugins.security.disabled": "true",
}

// StartPlain starts an image as a cluster of one, without the security plugin.
func StartPlain(ctx context.Context, name, scratch, javaOptions string) (client *api.Client, stop func(), _ error) {
	const home = "/usr/share/opensearch"
	tools, toolsErr := pod.FindTools()
	image, imageErr := pod.FindImage(name)
	if err := errors.Join(toolsErr, imageErr); err != nil {
		return nil, nil, err
	}
	container, err := pod.Container{
		Tools: tools, Image: image, Scratch: scratch, Hostname: "node", UID: 1000, GID: 1000,
		Env: []string{"AWS_EC2_METADATA_DISABLED=true", "OPENSEARCH_JAVA_OPTS=" + javaOptions},
	}.Start([]string{"sleep", "infinity"})
	if err != nil {
		return nil, nil, err
	}
	args := []string{home + "/bin/opensearch", "-Enetwork.host=" + ownAddress()}
	for key, value := range PlainSettings {
		args = append(args, "-E"+key+"="+value)
	}
	var log bytes.Buffer
	server := container.Command(args, nil, home)
	server.Stdout, server.Stderr = &log, &log
	if err := server.Start(); err != nil {
		container.Kill()
		return nil, nil, err
	}
	stop = func() {
		container.Kill()
		_ = server.Wait()
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	client = api.New("http://"+ownAddress()+":9200", &http.Transport{})
	for client.Do(ctx, http.MethodGet, "/_cluster/health?wait_for_status=yellow", nil, nil) != nil {
		if err := pause(ctx); err != nil {
			stop()
			return nil, nil, fmt.Errorf("cannot start a node: %w\n%s", err, lastLines(log.String()))
		}
	}
	return client, stop, nil
}
