package opensearch

import (
	"context"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAFactOnItsWayIsNotAskedForAgain(t *testing.T) {
	var known fact[string]
	asked, answer := make(chan struct{}), make(chan string)
	early := known.expect(t.Context(), func(context.Context) (string, error) {
		close(asked)
		return <-answer, nil
	})
	go early.comes()
	<-asked
	go func() { answer <- "early" }()
	value, err := known.get(t.Context(), func(context.Context) (string, error) { return "late", nil })
	require.NoError(t, err)
	assert.Equal(t, "early", value)
}

func TestAFactThatFailedIsAskedForAgain(t *testing.T) {
	var known fact[string]
	_, err := known.get(t.Context(), func(context.Context) (string, error) { return "", io.EOF })
	require.ErrorIs(t, err, io.EOF)
	value, err := known.get(t.Context(), func(context.Context) (string, error) { return "second", nil })
	require.NoError(t, err)
	assert.Equal(t, "second", value)
}
