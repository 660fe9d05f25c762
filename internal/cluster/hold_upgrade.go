package cluster

import (
	"fmt"
	"strings"
	"time"
)

// upgradeTurn starts the name of a hold that an upgrade has taken.
const upgradeTurn = "upgrade "

// UpgradeTurn names the hold under which one pod goes to a revision.
func UpgradeTurn(app string, ordinal int, revision string) string {
	return fmt.Sprintf("%s%s %d %s", upgradeTurn, app, ordinal, revision)
}

// OfUpgrade reports whether the upgrade of an application has taken the hold.
func (h Hold) OfUpgrade(app string) bool {
	return strings.HasPrefix(h.Turn, upgradeTurn+app+" ")
}

// LeftToUpgrade reports whether the main must leave the hold to the upgrade that
// took it. It may hear of a member's upgrade only after it has seen the hold.
func (h Hold) LeftToUpgrade(main string, mainUpgrading bool, now time.Time) bool {
	if h.OfUpgrade(main) {
		return mainUpgrading
	}
	return strings.HasPrefix(h.Turn, upgradeTurn) && now.Sub(h.Since) < MaxHold
}
