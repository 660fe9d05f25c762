package live

import (
	"context"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAFactIsAskedForUntilItIsKnown(t *testing.T) {
	var known *string
	_, err := once(t.Context(), &known, func(context.Context) (string, error) { return "", io.EOF })
	require.ErrorIs(t, err, io.EOF)
	for _, answer := range []string{"second", "third"} {
		value, err := once(t.Context(), &known, func(context.Context) (string, error) { return answer, nil })
		require.NoError(t, err)
		assert.Equal(t, "second", value)
	}
}
