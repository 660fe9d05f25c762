package local

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"syscall"
	"time"

	"opensearch-charm/internal/testbench/local/pod"
	"opensearch-charm/internal/testbench/model"
)

// killedPause keeps a hook that is always killed from spinning.
const killedPause = time.Second

// runAgent runs what the unit is owed until its pod has finished.
func (r *runner) runAgent(ctx context.Context, charm *pod.Running) {
	for ctx.Err() == nil {
		// Both come first, so that nothing can slip in between looking and waiting.
		changed := r.model.Changed()
		next, hasTimer := r.model.NextTimer()
		if r.current().Finished {
			return
		}
		if h, ok := r.model.Begin(r.spec.Unit); ok {
			r.runHook(ctx, charm, h)
			continue
		}
		var timer <-chan time.Time
		if hasTimer {
			timer = time.After(time.Until(next))
		}
		select {
		case <-changed:
		case <-timer:
		case <-ctx.Done():
		case <-charm.Done():
			r.machine.logf(r.spec.Unit, "WARNING", "the charm container has ended: re-creating the pod")
			r.lose()
			return
		}
	}
}

func (r *runner) runHook(ctx context.Context, charm *pod.Running, h *model.Hook) {
	// The hook finds in Kubernetes what caused it, and what it does there takes
	// effect before its end lets a rolling update go on.
	r.machine.cluster.catchUp(ctx)
	err := r.execute(ctx, charm, h)
	r.machine.cluster.readPartitions(ctx)
	code := 0
	if exit, ok := errors.AsType[*pod.ExitError](err); ok {
		code = exit.Code
	} else if err != nil {
		h.Stderr(err.Error() + "\n")
		code = 1
	}
	switch {
	case ctx.Err() != nil:
		// The agent died with its pod. The model fails the hook when that has gone.
	case code == 128+int(syscall.SIGKILL) || code == 128+int(syscall.SIGTERM):
		h.Kill()
		pause(ctx, killedPause)
	default:
		_ = h.Finish(code) // The model logs a failure, and shows it in the status.
	}
}

func (r *runner) execute(ctx context.Context, charm *pod.Running, h *model.Hook) error {
	vars := h.Env()
	closeSocket, err := serveHookTools(ctx, r.agentDir(), &toolServer{hook: h, contextID: vars["JUJU_CONTEXT_ID"], charm: charm})
	if err != nil {
		return fmt.Errorf("cannot open the agent's socket: %w", err)
	}
	defer closeSocket()

	env := r.machine.cluster.environ()
	for key, value := range vars {
		env = append(env, key+"="+value)
	}
	argv := []string{vars["JUJU_CHARM_DIR"] + "/dispatch"}
	if h.Event().Kind == model.Exec {
		argv = []string{"bash", "-c", h.Command()}
	}
	stdout, stderr := &lineWriter{emit: h.Stdout}, &lineWriter{emit: h.Stderr}
	defer stdout.flush()
	defer stderr.flush()
	cmd := charm.Command(argv, env, vars["JUJU_CHARM_DIR"])
	cmd.Stdout, cmd.Stderr = stdout, stderr
	return cmd.Run(ctx)
}

// lineWriter passes on whole lines.
type lineWriter struct {
	emit    func(string)
	partial []byte
}

func (w *lineWriter) Write(data []byte) (int, error) {
	w.partial = append(w.partial, data...)
	if end := bytes.LastIndexByte(w.partial, '\n') + 1; end > 0 {
		w.emit(string(w.partial[:end]))
		w.partial = w.partial[end:]
	}
	return len(data), nil
}

func (w *lineWriter) flush() { w.emit(string(w.partial)) }
