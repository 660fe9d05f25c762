name: opensearch-go-k8s
display-name: OpenSearch
summary: OpenSearch on Kubernetes, with live plugin settings and backups
description: |
  Runs an encrypted, authenticated OpenSearch cluster. Plugin settings and
  secrets are applied through the API, so most changes restart nothing. What
  needs a restart is rolled one node at a time.

assumes:
  # Earlier releases hold a secret to 8 KiB (until 3.6.9), and fail a hook that removes one again.
  - juju >= 3.6.11
  - k8s-api

containers:
  opensearch:
    resource: opensearch-image
    mounts:
      - storage: opensearch-data
        location: /var/lib/opensearch
      - storage: opensearch-logs
        location: /var/log/opensearch

resources:
  opensearch-image:
    type: oci-image
    description: OpenSearch 2.19 or 3.x, as the project's image or Canonical's charmed rock.
  plugins:
    type: file
    filename: plugins.zip
    description: |
      Optional. A zip archive of plugin manifests and the plugin zips
      that they name. An empty file stands for none.

# Juju refuses a refresh that changes anything here, even a description.
storage:
  opensearch-data:
    type: filesystem
    description: The node's indices and cluster state.
    minimum-size: 10G
  opensearch-logs:
    type: filesystem
    description: The node's log files.
    minimum-size: 1G

peers:
  opensearch-peers:
    interface: opensearch_peers

provides:
  opensearch-client:
    interface: opensearch_client
    optional: true
  peer-cluster-orchestrator:
    interface: opensearch_go_peer_cluster
    optional: true
  metrics-endpoint:
    interface: prometheus_scrape
    optional: true
  grafana-dashboard:
    interface: grafana_dashboard
    optional: true
  send-ca-cert:
    interface: certificate_transfer
    optional: true

requires:
  peer-cluster:
    interface: opensearch_go_peer_cluster
    limit: 2
    optional: true
  certificates:
    interface: tls-certificates
    limit: 1
    optional: true
  ingress:
    interface: ingress
    limit: 1
    optional: true
  s3-credentials:
    interface: s3
    limit: 1
    optional: true
  azure-credentials:
    interface: azure_storage
    limit: 1
    optional: true
  gcs-credentials:
    interface: gcs
    limit: 1
    optional: true
  oauth:
    interface: oauth
    limit: 1
    optional: true
  jwt-configuration:
    interface: jwt
    limit: 1
    optional: true
  ldap:
    interface: ldap
    limit: 1
    optional: true
  ldap-certificate-transfer:
    interface: certificate_transfer
    optional: true
  receive-ca-cert:
    interface: certificate_transfer
    optional: true
  smtp:
    interface: smtp
    optional: true
  logging:
    interface: loki_push_api
    optional: true
