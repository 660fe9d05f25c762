//go:build integration

package e2e_test

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"opensearch-charm/internal/testbench/local/pod"
)

// These commands stand for the charms of the observability stack. They work from
// the databags that the application "observer" (tests/charms/observer) sees.
func init() {
	commands["databag"] = showDatabag
	commands["scrape"] = scrapeUnit
	commands["check-metrics"] = checkMetrics
	commands["prometheus"] = prometheusCommand
	commands["loki"] = lokiCommand
}

const (
	prometheusAddress = "127.66.1.2:9090"
	charmFolder       = "../../charm/opensearch/internal/telemetry/"
)

func promtool(stdin []byte, args ...string) error {
	program, err := pod.FindTool("promtool", "JUJU_LOCAL_PROMTOOL")
	if err != nil {
		return err
	}
	cmd := exec.Command(program, args...)
	cmd.Stdin = bytes.NewReader(stdin)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("promtool %s: %w\n%s", strings.Join(args, " "), err, output)
	}
	return nil
}

func TestAlertRules(t *testing.T) {
	rules, err := os.ReadFile(charmFolder + "alerts.yaml")
	require.NoError(t, err)
	cases, err := os.ReadFile("testdata/alerts.yaml")
	require.NoError(t, err)
	for _, alert := range regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(string(rules), -1) {
		assert.Contains(t, string(cases), "alertname: "+alert[1]+"\n", "each rule has a test")
	}
	dir := t.TempDir()
	scoped := bytes.ReplaceAll(rules, []byte("%%juju_topology%%"), []byte(`juju_application!="other"`))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "rules.yaml"), scoped, 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "alerts.yaml"), cases, 0o600))
	require.NoError(t, promtool(nil, "test", "rules", filepath.Join(dir, "alerts.yaml")))
}

type observed struct {
	App   map[string]string `json:"application-data"`
	Units map[string]struct {
		Data map[string]string
	} `json:"related-units"`
}

func observe(ts *testscript.TestScript, endpoint string) (observed, error) {
	var units map[string]struct {
		Relations []observed `json:"relation-info"`
	}
	err := sessionOf(ts).juju(&units, "show-unit", "observer/0", "--endpoint", endpoint)
	if related := units["observer/0"].Relations; len(related) > 0 {
		return related[0], err
	}
	return observed{}, cmp.Or(err, fmt.Errorf("observer is not related on %s", endpoint))
}

// showDatabag is "databag ENDPOINT KEY", which prints a value of the other application's.
func showDatabag(ts *testscript.TestScript, args []string, stdout io.Writer) error {
	if len(args) != 2 {
		ts.Fatalf("usage: databag ENDPOINT KEY")
	}
	relation, err := observe(ts, args[0])
	fmt.Fprintln(stdout, relation.App[args[1]])
	return err
}

type scrapeJob struct {
	Name    string `json:"job_name"`
	Scheme  string `json:"scheme"`
	Path    string `json:"metrics_path"`
	Targets []struct {
		Targets []string          `json:"targets"`
		Labels  map[string]string `json:"labels"`
	} `json:"static_configs"`
	Login map[string]string `json:"basic_auth"`
	TLS   map[string]string `json:"tls_config"`
}

// jobOf fills in the published job for one unit, as Prometheus's charm does. A pod's
// name does not resolve out here, so the job dials its address and verifies its name.
func jobOf(ts *testscript.TestScript, unit string) (scrapeJob, error) {
	relation, err := observe(ts, "metrics-endpoint")
	if err != nil {
		return scrapeJob{}, err
	}
	var jobs []scrapeJob
	var origin map[string]string
	_, address, err := sessionOf(ts).locate(unit)
	err = errors.Join(err, json.Unmarshal([]byte(relation.App["scrape_jobs"]), &jobs), json.Unmarshal([]byte(relation.App["scrape_metadata"]), &origin))
	bag := relation.Units[unit].Data
	if err != nil || bag["prometheus_scrape_unit_address"] == "" {
		return scrapeJob{}, errors.Join(fmt.Errorf("there is no job for %s", unit), err)
	}
	job := jobs[0]
	job.Name, job.TLS["server_name"] = unit, bag["prometheus_scrape_unit_address"]
	target := &job.Targets[0]
	target.Targets[0] = strings.Replace(target.Targets[0], "*", address, 1)
	target.Labels = map[string]string{
		"juju_model": origin["model"], "juju_model_uuid": origin["model_uuid"],
		"juju_application": origin["application"], "juju_unit": bag["prometheus_scrape_unit_name"],
	}
	return job, nil
}

func (j scrapeJob) fetch() ([]byte, error) {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(j.TLS["ca"]))
	request, err := http.NewRequest(http.MethodGet, j.Scheme+"://"+j.Targets[0].Targets[0]+j.Path, nil)
	if err != nil {
		return nil, err
	}
	request.SetBasicAuth(j.Login["username"], j.Login["password"])
	return fetch(request, &tls.Config{RootCAs: roots, ServerName: j.TLS["server_name"]})
}

func fetch(request *http.Request, config *tls.Config) ([]byte, error) {
	client := http.Client{Timeout: time.Minute, Transport: &http.Transport{TLSClientConfig: config, DisableKeepAlives: true}}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", response.Status, body)
	}
	return body, err
}

// scrapeUnit is "scrape UNIT [PASSWORD]", which prints one scrape.
func scrapeUnit(ts *testscript.TestScript, args []string, stdout io.Writer) error {
	if len(args) != 1 && len(args) != 2 {
		ts.Fatalf("usage: scrape UNIT [PASSWORD]")
	}
	job, err := jobOf(ts, args[0])
	if err != nil {
		return err
	}
	if len(args) == 2 {
		job.Login["password"] = args[1]
	}
	page, err := job.fetch()
	fmt.Fprint(stdout, string(page))
	return err
}

// checkMetrics is "check-metrics UNIT". It has promtool check a scrape, and prints the
// metrics that a rule or a panel uses and the scrape lacks.
func checkMetrics(ts *testscript.TestScript, args []string, stdout io.Writer) error {
	var page bytes.Buffer
	scrapeErr := scrapeUnit(ts, args, &page)
	rules, rulesErr := os.ReadFile(charmFolder + "alerts.yaml")
	dashboard, dashboardErr := os.ReadFile(charmFolder + "dashboard.json")
	if err := errors.Join(scrapeErr, rulesErr, dashboardErr); err != nil {
		return err
	}
	used := regexp.MustCompile(`opensearch_\w+`).FindAllString(string(rules)+string(dashboard), -1)
	for _, name := range slices.Compact(slices.Sorted(slices.Values(used))) {
		if !strings.Contains(page.String(), "\n"+name+"{") {
			fmt.Fprintln(stdout, name)
		}
	}
	return promtool(page.Bytes(), "check", "metrics")
}

// prometheusCommand drives a real Prometheus:
//
//	prometheus start UNIT
//		Run one with the published job and rules, until the script ends.
//	prometheus query EXPRESSION
//		Print the result.
//	prometheus panels FILE
//		Run the queries of a dashboard, and print the title of each panel with no data.
func prometheusCommand(ts *testscript.TestScript, args []string, stdout io.Writer) error {
	switch {
	case len(args) == 2 && args[0] == "start":
		return startPrometheus(ts, args[1])
	case len(args) == 2 && args[0] == "query":
		result, err := queryPrometheus(args[1])
		fmt.Fprintln(stdout, result)
		return err
	case len(args) == 2 && args[0] == "panels":
		return listEmptyPanels(ts.ReadFile(args[1]), stdout)
	}
	return errors.New("usage: prometheus start UNIT | query EXPRESSION | panels FILE")
}

func startPrometheus(ts *testscript.TestScript, unit string) error {
	program, findErr := pod.FindTool("prometheus", "JUJU_LOCAL_PROMETHEUS")
	relation, relationErr := observe(ts, "metrics-endpoint")
	job, jobErr := jobOf(ts, unit)
	if err := errors.Join(findErr, relationErr, jobErr); err != nil {
		return err
	}
	ca, rules, file := ts.MkAbs("ca.pem"), ts.MkAbs("rules.yaml"), ts.MkAbs("prometheus.yaml")
	ts.Check(os.WriteFile(ca, []byte(job.TLS["ca"]), 0o600))
	ts.Check(os.WriteFile(rules, []byte(relation.App["alert_rules"]), 0o600))
	// This Prometheus is older than 2.45, which learnt to read the text itself.
	delete(job.TLS, "ca")
	job.TLS["ca_file"] = ca
	config, err := json.Marshal(map[string]any{
		"global":     map[string]string{"scrape_interval": "2s", "evaluation_interval": "1s"},
		"rule_files": []string{rules}, "scrape_configs": []scrapeJob{job},
	})
	if err := errors.Join(err, os.WriteFile(file, config, 0o600), promtool(nil, "check", "rules", rules)); err != nil {
		return err
	}
	var log bytes.Buffer
	server := exec.Command(program, "--config.file="+file, "--storage.tsdb.path="+ts.MkAbs(".prometheus"), "--web.listen-address="+prometheusAddress, "--log.level=warn")
	server.Stderr = &log
	if err := server.Start(); err != nil {
		return err
	}
	ts.Defer(func() {
		_ = server.Process.Kill()
		_ = server.Wait()
		ts.Logf("Prometheus logged:\n%s", &log)
	})
	return nil
}

func queryPrometheus(expression string) (string, error) {
	request, err := http.NewRequest(http.MethodGet, "http://"+prometheusAddress+"/api/v1/query?query="+url.QueryEscape(expression), nil)
	if err != nil {
		return "", err
	}
	body, err := fetch(request, nil)
	if err != nil {
		return "", err
	}
	var answer struct {
		Data struct{ Result json.RawMessage }
	}
	err = json.Unmarshal(body, &answer)
	return string(answer.Data.Result), err
}

func listEmptyPanels(text string, stdout io.Writer) error {
	var dashboard struct {
		Panels []struct {
			Title, Datasource string
			Targets           []struct{ Expr string }
		}
	}
	if err := json.Unmarshal([]byte(text), &dashboard); err != nil {
		return err
	}
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			if panel.Datasource == "${lokids}" {
				continue
			}
			if result, err := queryPrometheus(target.Expr); err != nil {
				return fmt.Errorf("panel %q: %w", panel.Title, err)
			} else if result == "[]" {
				fmt.Fprintln(stdout, panel.Title)
			}
		}
	}
	return nil
}

// loki serves Loki's push API, under any first segment of the path.
type loki struct {
	mu    sync.Mutex
	lines map[string][]string
}

var lokis = map[*testscript.TestScript]*loki{}

func (l *loki) push(w http.ResponseWriter, r *http.Request) {
	var body struct {
		Streams []struct {
			Stream map[string]string
			Values [][2]string
		}
	}
	if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	name := r.PathValue("name")
	for _, stream := range body.Streams {
		var labels string
		for _, key := range slices.Sorted(maps.Keys(stream.Stream)) {
			labels += key + "=" + stream.Stream[key] + " "
		}
		for _, value := range stream.Values {
			l.lines[name] = append(l.lines[name], labels+value[1])
		}
	}
	w.WriteHeader(http.StatusNoContent)
}

// lokiCommand receives logs:
//
//	loki start
//		Serve $LOKI/NAME/loki/api/v1/push for any NAME, until the script ends.
//	loki lines NAME
//		Print the lines that were pushed there, each after its labels.
func lokiCommand(ts *testscript.TestScript, args []string, stdout io.Writer) error {
	switch l := lokis[ts]; {
	case len(args) == 1 && args[0] == "start":
		l = &loki{lines: map[string][]string{}}
		routes := http.NewServeMux()
		routes.HandleFunc("POST /{name}/loki/api/v1/push", l.push)
		server := httptest.NewServer(routes)
		lokis[ts] = l
		ts.Defer(server.Close)
		ts.Setenv("LOKI", server.URL)
	case len(args) == 2 && args[0] == "lines" && l != nil:
		l.mu.Lock()
		defer l.mu.Unlock()
		fmt.Fprintln(stdout, strings.Join(l.lines[args[1]], "\n"))
	default:
		return errors.New("usage: loki start | lines NAME")
	}
	return nil
}
