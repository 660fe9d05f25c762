package main

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"time"
)

// terminal does what an operator would type, and shows it. After the first
// error it does nothing more.
type terminal struct {
	ctx   context.Context
	model string
	err   error

	url, user, password string
	client              *http.Client
}

func (t *terminal) say(title string) {
	if t.err == nil {
		fmt.Printf("\n== %s\n", title)
	}
}

func (t *terminal) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "bin/juju-local", args...)
	cmd.Env = append(os.Environ(), "JUJU_LOCAL_DIR="+t.model)
	return cmd
}

func (t *terminal) juju(args ...string) string {
	if t.err != nil {
		return ""
	}
	fmt.Println("$ juju", strings.Join(args, " "))
	var out bytes.Buffer
	cmd := t.command(t.ctx, args...)
	cmd.Stdout, cmd.Stderr = io.MultiWriter(os.Stdout, &out), os.Stderr
	if err := cmd.Run(); err != nil {
		t.err = fmt.Errorf("juju %s failed: %w", args[0], err)
	}
	return out.String()
}

// action runs one. Juju exits 0 when it fails, and says so in its output.
func (t *terminal) action(args ...string) string {
	out := t.juju(append([]string{"run"}, args...)...)
	if t.err == nil && strings.HasPrefix(out, "Action id ") {
		t.err = fmt.Errorf("the action %s failed", args[1])
	}
	return out
}

func (t *terminal) query(into any, args ...string) {
	if t.err != nil {
		return
	}
	out, err := t.command(t.ctx, append(args, "--format=json")...).Output()
	if err == nil {
		err = json.Unmarshal(out, into)
	}
	if err != nil {
		t.err = fmt.Errorf("juju %s failed: %w", args[0], err)
	}
}

type unitStatus struct {
	Address  string
	Workload struct{ Current, Message string } `json:"workload-status"`
}

func (t *terminal) firstUnit(app string) unitStatus {
	var status struct {
		Applications map[string]struct{ Units map[string]unitStatus }
	}
	t.query(&status, "status")
	return status.Applications[app].Units[app+"/0"]
}

// showHealthy shows the status, once the application's unit is active with nothing to say.
func (t *terminal) showHealthy(app string) {
	// The charm hears of a change of health from its watcher, which juju wait does not wait for.
	for deadline := time.Now().Add(time.Minute); t.err == nil; time.Sleep(200 * time.Millisecond) {
		status := t.firstUnit(app).Workload
		if status.Current == "active" && status.Message == "" {
			break
		}
		if time.Now().After(deadline) {
			t.err = fmt.Errorf("%s stays %s: %s", app, status.Current, status.Message)
		}
	}
	t.juju("status")
}

// login points later calls at an application's first unit.
func (t *terminal) login(app, user string) {
	var run map[string]struct {
		Status  string
		Results struct {
			Password string
			Chain    string `json:"ca-chain"`
		}
	}
	unit := app + "/0"
	t.query(&run, "run", unit, "get-password", "username="+user)
	t.expect(run[unit].Status, "completed")
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(run[unit].Results.Chain))
	t.url, t.user, t.password = "https://"+t.firstUnit(app).Address+":9200/", user, run[unit].Results.Password
	t.client = &http.Client{Timeout: time.Minute, Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
}

// call calls the node, and expects an answer with the given status.
func (t *terminal) call(status int, method, path, body string) string {
	if t.err != nil {
		return ""
	}
	fmt.Println(">", method, "/"+path, body)
	request, err := http.NewRequestWithContext(t.ctx, method, t.url+path, strings.NewReader(body))
	if t.err = err; err != nil {
		return ""
	}
	request.SetBasicAuth(t.user, t.password)
	request.Header.Set("Content-Type", "application/json")
	response, err := t.client.Do(request)
	if t.err = err; err != nil {
		return ""
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	fmt.Println("<", response.StatusCode, string(answer))
	if t.err = err; response.StatusCode != status {
		t.err = fmt.Errorf("%s /%s answered %d, not %d", method, path, response.StatusCode, status)
	}
	return string(answer)
}

func (t *terminal) expect(answer, part string) {
	if t.err == nil && !strings.Contains(answer, part) {
		t.err = fmt.Errorf("the answer lacks %s", part)
	}
}

// destroy ends the model, also after an interrupt.
func (t *terminal) destroy() error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.ctx), 2*time.Minute)
	defer cancel()
	if out, err := t.command(ctx, "destroy-model", "--no-prompt", "--destroy-storage", "--force").CombinedOutput(); err != nil {
		return fmt.Errorf("cannot destroy the model in %s: %w: %s", t.model, err, out)
	}
	return nil
}
