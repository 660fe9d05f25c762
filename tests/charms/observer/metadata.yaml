name: observer
summary: Takes the place of Prometheus, Grafana and Loki in their relations
description: It only publishes a push URL. Tests read the other databags with juju show-unit.
requires:
  metrics-endpoint:
    interface: prometheus_scrape
  grafana-dashboard:
    interface: grafana_dashboard
provides:
  logging:
    interface: loki_push_api
