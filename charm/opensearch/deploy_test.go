package opensearch

import "testing"

func TestDeploy(t *testing.T) {
	deployed(t, "2.19", 1).assertStarts(1)
	deployed(t, "3.5", 3).assertStarts(1, 1, 1)
}
