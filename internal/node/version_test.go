package node

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestVersionFault(t *testing.T) {
	for _, c := range []struct{ from, to, fault string }{
		{"", "3.5.0", ""},
		{"2.19.1", "2.19.1", ""},
		{"2.19.1", "3.5.0", ""},
		{"3.9.0", "3.10.0", ""},
		{"3.10.0", "3.9.0", "3.10.0 to 3.9.0 is a downgrade"},
		{"2.19.2", "2.19.1", "2.19.2 to 2.19.1 is a downgrade"},
		{"2.19.1", "4.0.0", "2.19.1 to 4.0.0 skips a major version"},
	} {
		assert.Equal(t, c.fault, VersionFault(c.from, c.to))
	}
}

func TestLedgerKeepsTheHighestVersionOfItsData(t *testing.T) {
	var ledger Ledger
	ledger.Admit("3.5.0", false)
	ledger.Admit("3.4.0", true)
	assert.Equal(t, Ledger{Highest: "3.5.0", Cluster: Membership{Version: "3.4.0"}}, ledger)
	ledger.Admit("2.19.1", false)
	assert.Equal(t, "2.19.1", ledger.Highest, "an empty volume has no past")
}
