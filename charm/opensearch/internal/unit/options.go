package unit

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"opensearch-charm/juju"
)

// ClaimPolicyOption is the option that holds a ClaimPolicy.
const ClaimPolicyOption = "volume_claim_delete_policy"

// ClaimPolicy says when the volume claims are deleted.
type ClaimPolicy string

// The policies.
const (
	DeleteOnScaledown     ClaimPolicy = "DeleteOnScaledownOnly"
	DeleteWithApplication ClaimPolicy = "DeleteOnScaledownAndClusterDeletion"
	Retain                ClaimPolicy = "Retain"
)

// ParseClaimPolicy reads the option.
func ParseClaimPolicy(text string) (ClaimPolicy, error) {
	switch policy := ClaimPolicy(strings.TrimSpace(text)); policy {
	case DeleteOnScaledown, DeleteWithApplication, Retain:
		return policy, nil
	default:
		return "", fmt.Errorf("%q is no policy: use %s, %s or %s", policy, DeleteOnScaledown, DeleteWithApplication, Retain)
	}
}

// Options are those of config.yaml that the charm itself reads. A plugin reads
// its own.
type Options struct {
	Plugins             string        `json:"plugins"`
	Settings            string        `json:"settings"`
	SecureSettings      juju.SecretID `json:"secure_settings"`
	Objects             string        `json:"objects"`
	Files               string        `json:"files"`
	ClusterName         string        `json:"cluster_name"`
	InitHold            bool          `json:"init_hold"`
	Roles               string        `json:"roles"`
	Profile             string        `json:"profile"`
	HeapSize            string        `json:"heap_size"`
	JVMOptions          string        `json:"jvm_options"`
	RemoteCAs           string        `json:"remote_cluster_cas"`
	ZoneAwareness       bool          `json:"zone_awareness"`
	DataVolumeSize      string        `json:"data_volume_size"`
	Suspend             string        `json:"suspend"`
	Pause               string        `json:"pause_after_unit_refresh"`
	ClaimPolicy         string        `json:"volume_claim_delete_policy"`
	CertificateLifetime string        `json:"certificate_lifetime"`

	ExposeExternal          string `json:"expose_external"`
	LoadBalancerAnnotations string `json:"loadbalancer_extra_annotations"`
	ExtraSANs               string `json:"certificate_extra_sans"`

	// These two are a plugin's, and read here only to be refused on a member.
	BackupSchedule  string `json:"backup_schedule"`
	BackupRetention string `json:"backup_retention"`

	// Switches holds every boolean option.
	Switches map[string]bool
}

func readOptions(client *juju.Client) (Options, error) {
	read := Options{Switches: map[string]bool{}}
	var all map[string]json.RawMessage
	if err := errors.Join(client.Config(&read), client.Config(&all)); err != nil {
		return Options{}, err
	}
	for name, value := range all {
		if text := string(value); text == "true" || text == "false" {
			read.Switches[name] = text == "true"
		}
	}
	read.ClusterName = strings.TrimSpace(read.ClusterName)
	return read, nil
}
