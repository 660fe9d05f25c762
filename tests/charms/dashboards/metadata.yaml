name: dashboards
summary: The relation side of OpenSearch Dashboards, for tests.
description: |
  Asks as Canonical's charm for Dashboards does, through the library of format v0 that it ships. Dashboards
  itself does not run: an action makes the calls that it starts with.
requires:
  opensearch:
    interface: opensearch_client
    limit: 1
  entity:
    interface: opensearch_client
    limit: 1
