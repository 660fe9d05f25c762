output "app_name" {
  description = "The application's name."
  value       = juju_application.opensearch.name
}

output "provides" {
  description = "The endpoints that the charm provides."
  value = {
    grafana_dashboard         = "grafana-dashboard"
    metrics_endpoint          = "metrics-endpoint"
    opensearch_client         = "opensearch-client"
    peer_cluster_orchestrator = "peer-cluster-orchestrator"
    send_ca_cert              = "send-ca-cert"
  }
}

output "requires" {
  description = "The endpoints that the charm requires."
  value = {
    azure_credentials         = "azure-credentials"
    certificates              = "certificates"
    gcs_credentials           = "gcs-credentials"
    ingress                   = "ingress"
    jwt_configuration         = "jwt-configuration"
    ldap                      = "ldap"
    ldap_certificate_transfer = "ldap-certificate-transfer"
    logging                   = "logging"
    oauth                     = "oauth"
    peer_cluster              = "peer-cluster"
    receive_ca_cert           = "receive-ca-cert"
    s3_credentials            = "s3-credentials"
    smtp                      = "smtp"
  }
}
