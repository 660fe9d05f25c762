# Cases for "promtool test rules", which TestAlertRules runs. A check with no exp_alerts expects silence.
rule_files: [rules.yaml]
evaluation_interval: 1m
tests:
  - name: a pod that is gone, of this application alone
    interval: 1m
    input_series:
      - {series: 'up{juju_unit="os/0"}', values: 0x10}
      - {series: 'up{juju_unit="os/1"}', values: 1x10}
      - {series: 'up{juju_application="other"}', values: 0x10}
    alert_rule_test:
      - alertname: OpenSearchScrapeFailed
        eval_time: 4m
      - alertname: OpenSearchScrapeFailed
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, juju_unit: os/0}
            exp_annotations: {summary: "os/0 serves no metrics: see whether its pod runs."}

  - name: a node that is down, unless it is suspended
    interval: 1m
    input_series:
      - {series: 'opensearch_up{node="a"}', values: 0x10}
      - {series: 'opensearch_suspended_bool{node="a"}', values: 0x10}
      - {series: 'opensearch_up{node="b"}', values: 0x10}
      - {series: 'opensearch_suspended_bool{node="b"}', values: 1x10}
    alert_rule_test:
      - alertname: OpenSearchNodeDown
        eval_time: 4m
      - alertname: OpenSearchNodeDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, node: a}
            exp_annotations: {summary: "a does not answer: see juju status."}

  - name: no manager
    interval: 1m
    input_series:
      - {series: 'opensearch_cluster_manager_elected_bool{juju_unit="os/0"}', values: 1 1 1 0x5}
    alert_rule_test:
      - alertname: OpenSearchNoManager
        eval_time: 4m
      - alertname: OpenSearchNoManager
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, juju_unit: os/0}
            exp_annotations: {summary: "os/0 knows no elected manager: bring back the missing nodes."}

  - name: one alert for a red cluster, however many units see it
    interval: 1m
    input_series:
      - {series: 'opensearch_cluster_status{cluster="c", juju_unit="os/0"}', values: 2x5}
      - {series: 'opensearch_cluster_status{cluster="c", juju_unit="os/1"}', values: 2x5}
      - {series: 'opensearch_cluster_status{cluster="d"}', values: 1x5}
    alert_rule_test:
      - alertname: OpenSearchClusterRed
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, cluster: c}
            exp_annotations: {summary: "c is red: juju status names the indices that lack a primary shard."}

  - name: yellow, unless there never was a second data node
    interval: 1m
    input_series:
      - {series: 'opensearch_cluster_status{cluster="c"}', values: 1x40}
      - {series: 'opensearch_cluster_datanodes_number{cluster="c"}', values: 2 1x39}
      - {series: 'opensearch_cluster_status{cluster="single"}', values: 1x40}
      - {series: 'opensearch_cluster_datanodes_number{cluster="single"}', values: 1x40}
    alert_rule_test:
      - alertname: OpenSearchClusterYellow
        eval_time: 29m
      - alertname: OpenSearchClusterYellow
        eval_time: 31m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: c}
            exp_annotations: {summary: "c has unassigned replicas."}

  - name: a volume that fills
    interval: 1m
    input_series:
      - {series: 'opensearch_fs_total_available_bytes{node="a"}', values: 20x9 10x9 5x9}
      - {series: 'opensearch_fs_total_total_bytes{node="a"}', values: 100x30}
    alert_rule_test:
      - alertname: OpenSearchDiskLow
        eval_time: 9m
      - alertname: OpenSearchDiskLow
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, node: a}
            exp_annotations: {summary: "The data volume of a is over 85% full: add units or delete data."}
      - alertname: OpenSearchDiskFull
        eval_time: 19m
      - alertname: OpenSearchDiskFull
        eval_time: 22m
        exp_alerts:
          - exp_labels: {severity: critical, node: a}
            exp_annotations: {summary: "The data volume of a is over 93% full, and writes stop at 95%."}

  - name: a heap that no collection empties
    interval: 1m
    input_series:
      - {series: 'opensearch_jvm_mem_heap_used_percent{node="a"}', values: 95x20}
      - {series: 'opensearch_jvm_mem_heap_used_percent{node="b"}', values: 95x9 40 95x10}
    alert_rule_test:
      - alertname: OpenSearchHeapHigh
        eval_time: 18m
        exp_alerts:
          - exp_labels: {severity: warning, node: a}
            exp_annotations: {summary: "The heap of a stays over 90% full: raise heap_size or add units."}

  - name: rejections that go on
    interval: 1m
    input_series:
      - {series: 'opensearch_threadpool_threads_count{node="a", name="write", type="rejected"}', values: 0+5x20}
      - {series: 'opensearch_threadpool_threads_count{node="a", name="write", type="completed"}', values: 0+5x20}
      - {series: 'opensearch_threadpool_threads_count{node="a", name="search", type="rejected"}', values: 7x20}
    alert_rule_test:
      - alertname: OpenSearchRejectsRequests
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, node: a, name: write, type: rejected}
            exp_annotations: {summary: "a keeps rejecting write requests: lower the load or add units."}

  - name: a certificate that is not renewed
    interval: 1m
    input_series:
      - {series: 'opensearch_certificate_expiry_timestamp_seconds{node="a", layer="http"}', values: 173400x30}
    alert_rule_test:
      - alertname: OpenSearchCertificateExpiring
        eval_time: 15m
      - alertname: OpenSearchCertificateExpiring
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: critical, node: a, layer: http}
            exp_annotations: {summary: "The http certificate of a expires within two days: see juju status."}

  - name: a restart that gets no turn
    interval: 1m
    input_series:
      - {series: 'opensearch_restart_pending_bool{node="a"}', values: 1x130}
      - {series: 'opensearch_restart_pending_bool{node="b"}', values: 1x100 0x30}
    alert_rule_test:
      - alertname: OpenSearchRestartPending
        eval_time: 125m
        exp_alerts:
          - exp_labels: {severity: warning, node: a}
            exp_annotations: {summary: "a cannot restart for a change: juju status says what it waits for."}

  - name: a backup that fails
    interval: 1m
    input_series:
      - {series: 'opensearch_backup_failed_bool{cluster="c"}', values: 0 1 1}
    alert_rule_test:
      - alertname: OpenSearchBackupFailed
        eval_time: 0m
      - alertname: OpenSearchBackupFailed
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, cluster: c}
            exp_annotations: {summary: "A scheduled backup of c failed: juju status says why."}

  - name: a backup that does not start
    interval: 1m
    input_series:
      - {series: 'opensearch_backup_next_timestamp_seconds{cluster="c"}', values: 600x80}
    alert_rule_test:
      - alertname: OpenSearchBackupOverdue
        eval_time: 65m
      - alertname: OpenSearchBackupOverdue
        eval_time: 75m
        exp_alerts:
          - exp_labels: {severity: critical, cluster: c}
            exp_annotations: {summary: "A scheduled backup of c is over an hour late: see juju status."}

  - name: an old backup, unless the schedule means it so
    interval: 1m
    input_series:
      - {series: 'opensearch_backup_age_seconds{cluster="c"}', values: 604700+60x5}
      - {series: 'opensearch_backup_age_seconds{cluster="monthly"}', values: 900000x5}
      - {series: 'opensearch_backup_next_timestamp_seconds{cluster="monthly"}', values: 900000x5}
    alert_rule_test:
      - alertname: OpenSearchBackupOld
        eval_time: 1m
      - alertname: OpenSearchBackupOld
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: c}
            exp_annotations: {summary: "The last good backup of c is over a week old: run create-backup, or set backup_schedule."}

  - name: refused writes, many shards and a breaker that trips
    interval: 1m
    input_series:
      - {series: 'opensearch_cluster_writes_refused_bool{cluster="a"}', values: 1x20}
      - {series: 'opensearch_cluster_writes_refused_bool{cluster="b"}', values: 0x20}
      - {series: 'opensearch_cluster_shards_number{cluster="a",type="active"}', values: 1700x20}
      - {series: 'opensearch_cluster_shards_number{cluster="a",type="unassigned"}', values: 200x20}
      - {series: 'opensearch_cluster_datanodes_number{cluster="a"}', values: 2x20}
      - {series: 'opensearch_cluster_shards_number{cluster="b",type="active"}', values: 1700x20}
      - {series: 'opensearch_cluster_datanodes_number{cluster="b"}', values: 2x20}
      - {series: 'opensearch_circuitbreaker_tripped_count{node="a",name="parent"}', values: 0+1x20}
      - {series: 'opensearch_circuitbreaker_tripped_count{node="b",name="parent"}', values: 5x20}
      - {series: 'opensearch_cluster_security_index_bool{cluster="a"}', values: 0x20}
      - {series: 'opensearch_cluster_security_index_bool{cluster="b"}', values: 1x20}
      - {series: 'opensearch_logs_volume_total_bytes{node="a"}', values: 100x20}
      - {series: 'opensearch_logs_volume_available_bytes{node="a"}', values: 4x20}
      - {series: 'opensearch_logs_volume_total_bytes{node="b"}', values: 100x20}
      - {series: 'opensearch_logs_volume_available_bytes{node="b"}', values: 6x20}
    alert_rule_test:
      - alertname: OpenSearchNoSecurityIndex
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, cluster: a}
            exp_annotations: {summary: "a has no index of users and roles: run the diagnose action."}
      - alertname: OpenSearchLogsVolumeFull
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, node: a}
            exp_annotations: {summary: "The logs volume of a is over 95% full: delete files in /var/log/opensearch."}
      - alertname: OpenSearchWritesRefused
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, cluster: a}
            exp_annotations: {summary: "a refuses writes: run the diagnose action."}
      - alertname: OpenSearchManyShards
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: a}
            exp_annotations: {summary: "a is near the default limit of 1,000 shards a node: add units or delete indices."}
      - alertname: OpenSearchBreakerTrips
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, node: a, name: parent}
            exp_annotations: {summary: "The parent breaker of a keeps refusing requests: make them smaller, or raise heap_size."}
