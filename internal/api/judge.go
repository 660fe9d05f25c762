package api

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"opensearch-charm/internal/setting"
)

// Judgement is what a node makes of one setting.
type Judgement struct {
	// Verdict is "" if the node refuses the setting.
	Verdict setting.Verdict
	// Refusal is then the node's reason, and Unknown says that it has no such key.
	Refusal string
	Unknown bool
}

// Judge asks about a setting without ever putting it in force. A node checks the
// transient part of an update before the persistent part, and applies neither if
// one is wrong. So the setting goes into the first, and a key that cannot exist
// into the second. The value of a static key is not checked, nor whether a value
// agrees with other settings.
func (c *Client) Judge(ctx context.Context, key string, value *setting.Value) (Judgement, error) {
	const impossible = "juju.no_such_setting"
	err := c.UpdateSettings(ctx, Update{Transient: Change{key: value}, Persistent: Change{impossible: new(setting.Text("none"))}})
	answer := Refusal(err)
	switch {
	case err == nil:
		return Judgement{}, errors.New("the node took a setting that cannot exist")
	case answer == nil:
		return Judgement{}, err
	case strings.Contains(answer.Reason, "["+impossible+"]"):
		return Judgement{Verdict: setting.Dynamic}, nil
	case strings.HasSuffix(answer.Reason, "updateable"):
		return Judgement{Verdict: setting.Static}, nil
	}
	return Judgement{Refusal: Describe(answer), Unknown: strings.HasSuffix(answer.Reason, "not recognized")}, nil
}

// Refusal returns the answer to a settings update if it is a verdict on its content,
// and not a sign that the cluster cannot take any update now.
func Refusal(err error) *Error {
	if answer, ok := errors.AsType[*Error](err); ok && (answer.Status == http.StatusBadRequest || answer.Status == http.StatusInternalServerError) {
		return answer
	}
	return nil
}

// Describe words the refusal of a settings update.
func Describe(e *Error) string {
	reason := strings.TrimPrefix(strings.TrimPrefix(e.Reason, "persistent "), "transient ")
	if cause := e.CausedBy; cause != nil && !strings.Contains(reason, cause.Reason) {
		reason += ": " + cause.Reason
	}
	return reason
}
