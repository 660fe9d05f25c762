// Package peer holds the formats of the peer relation's databags. Each bag has
// one key, Key, whose value is versioned JSON.
package peer

import (
	"strconv"
	"time"

	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/node"
	"opensearch-charm/juju"
)

// Key is the databag key of both formats.
const Key = "state"

// Shared is what the leader decides for all units.
type Shared struct {
	Cluster Cluster `json:"cluster"`
	Fleet   Fleet   `json:"fleet,omitzero"`
	// Version is that of OpenSearch, as juju status shows it.
	Version string `json:"version,omitempty"`

	// Upgrade is the refresh of this application, and Judged the version for
	// which the main has accepted the settings.
	Upgrade cluster.Upgrade `json:"upgrade,omitzero"`
	Judged  cluster.Judged  `json:"judged,omitzero"`

	// The last good values of the options.
	Accepted            cluster.Accepted `json:"accepted"`
	Heap                node.Heap        `json:"heap"`
	Roles               node.Roles       `json:"roles,omitempty"`
	CertificateLifetime time.Duration    `json:"certificate-lifetime,omitempty"`
	JVMOptions          node.JVMOptions  `json:"jvm-options,omitempty"`
	// RemoteCAs is the PEM bundle of the CAs of other clusters. Members have the main's.
	RemoteCAs string `json:"remote-cas,omitempty"`
	// Rejected spares the other nodes what one failed to boot with.
	Rejected *node.Rejection `json:"rejected,omitempty"`
	Archived Archived        `json:"archived,omitzero"`

	// Restarts counts the rolling restarts asked for, and Retries those that
	// the operator asked for.
	Restarts int `json:"restarts,omitempty"`
	Retries  int `json:"retries,omitempty"`
	// RestartDigest changes with anything that may need a restart. Once every unit
	// echoes it, all who will ask for a turn have asked.
	RestartDigest string `json:"revision,omitempty"`
	Turn          *Turn  `json:"turn,omitempty"`
	// Forced names the turn that the operator has let go against the restart rules.
	Forced string `json:"forced,omitempty"`

	// ZoneAware says that every node is to run with its zone.
	ZoneAware bool `json:"zone-aware,omitempty"`

	// ClaimsOwned says that the volume claims may be set to go with the application.
	ClaimsOwned bool `json:"claims-owned,omitempty"`
	// AdminReady says that the admin user exists.
	AdminReady bool `json:"admin-ready,omitempty"`
	// AdminLogin is the digest of the password that this application last gave it.
	AdminLogin string `json:"admin-login,omitempty"`
	// MetricsLogin is the digest of the scraper's login, while one is related.
	MetricsLogin string `json:"metrics-login,omitempty"`
	// Clients holds the requests of client relations, by the default name of their user.
	Clients map[string]Client `json:"clients,omitempty"`
	// ClientsSwept says that the cluster has no users left of an earlier deployment's clients.
	ClientsSwept bool `json:"clients-swept,omitempty"`
	// Outside is how the application is reached from outside the Kubernetes cluster.
	Outside Outside `json:"outside,omitzero"`
	// Announced lists the digests of the roots that clients have been given.
	Announced []string `json:"announced,omitempty"`
	// Origins says, for each plugin that a manifest defines, which folder that is in.
	Origins map[string]string `json:"origins,omitempty"`
	// Plugins holds what each plugin keeps, by its name.
	Plugins map[string]Plugin `json:"plugins,omitempty"`
	// Files are those that every node is to have in its config folder.
	Files node.Files `json:"files,omitempty"`
	// Secrets holds, by label, the application's secrets that exist only once there is a use for them.
	Secrets map[string]juju.SecretID `json:"secrets,omitempty"`
}

// FormatVersion implements stored.Format.
func (Shared) FormatVersion() int { return 1 }

// Inputs returns all that the operator wants a node to start with.
func (s Shared) Inputs() node.Inputs {
	inputs := s.Accepted.Inputs()
	inputs.Heap, inputs.Roles, inputs.JVMOptions = s.Heap, s.Roles, s.JVMOptions
	return inputs
}

// Cluster identifies the cluster.
type Cluster struct {
	// Name is empty until the leader lets nodes start.
	Name string `json:"name,omitempty"`
	// UUID is empty until the cluster has formed.
	UUID string `json:"uuid,omitempty"`
	// Former is the UUID from before opensearch-node made a new cluster of it.
	Former string `json:"former,omitempty"`
	// Founder is the one node that may form it. The others only ever join, so
	// two clusters cannot form.
	Founder string `json:"founder,omitempty"`
}

// Client is what the leader has done for one request of a client.
type Client struct {
	Relation   int           `json:"relation"`
	UserSecret juju.SecretID `json:"user-secret"`
	TLSSecret  juju.SecretID `json:"tls-secret,omitempty"`
	// Password is a keyed digest of what UserSecret holds, and Authorities a
	// digest of what TLSSecret holds.
	Password    string `json:"password-digest,omitempty"`
	Authorities string `json:"authorities,omitempty"`
	// Index is what the user has access to. It is empty until the user works.
	Index string `json:"index,omitempty"`
	// Name is that of the user or group, unless it is the record's key.
	Name string `json:"name,omitempty"`
	// Entity is the type of the entity that was asked for, if any.
	Entity string `json:"entity,omitempty"`
	// Chosen says that the client has chosen the password.
	Chosen bool `json:"chosen,omitempty"`
}

// Archived tells of settings that OpenSearch no longer knew and were cleared.
type Archived struct {
	Keys []string  `json:"keys,omitempty"`
	At   time.Time `json:"at,omitzero"`
}

// Turn lets one unit restart its node, once.
type Turn struct {
	Unit    juju.Unit `json:"unit"`
	Request int       `json:"request"`
}

func (t Turn) String() string {
	return string(t.Unit) + "#" + strconv.Itoa(t.Request)
}

// Plugin is the state of one plugin.
type Plugin struct {
	Memory string `json:"memory,omitempty"`
	// Restart is the reason of the last rolling restart that it asked for.
	Restart string `json:"restart,omitempty"`
}

// Release is what a unit's pod holds.
type Release struct {
	// Version and Build are those of its node.Image.
	Version string `json:"version,omitempty"`
	Build   string `json:"build,omitempty"`
	// Refused says that the unit will not start that image.
	Refused bool `json:"refused,omitempty"`
}

// Unit is what each unit tells the others.
type Unit struct {
	Release Release `json:"release,omitzero"`
	// PodRevision is the StatefulSet's revision of the pod that wrote this. It is
	// kept up to date only during an upgrade.
	PodRevision string `json:"pod,omitempty"`

	Place Place `json:"place,omitzero"`

	// Volume is nil until the unit has looked at its volume.
	Volume    *node.Membership `json:"volume,omitempty"`
	Suspended bool             `json:"suspended,omitempty"`

	// Up says that the node has started and serves HTTP.
	Up bool `json:"up,omitempty"`
	// Failing says that the node's last start has failed.
	Failing bool `json:"failing,omitempty"`
	// Booted lists the operator's keys in the file that the node started with,
	// and Installed the digests of the plugin zips.
	Booted    []string `json:"booted,omitempty"`
	Installed []string `json:"installed,omitempty"`
	// Unloaded names the plugins of the image that the node started without.
	Unloaded []string `json:"unloaded,omitempty"`
	// Secrets holds, by source, a keyed digest of the secrets that are in force.
	Secrets map[string]string `json:"secrets,omitempty"`
	// Files holds, by path, the digest of each declared file in the container. It
	// is nil in the report of a release that writes none.
	Files map[string]string `json:"files,omitzero"`
	// Authority is the PEM root of the HTTP certificate that the node serves,
	// if that is not the charm's own.
	Authority string `json:"authority,omitempty"`
	// NextAuthority is the same for the certificate that the unit wants to serve.
	NextAuthority string `json:"next-authority,omitempty"`
	// Hosts lists those of the outside Service that the served HTTP certificate names.
	Hosts []string `json:"hosts,omitempty"`
	// HasProxy says that the endpoint ingress or send-ca-cert has a relation.
	HasProxy bool `json:"has-proxy,omitempty"`
	// Trust is a digest of the charm's CAs as the unit has them in force: the one that
	// signs, and those that are trusted.
	Trust string `json:"trust,omitempty"`
	// HasKeyChoices says that the unit has a secret with what set-tls-private-key was told.
	HasKeyChoices bool `json:"key-choices,omitempty"`
	// HasSigningKeys says that the unit has a secret with keys for a provider to sign.
	HasSigningKeys bool            `json:"signing-keys,omitempty"`
	Rejected       *node.Rejection `json:"rejected,omitempty"`

	// ClosedBudget says that the unit has closed the PodDisruptionBudget, and still sees
	// the cause. The change gives the leader a pass, in which it may open it.
	ClosedBudget bool `json:"closed-budget,omitempty"`

	// Nudges grows to give the leader a pass, after an action on this unit.
	Nudges int `json:"nudges,omitempty"`

	RestartDigest string `json:"revision,omitempty"`
	// Requests counts the turns that the unit has asked for. While it waits for
	// the last one or holds it, Restarting is the run that is to end.
	Requests   int    `json:"requests,omitempty"`
	Restarting string `json:"restarting,omitempty"`

	// Upgrade is the record of a unit that sets the pace beside the leader. Neither
	// it nor Approval is in Shared, as the leader may be silent or of an older release.
	Upgrade  cluster.Upgrade  `json:"upgrade,omitzero"`
	Approval cluster.Approval `json:"approval,omitzero"`
}

// FormatVersion implements stored.Format.
func (Unit) FormatVersion() int { return 1 }

// Finished reports whether the unit is done with a turn. A databag that is too
// old to know of the request says no.
func (u Unit) Finished(turn Turn) bool {
	return u.Requests > turn.Request || u.Requests == turn.Request && u.Restarting == ""
}
