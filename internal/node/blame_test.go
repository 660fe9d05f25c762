package node

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

// failing has a ledger that served with static=1 fail with each of the boots in turn.
func failing(reason string, boots ...string) *Ledger {
	var ledger Ledger
	ledger.Served(boot("static=1"), verdicts)
	for run, words := range boots {
		ledger.Blame(Failure{Run: fmt.Sprint(run), Boot: boot(words), Reason: reason}, Inputs{}, verdicts)
	}
	return &ledger
}

func TestAKeyThatTheNodeNamesNeedsNoTrial(t *testing.T) {
	ledger := failing("bad [static]", "static=2 live=1")
	assert.NotNil(t, ledger.Rejected)
	assert.Nil(t, ledger.Trial)
}

func TestASuspectIsToBlameIfTheNodeStartsWithoutIt(t *testing.T) {
	ledger := failing("no names", "static=2")
	assert.True(t, ledger.Trial.SuspectsRejected())
	ledger.Reached(Listening, boot("static=1"), verdicts)
	assert.NotNil(t, ledger.Rejected)
	assert.Nil(t, ledger.Trial)
}

func TestASuspectIsClearedIfTheNodeStartsWithIt(t *testing.T) {
	ledger := failing("no names", "static=2")
	ledger.Reached(Listening, boot("static=2"), verdicts)
	assert.Nil(t, ledger.Rejected)
}

func TestAllSuspectsComeBackIfTheNodeFailsWithoutThem(t *testing.T) {
	const wanted = "static=2 live=1 key:1"
	boots := []string{wanted, "static=2 key:1", "static=1 key:1", "static=1"}
	for _, ledger := range []*Ledger{failing("corrupt at 17", boots...), failing("corrupt at 17", append(boots, wanted)...)} {
		assert.Nil(t, ledger.Rejected)
		assert.Empty(t, ledger.Withheld)
		assert.Nil(t, ledger.Trial)

		ledger.Blame(Failure{Run: "later", Boot: boot(wanted), Reason: "another reason"}, Inputs{}, verdicts)
		assert.NotNil(t, ledger.Trial, "a new failure gets a new trial")
	}
}
