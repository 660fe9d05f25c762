# The charm replaces %%juju_topology%% with the matchers of its application.
# tests/e2e/testdata/alerts.yaml has a test for each rule.
groups:
  - name: alerts
    rules:
      - alert: OpenSearchScrapeFailed
        expr: up{%%juju_topology%%} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.juju_unit }} serves no metrics: see whether its pod runs."
      - alert: OpenSearchNodeDown
        expr: opensearch_up{%%juju_topology%%} == 0 unless opensearch_suspended_bool{%%juju_topology%%} == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.node }} does not answer: see juju status."
      - alert: OpenSearchNoManager
        expr: opensearch_cluster_manager_elected_bool{%%juju_topology%%} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.juju_unit }} knows no elected manager: bring back the missing nodes."
      - alert: OpenSearchClusterRed
        expr: max by (cluster) (opensearch_cluster_status{%%juju_topology%%}) == 2
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.cluster }} is red: juju status names the indices that lack a primary shard."
      - alert: OpenSearchClusterYellow
        # One data node has no place for a replica.
        expr: >-
          max by (cluster) (opensearch_cluster_status{%%juju_topology%%}) == 1
          and max by (cluster) (max_over_time(opensearch_cluster_datanodes_number{%%juju_topology%%}[1d])) > 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.cluster }} has unassigned replicas."
      - alert: OpenSearchDiskLow
        expr: opensearch_fs_total_available_bytes{%%juju_topology%%} / opensearch_fs_total_total_bytes{%%juju_topology%%} < 0.15
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The data volume of {{ $labels.node }} is over 85% full: add units or delete data."
      - alert: OpenSearchDiskFull
        expr: opensearch_fs_total_available_bytes{%%juju_topology%%} / opensearch_fs_total_total_bytes{%%juju_topology%%} < 0.07
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The data volume of {{ $labels.node }} is over 93% full, and writes stop at 95%."
      - alert: OpenSearchLogsVolumeFull
        expr: opensearch_logs_volume_available_bytes{%%juju_topology%%} / opensearch_logs_volume_total_bytes{%%juju_topology%%} < 0.05
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The logs volume of {{ $labels.node }} is over 95% full: delete files in /var/log/opensearch."
      - alert: OpenSearchNoSecurityIndex
        expr: max by (cluster) (opensearch_cluster_security_index_bool{%%juju_topology%%}) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.cluster }} has no index of users and roles: run the diagnose action."
      - alert: OpenSearchWritesRefused
        expr: max by (cluster) (opensearch_cluster_writes_refused_bool{%%juju_topology%%}) == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.cluster }} refuses writes: run the diagnose action."
      - alert: OpenSearchManyShards
        expr: >-
          sum by (cluster) (max by (cluster, type) (opensearch_cluster_shards_number{%%juju_topology%%,type=~"active|unassigned"}))
          / max by (cluster) (opensearch_cluster_datanodes_number{%%juju_topology%%}) > 900
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.cluster }} is near the default limit of 1,000 shards a node: add units or delete indices."
      - alert: OpenSearchBreakerTrips
        expr: rate(opensearch_circuitbreaker_tripped_count{%%juju_topology%%}[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.name }} breaker of {{ $labels.node }} keeps refusing requests: make them smaller, or raise heap_size."
      - alert: OpenSearchHeapHigh
        expr: opensearch_jvm_mem_heap_used_percent{%%juju_topology%%} > 90
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The heap of {{ $labels.node }} stays over 90% full: raise heap_size or add units."
      - alert: OpenSearchRejectsRequests
        expr: rate(opensearch_threadpool_threads_count{%%juju_topology%%,type="rejected",name=~"write|search"}[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} keeps rejecting {{ $labels.name }} requests: lower the load or add units."
      - alert: OpenSearchCertificateExpiring
        expr: opensearch_certificate_expiry_timestamp_seconds{%%juju_topology%%} - time() < 2 * 86400
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "The {{ $labels.layer }} certificate of {{ $labels.node }} expires within two days: see juju status."
      - alert: OpenSearchRestartPending
        expr: opensearch_restart_pending_bool{%%juju_topology%%} == 1
        for: 2h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} cannot restart for a change: juju status says what it waits for."
      - alert: OpenSearchBackupFailed
        expr: max by (cluster) (opensearch_backup_failed_bool{%%juju_topology%%}) == 1
        labels: {severity: critical}
        annotations:
          summary: "A scheduled backup of {{ $labels.cluster }} failed: juju status says why."
      - alert: OpenSearchBackupOverdue
        expr: time() - max by (cluster) (opensearch_backup_next_timestamp_seconds{%%juju_topology%%}) > 3600
        labels: {severity: critical}
        annotations:
          summary: "A scheduled backup of {{ $labels.cluster }} is over an hour late: see juju status."
      - alert: OpenSearchBackupOld
        # With a schedule, the two rules above say more, and sooner.
        expr: >-
          min by (cluster) (opensearch_backup_age_seconds{%%juju_topology%%}) > 7 * 86400
          unless max by (cluster) (opensearch_backup_next_timestamp_seconds{%%juju_topology%%})
        labels: {severity: warning}
        annotations:
          summary: "The last good backup of {{ $labels.cluster }} is over a week old: run create-backup, or set backup_schedule."
