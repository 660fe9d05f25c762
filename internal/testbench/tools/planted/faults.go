package main

// fault is one mistake that the charm could have.
type fault struct {
	// invariant is the number of the one that it breaks, in the architecture page.
	invariant  int
	name, file string
	// sound is in the file once. In faulty, which takes its place, PLANTED is a
	// condition that holds while this fault is tried.
	sound, faulty string
	// test catches it. That is TestSimulation unless another is named.
	test string
}

const (
	parts              = charmDir + "/internal/"
	killedInLiveChange = "TestHookKilledAtEachEffect/live_change"
)

// faults has none for invariant 11, which no run can show.
var faults = []fault{
	{
		invariant: 1, name: "rewrites-files", file: "containers/container.go",
		sound: "if same {", faulty: `if same && !(PLANTED && strings.HasSuffix(file.Path, "tenants.yml")) {`,
	},
	{
		invariant: 1, name: "reloads-again", file: parts + "workload/secrets.go",
		sound: "live.Secrets = k.Files.Staged.Secrets", faulty: "if !PLANTED { live.Secrets = k.Files.Staged.Secrets }",
	},
	{
		invariant: 2, name: "uncovers-boot-value", file: "internal/cluster/ownership.go",
		sound: "own(key, *fallback, fallback)", faulty: "if PLANTED { update.Persistent[key] = nil } else { own(key, *fallback, fallback) }",
	},
	{
		invariant: 2, name: "ignores-heap", file: "internal/node/records.go",
		sound: "running.HeapMiB != staged.HeapMiB", faulty: "running.HeapMiB != staged.HeapMiB && !PLANTED",
	},
	{
		invariant: 2, name: "never-reloads", file: parts + "workload/secrets.go",
		sound: "live.Secrets.Equal(k.Files.Staged.Secrets)", faulty: "live.Secrets.Equal(k.Files.Staged.Secrets) || PLANTED",
	},
	{
		invariant: 3, name: "restarts-for-live-key", file: "internal/node/records.go",
		sound: "!verdicts.Live(key) &&", faulty: "(!verdicts.Live(key) || PLANTED) &&",
	},
	{
		invariant: 4, name: "never-rolls-back", file: parts + "workload/inputs.go",
		sound: "inputs = rejected.Fallback.WithLive(wanted, verdicts)", faulty: "if !PLANTED { inputs = rejected.Fallback.WithLive(wanted, verdicts) }",
	},
	{
		invariant: 5, name: "records-before-write", file: parts + "workload/secrets.go", test: killedInLiveChange,
		sound:  "keystoreErr :=",
		faulty: "if PLANTED { _ = writeRecord(k.container, node.SecretsFile, node.Secrets{Entries: wanted.Entries, Keystore: written.Keystore}) }; keystoreErr :=",
	},
	{
		invariant: 5, name: "records-before-reload", file: parts + "workload/secrets.go", test: killedInLiveChange,
		sound: "var refused *api.ReloadError", faulty: "if PLANTED { live.Secrets = k.Files.Staged.Secrets; _ = k.Node.SetLive(live) }; var refused *api.ReloadError",
	},
	{
		invariant: 6, name: "needs-no-turn", file: parts + "restart/restart.go", test: "TestRollTakesTheManagerLastAndWaitsForShards",
		sound: "holder := p.Peers.Shared.Turn", faulty: "holder := p.Peers.Shared.Turn; if PLANTED { holder = &turn }",
	},
	{
		invariant: 6, name: "overlooks-absence", file: "internal/cluster/restart.go",
		sound: "{ return s.Absence() }", faulty: "{ if PLANTED { return \"\" }; return s.Absence() }",
	},
	{
		invariant: 6, name: "takes-a-second-node", file: parts + "upgrade/partition.go", test: "TestRecreatedOldPodGoesFirst/the_lowest",
		sound: "if pod == rollout.Outdated()[0] {", faulty: "if PLANTED || pod == rollout.Outdated()[0] {",
	},
	{
		invariant: 6, name: "forgets-refusal", file: "internal/cluster/upgrade.go", test: "TestRefreshAfterARefusedCheckTakesNoNodeDown/an_only_copy",
		sound: "if u.Refused {", faulty: "if u.Refused && !PLANTED {",
	},
	{
		invariant: 7, name: "waits-for-silent-leader", file: parts + "upgrade/pace.go", test: "TestUpgradeEndsWithASilentLeader/led_by_0",
		sound: "p.Unit.Leader || p.Peers.NoGoal == nil", faulty: "p.Unit.Leader || !PLANTED && p.Peers.NoGoal == nil",
	},
	{
		invariant: 7, name: "waits-for-kubernetes", file: parts + "upgrade/partition.go", test: "TestRefreshingBackOnEarlyKubernetes135/downgrade",
		sound: "err == nil && overdue {", faulty: "err == nil && overdue && !PLANTED {",
	},
	{
		invariant: 7, name: "no-timed-notices", file: "internal/helper/alarm.go",
		sound: "watch.Every > 0 && !now", faulty: "!PLANTED && watch.Every > 0 && !now",
	},
	{
		invariant: 2, name: "keeps-changed-secret", file: "juju/secret_cache.go",
		sound: "return c.cache.drop(c.Event.Secret)", faulty: "if PLANTED { return nil }; return c.cache.drop(c.Event.Secret)",
	},
	{
		invariant: 7, name: "believes-one-ping", file: parts + "workload/alarm.go",
		sound: "a.container.Forget()", faulty: "if !PLANTED { a.container.Forget() }",
	},
	{
		invariant: 7, name: "sleeps-past-renewal", file: parts + "trust/certificates.go",
		sound: "p.Unit.WakeBy(pki.RenewAt(leaf))", faulty: "if !PLANTED { p.Unit.WakeBy(pki.RenewAt(leaf)) }",
	},
	{
		invariant: 7, name: "waits-in-hook", file: parts + "workload/process.go",
		sound: "err := start(node.Service)", faulty: "err := start(node.Service); if PLANTED { _ = n.Sleep(ctx, 1) }",
	},
	{
		invariant: 8, name: "mistake-fails-hook", file: "charm/configure.go",
		sound: "case errors.As(err, &tool):", faulty: "case errors.As(err, &tool), PLANTED && errors.As(err, &status) && status.State == juju.StateBlocked:",
	},
	{
		invariant: 8, name: "hides-refusal", file: parts + "config/settings.go",
		sound: "case refusal.Digest == asked.Digest():", faulty: "case refusal.Digest == asked.Digest() && !PLANTED:",
	},
	{
		invariant: 9, name: "every-node-founds", file: parts + "workload/context.go",
		sound: "f.Peers.Shared.Cluster.Founder == name &&", faulty: "(f.Peers.Shared.Cluster.Founder == name || PLANTED) &&",
	},
	{
		invariant: 9, name: "leaves-undrained", file: "internal/cluster/drain.go",
		sound: `d.Wait == "" && len(d.Sole) == 0`, faulty: `d.Wait == "" && (len(d.Sole) == 0 || PLANTED)`,
	},
	{
		invariant: 9, name: "leaves-with-its-vote", file: parts + "scale/leave.go", test: "TestHookKilledAtEachEffect/scale_down",
		sound: "if !p.Peers.Shared.Roles.Manager() {", faulty: "if !p.Peers.Shared.Roles.Manager() || PLANTED {",
	},
	{
		invariant: 10, name: "readable-keys", file: parts + "workload/certificates.go",
		sound: "return f.container.Write(files.key, files.cert)", faulty: "if PLANTED { files.key.Mode = 0o644 }; return f.container.Write(files.key, files.cert)",
	},
	{
		invariant: 10, name: "logs-password", file: parts + "access/admin.go",
		sound: "err = client.PutUser(ctx, name, user)", faulty: `err = client.PutUser(ctx, name, user); if PLANTED { p.Juju.Logf("DEBUG", "%s has %s", name, password) }`,
	},
	{
		invariant: 12, name: "clears-their-settings", file: "internal/cluster/ownership.go",
		sound:  "var covered []string",
		faulty: `for key := range a.current.Persistent { if _, ok := wanted[key]; !ok && PLANTED && !strings.HasPrefix(key, "cluster.") && a.owned.Keys[key].Digest == "" { update.Persistent[key] = nil } }; var covered []string`,
	},
	{
		invariant: 12, name: "drops-their-entries", file: parts + "workload/keystore.go",
		sound: "(ours || fatal)", faulty: "(ours || fatal || PLANTED && key != keystore.Seed)",
	},
}
