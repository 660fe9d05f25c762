package diagnosis

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"opensearch-charm/internal/api"
	"opensearch-charm/internal/setting"
	"opensearch-charm/juju"
)

// Hidden finds the charm's settings that the API has another value for.
func (s Site) Hidden(wanted setting.Map, settings api.Settings) (findings []Finding) {
	for _, key := range slices.Sorted(maps.Keys(wanted)) {
		if value, set := settings.Effective(key); set && !value.Equal(wanted[key]) {
			findings = append(findings, Finding{
				Severity: Warning, Kind: "hidden-setting", Problem: "a setting made by API hides " + key, Command: s.run("status-detail"),
				Evidence: fmt.Sprintf("%q is in force, and the options say %q", value, wanted[key]),
				Fix:      "have the leader put it right now, or change the option",
			})
		}
	}
	return findings
}

// Certificate finds one of a unit's that should have been renewed when it was due.
func (s Site) Certificate(unit juju.Unit, certificate api.Certificate, due, now time.Time) []Finding {
	if now.Before(due) {
		return nil
	}
	f := Finding{
		Severity: Warning, Kind: "certificate-expiry", Problem: fmt.Sprintf("the %s certificate of %s is near its end", certificate.Layer, unit),
		Evidence: fmt.Sprintf("%s signed it until %s", certificate.Issuer, certificate.End.UTC().Format(time.RFC3339)),
		Fix:      "have the unit renew it, and see whether the provider answers", Command: fmt.Sprintf("juju run %s status-detail", unit),
	}
	if !now.Before(certificate.End) {
		f.Severity, f.Problem = Critical, fmt.Sprintf("the %s certificate of %s has expired", certificate.Layer, unit)
	}
	return []Finding{f}
}

// Backups is what the leader last knew of them.
type Backups struct {
	// Related says that there is a store, and Failed that a scheduled backup has failed since LastGood.
	Related, Failed bool
	LastGood        time.Time
}

// Backup tells of the last one, whatever its outcome.
func (s Site) Backup(b Backups, now time.Time) Finding {
	const old = 7 * 24 * time.Hour
	f := Finding{Severity: Warning, Kind: "backup", Fix: "make a backup", Command: s.run("create-backup"), Evidence: "no good backup is known"}
	if !b.LastGood.IsZero() {
		f.Evidence = fmt.Sprintf("the last good one began at %s, %v ago", b.LastGood.UTC().Format(time.RFC3339), now.Sub(b.LastGood).Round(time.Minute))
	}
	switch {
	case !b.Related:
		f.Severity, f.Problem, f.Fix, f.Command = Info, "the cluster is not backed up", "integrate a store", "juju integrate "+s.App+" s3-integrator"
	case b.Failed:
		f.Problem = "the last scheduled backup failed"
	case b.LastGood.IsZero():
		f.Problem = "there is no backup yet"
	case now.Sub(b.LastGood) > old:
		f.Problem = "the last backup is over a week old"
	default:
		f.Severity, f.Problem, f.Fix, f.Command = Info, "the last backup is good", "none", s.run("list-backups")
	}
	return f
}

// Unasked is the finding for a question that went unanswered.
func (s Site) Unasked(what string, why error) Finding {
	return Finding{
		Severity: Warning, Kind: "unchecked", Problem: "cannot check " + what, Evidence: why.Error(),
		Fix: "try again, on the leader", Command: s.run("diagnose"),
	}
}
