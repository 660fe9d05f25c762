package workload

import (
	"opensearch-charm/containers"
	"opensearch-charm/internal/node"
)

// FollowLog runs or stops a service that prints what the node adds to one of its log
// files. Pebble forwards only the output of services, and labels it with their names.
// The file is named as in the template log4j2.properties, less the cluster's name.
func (f *Files) FollowLog(service, file string, wanted bool) error {
	if !wanted || f.Peers.Shared.Cluster.Name == "" {
		return f.container.Stop(service)
	}
	owner := f.Node.Image.Owner
	err := f.container.SetLayer(service, containers.Layer{Services: map[string]containers.Service{service: {
		// What tail has to say of a file that is missing or rolled is no line of that log.
		Command:     `sh -c 'exec tail -n 0 -F "$LOG" 2>/dev/null'`,
		Environment: map[string]string{"LOG": node.LogsDir + "/" + f.Peers.Shared.Cluster.Name + file},
		Startup:     "disabled", UserID: &owner.UID, GroupID: &owner.GID,
	}}})
	if err != nil {
		return err
	}
	return f.container.Start(service)
}
