package config

import (
	"maps"
	"slices"

	"opensearch-charm/charm/opensearch/internal/unit"
	"opensearch-charm/internal/cluster"
	"opensearch-charm/internal/node"
	"opensearch-charm/internal/peer"
	"opensearch-charm/juju"
	"opensearch-charm/plugins"
)

// inherits reports whether a source is taken from a main, present or former, and
// not from this application's own options and relations.
func (s *sources) inherits(source string) bool {
	return s.Peers.Shared.Fleet.Member || slices.Contains(s.inherited, source)
}

// inherit keeps a new main from undoing the old one's settings only because its
// own options are still empty. A source is its own from the first time that the
// operator sets its option or relates its provider, or that it wants anything.
func (s *sources) inherit() error {
	fleet := s.Peers.Shared.Fleet
	s.inherited = slices.DeleteFunc(slices.Clone(fleet.Inherited), func(name string) bool {
		source, _ := s.source(name)
		switch name {
		case plugins.SettingsSource:
			return s.Unit.Options.Settings != ""
		case cluster.ZoneSource:
			return s.Unit.Options.ZoneAwareness
		case plugins.SecureSettingsSource:
			return s.Unit.Options.SecureSettings != ""
		}
		return s.Unit.Options.Plugins != "" || source.Related || sourceOf(source.Diff).Digest() != (cluster.Source{}).Digest() ||
			len(declaredIn(source.Diff.Objects))+len(declaredIn(source.Diff.Files)) > 0 ||
			slices.ContainsFunc(slices.Collect(maps.Values(source.Diff.Secrets)), func(value []byte) bool { return value != nil })
	})
	if s.Unit.Leader {
		s.Peers.Shared.Fleet.Inherited = s.inherited
	}
	if !fleet.Member && len(s.inherited) == 0 {
		return nil
	}
	if len(s.inherited) > 0 {
		s.Report("plugins", juju.Active("keeping what the former main set: set it here to take it over: %s", cluster.Some(s.inherited)))
	}
	var err error
	s.fromMain, err = s.Secrets.Forwarded()
	return err
}

// sourceSecrets gathers the secrets of every source. One that has failed keeps
// what kept has of it, and an inherited one what fromMain has.
func (s *sources) sourceSecrets(kept, fromMain peer.Forwarded) peer.Forwarded {
	all := peer.Forwarded{Secrets: node.Secrets{Entries: map[string]node.Entry{}, TrustedCAs: map[string][]string{}}, Values: map[string][]byte{}}
	take := func(from peer.Forwarded, wanted func(source string) bool) {
		for key, entry := range from.Secrets.Entries {
			if !wanted(entry.Source) {
				continue
			}
			all.Secrets.Entries[key] = entry
			if value, known := from.Values[key]; known {
				all.Values[key] = value
			}
		}
		for source, cas := range from.Secrets.TrustedCAs {
			if wanted(source) {
				all.Secrets.TrustedCAs[source] = cas
			}
		}
	}
	take(kept, func(source string) bool { return s.keepsLastGood(source) && !s.inherits(source) })
	take(fromMain, s.inherits)
	for _, source := range s.resolution.Sources {
		for key, value := range source.Diff.Secrets {
			if value == nil {
				continue
			}
			declared, _ := s.manager.Declared(s.Node.Image.Version, key)
			all.Values[key] = value
			all.Secrets.Entries[key] = node.Entry{Source: source.Name, Digest: s.Unit.Authority.Digest(key, string(value)), Static: declared.Kind == plugins.SecureStatic}
		}
		if len(source.Diff.TrustedCAs) > 0 {
			all.Secrets.TrustedCAs[source.Name] = source.Diff.TrustedCAs
		}
	}
	return all
}

// refuseOnMember says where the plugins' options and relations belong.
func (s *sources) refuseOnMember() error {
	main := s.Peers.Shared.Fleet.Main
	given := map[string]bool{
		"plugins": s.Unit.Options.Plugins != "", "settings": s.Unit.Options.Settings != "", "secure_settings": s.Unit.Options.SecureSettings != "",
		"objects": s.Unit.Options.Objects != "", "files": s.Unit.Options.Files != "",
	}
	// A failover may have the policies that it will apply as the main.
	if !s.Peers.Shared.Roles.Manager() {
		given[unit.ClaimPolicyOption] = s.Unit.Options.ClaimPolicy != string(unit.DeleteOnScaledown)
		given[remoteCAsOption] = s.Unit.Options.RemoteCAs != ""
		given[cluster.ZoneSource] = s.Unit.Options.ZoneAwareness
		given["backup_schedule"], given["backup_retention"] = s.Unit.Options.BackupSchedule != "", s.Unit.Options.BackupRetention != ""
	}
	for _, plugin := range plugins.Builtin() {
		if info := plugin.Info(); info.Switch != "" {
			given[info.Switch] = s.Unit.Options.Switches[info.Switch] != info.OnByDefault
		}
		for option, standard := range plugin.Info().CharmOptions {
			text, err := plugins.Input{Juju: s.Juju}.CharmOption(option)
			if err != nil {
				return err
			}
			given[option] = text != standard && text != "" && !s.Peers.Shared.Roles.Manager()
		}
	}
	for _, option := range slices.Sorted(maps.Keys(given)) {
		if given[option] {
			s.Report("config", juju.Blocked("%s is for the whole cluster: reset it here, and set it on the main application %s", option, main).UntilEvent())
		}
	}
	for _, endpoint := range s.endpoints {
		related, err := s.Juju.Relations(endpoint)
		if err != nil {
			return err
		}
		if len(related) > 0 {
			s.Report(endpoint, juju.Blocked("this relation is for the whole cluster: remove it here, and integrate the main application %s instead", main).UntilEvent())
		}
	}
	return nil
}
