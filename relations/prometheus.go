package relations

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"opensearch-charm/juju"
)

// topologyMark stands, in the expression of an alert rule, for the label
// matchers that select this application.
const topologyMark = "%%juju_topology%%"

// Scrape is what a provider of the prometheus_scrape interface asks for: that
// each unit be scraped over TLS.
type Scrape struct {
	// Charm is the name of the charm.
	Charm string
	Port  int
	Path  string
	// The interface has no form for a secret, so Password goes into the databag.
	User, Password string
	// CA is the PEM bundle that verifies every unit.
	CA string
	// AlertRules is a Prometheus rule file. Its selectors should hold
	// %%juju_topology%%, which becomes the matchers of this application.
	AlertRules string
}

// Publish writes the job and the rules, on the leader.
func (s Scrape) Publish(client *juju.Client, related []juju.Relation) error {
	origin := topologyOf(client, s.Charm)
	rules, err := scopeRules(s.AlertRules, origin)
	if err != nil {
		return err
	}
	bag, err := jsonBag(map[string]any{
		"scrape_metadata": origin,
		"alert_rules":     rules,
		"scrape_jobs": []map[string]any{{
			"scheme":         "https",
			"metrics_path":   s.Path,
			"static_configs": []map[string][]string{{"targets": {"*:" + strconv.Itoa(s.Port)}}},
			"basic_auth":     map[string]string{"username": s.User, "password": s.Password},
			// Only Prometheus's charm takes PEM text under ca_file, and every scraper refuses both keys.
			"tls_config": map[string]string{"ca": s.CA},
		}},
	})
	for _, relation := range related {
		if err == nil {
			err = Publish(client, relation, bag)
		}
	}
	return err
}

// PublishScrapeTarget says where this unit is scraped. Its certificate must have that name.
func PublishScrapeTarget(client *juju.Client, related []juju.Relation, host string) error {
	for _, relation := range related {
		err := client.UpdateUnitBag(relation, juju.Bag{
			"prometheus_scrape_unit_name":    string(client.Unit),
			"prometheus_scrape_unit_address": host,
			"prometheus_scrape_unit_fqdn":    host,
		})
		if ignoreGone(err) != nil {
			return err
		}
	}
	return nil
}

type ruleFile struct {
	Groups []struct {
		Name  string `yaml:"name" json:"name"`
		Rules []struct {
			Alert       string            `yaml:"alert" json:"alert"`
			Expr        string            `yaml:"expr" json:"expr"`
			For         string            `yaml:"for" json:"for,omitempty"`
			Labels      map[string]string `yaml:"labels" json:"labels"`
			Annotations map[string]string `yaml:"annotations" json:"annotations,omitempty"`
		} `yaml:"rules" json:"rules"`
	} `yaml:"groups" json:"groups"`
}

// scopeRules makes rules concern one application, so that several can share a Prometheus.
func scopeRules(text string, origin topology) (ruleFile, error) {
	var file ruleFile
	decoder := yaml.NewDecoder(strings.NewReader(text))
	decoder.KnownFields(true)
	if err := decoder.Decode(&file); err != nil {
		return file, fmt.Errorf("cannot read the alert rules: %w", err)
	}
	scope := origin.labels()
	var matchers []string
	for _, name := range slices.Sorted(maps.Keys(scope)) {
		matchers = append(matchers, name+"="+strconv.Quote(scope[name]))
	}
	for i, group := range file.Groups {
		file.Groups[i].Name = fmt.Sprintf("%s_%.8s_%s_%s", origin.Model, origin.ModelUUID, origin.Application, group.Name)
		for j := range group.Rules {
			rule, labels := &group.Rules[j], origin.labels()
			maps.Copy(labels, rule.Labels)
			rule.Labels, rule.Expr = labels, strings.ReplaceAll(rule.Expr, topologyMark, strings.Join(matchers, ","))
		}
	}
	return file, nil
}
