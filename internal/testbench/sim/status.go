package sim

import (
	"regexp"

	"opensearch-charm/charm"
)

const (
	// Juju's table shows a longer message with "..." from three bytes before this.
	statusWidth = 120
	// causeBy is where the cause must begin, when it follows a general fix.
	causeBy = 80
)

var (
	// A fix is a clause that starts with a verb, up to its first alternative or remark.
	specificFix = regexp.MustCompile(`(?:^\(\S+\) |[:;] |, (?:or|then) )(?:add|attach|bring|change|check|copy|create|delete|deploy|drop|give|` +
		`import|integrate|keep|lower|make|move|put|raise|refresh|remove|reset|restore|resume|run|scale|see|set|suspend|take|turn|unregister|use|write) ` +
		`(?:[^,;:(]|:\S)*`)
	generalFix = regexp.MustCompile(`(?:^\(\S+\) |[:;] )(?:correct|fix) [^,;:]*`)
	// No message can make room for all that a user may type.
	longQuote = regexp.MustCompile(`("[^" ]{44})[^" ]+"`)
)

// Misfit says why an operator could not act on a labelled message as the table of
// juju status shows it, or returns "". What follows the cause and the first fix may
// be cut, since status-detail has it.
func Misfit(message string) string {
	if message = longQuote.ReplaceAllString(message, `$1"`); len(message) <= statusWidth {
		return ""
	}
	if fix := specificFix.FindStringIndex(message); fix != nil && fix[1] > statusWidth-len("...") {
		return "its fix is cut off"
	} else if fix := generalFix.FindStringIndex(message); fix != nil && fix[1] > causeBy && specificFix.FindStringIndex(message[:fix[0]]) == nil {
		return "its cause is cut off"
	}
	return ""
}

// checkStatuses judges every finding of a pass, since each may be the one that is shown.
func (r *Rig) checkStatuses(components []charm.Component) {
	for _, component := range components {
		if len(component.Label)+len(component.Status.Message) < causeBy {
			continue
		}
		message := "(" + component.Label + ") " + component.Status.Message
		if r.judged[message] {
			continue
		}
		r.judged[message] = true
		if misfit := Misfit(message); misfit != "" {
			r.violate("the status %q does not fit: %s", message, misfit)
		}
	}
}
