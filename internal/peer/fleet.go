package peer

import (
	"fmt"
	"time"

	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/node"
	"opensearch-charm/juju"
)

// Fleet is what an application knows of the others in its cluster. It is zero
// for one that is the whole cluster.
type Fleet struct {
	// Member says that this application follows another, the main.
	Member bool   `json:"member,omitempty"`
	Main   string `json:"main,omitempty"`
	// Term counts the times that a failover has taken over.
	Term     int    `json:"term,omitempty"`
	Failover string `json:"failover,omitempty"`
	// Apps holds the other applications by name.
	Apps map[string]App `json:"apps,omitempty"`
	// MainRestarts is the main's count of rolls when a member last looked, or nil
	// if it has yet to hear from this main.
	MainRestarts *int `json:"main-restarts,omitempty"`
	// Rejected is the main's, which a member fits to its own heap and roles.
	Rejected *node.Rejection `json:"rejected,omitempty"`
	// Inherited names the sources that a former failover keeps as its main left
	// them, until its own options take their place.
	Inherited []string `json:"inherited,omitempty"`
	// Since is when it took over. What was drained before fell under the old
	// main's volume policy, which may have been to keep it.
	Since time.Time `json:"since,omitzero"`
	// ClaimTemplates holds, on the main, what the names of each other
	// application's volume claims start with.
	ClaimTemplates map[string][]string `json:"claim-templates,omitempty"`
}

// App is one application of a cluster.
type App struct {
	Roles   node.Roles         `json:"roles,omitempty"`
	Staying []juju.Unit        `json:"staying,omitempty"`
	Leaving []juju.Unit        `json:"leaving,omitempty"`
	Units   map[juju.Unit]Unit `json:"units,omitempty"`
	Upgrade cluster.Upgrade    `json:"upgrade,omitzero"`
	// Detached says that it is no longer related to the main, though some of
	// its nodes are still in the cluster.
	Detached bool `json:"detached,omitempty"`
	// Absent is since when none of its nodes has been in the cluster, though it
	// is not known to have been removed.
	Absent time.Time `json:"absent,omitzero"`
}

// Brief returns the application with only what every unit needs to know of each
// other one. The rest changes often, and is for the main's leader alone.
func (a App) Brief() App {
	units := make(map[juju.Unit]Unit, len(a.Units))
	for name, unit := range a.Units {
		units[name] = unit.brief()
	}
	a.Units = units
	return a
}

func (u Unit) brief() Unit {
	return Unit{Release: u.Release, Place: u.Place, Volume: u.Volume, Suspended: u.Suspended, Up: u.Up, Booted: u.Booted, Authority: u.Authority, NextAuthority: u.NextAuthority}
}

// Application is what a member's leader writes on each peer-cluster relation.
type Application struct {
	Model string `json:"model"`
	// Founded says that it is the main of a cluster of its own.
	Founded bool `json:"founded,omitempty"`
	// ClusterName is its cluster_name option, and UUID its cluster's, if any.
	ClusterName string `json:"cluster-name,omitempty"`
	UUID        string `json:"uuid,omitempty"`
	App         App    `json:"app"`
}

// FormatVersion implements stored.Format.
func (Application) FormatVersion() int { return 1 }

// HasJoined reports whether the application's nodes may have been in a cluster.
func (a Application) HasJoined(identity Cluster) bool {
	return a.UUID != "" && (identity.UUID == "" || a.UUID == identity.UUID || a.UUID == identity.Former)
}

// Objection says why an application may not be in a main's cluster, or returns "".
func (a Application) Objection(name, model string, identity Cluster) string {
	switch {
	case a.Model != model:
		return fmt.Sprintf("%s is in another model: deploy the applications of one cluster in one model", name)
	case a.Founded:
		return fmt.Sprintf("%s is a second main: remove the relation, or deploy it anew with init_hold=true", name)
	case a.UUID != "" && !a.HasJoined(identity):
		return fmt.Sprintf("%s is a member of another cluster (%s): remove the relation", name, a.UUID)
	case a.ClusterName != "" && identity.Name != "" && a.ClusterName != identity.Name:
		return fmt.Sprintf("%s has cluster_name %q, but the cluster is %q: set it so, or leave it empty", name, a.ClusterName, identity.Name)
	}
	return ""
}

// Decisions is what an orchestrator's leader writes on each relation to a member.
// One that is no main says only that, and one that objects only why.
type Decisions struct {
	Standby   bool   `json:"standby,omitempty"`
	Objection string `json:"objection,omitempty"`

	Term     int            `json:"term,omitempty"`
	Failover string         `json:"failover,omitempty"`
	Apps     map[string]App `json:"apps,omitempty"`
	// Secret holds the CA, the admin password and the keystore entries.
	Secret juju.SecretID `json:"secret,omitempty"`
	// Secrets are the main's Shared.Secrets, of which a member keeps copies.
	Secrets map[string]juju.SecretID `json:"secrets,omitempty"`

	ZoneAware bool `json:"zone-aware,omitempty"`

	Cluster       Cluster          `json:"cluster,omitzero"`
	Accepted      cluster.Accepted `json:"accepted,omitzero"`
	Judged        cluster.Judged   `json:"judged,omitzero"`
	Rejected      *node.Rejection  `json:"rejected,omitempty"`
	Restarts      int              `json:"restarts,omitempty"`
	Retries       int              `json:"retries,omitempty"`
	RestartDigest string           `json:"revision,omitempty"`
	Turn          *Turn            `json:"turn,omitempty"`
	Forced        string           `json:"forced,omitempty"`
	AdminReady    bool             `json:"admin-ready,omitempty"`
	Files         node.Files       `json:"files,omitempty"`
	RemoteCAs     string           `json:"remote-cas,omitempty"`
}

// FormatVersion implements stored.Format.
func (Decisions) FormatVersion() int { return 1 }

// Forwarded is the part of the main's secret that goes into every node's
// keystore and trust store.
type Forwarded struct {
	Secrets node.Secrets      `json:"secrets"`
	Values  map[string][]byte `json:"values,omitempty"`
}

// FormatVersion implements stored.Format.
func (Forwarded) FormatVersion() int { return 1 }
