name: client
summary: A requirer of the opensearch_client interface, for tests.
description: |
  Asks for indices through dpcharmlibs-interfaces, in format v1, and calls OpenSearch with what it is given.
requires:
  opensearch:
    interface: opensearch_client
    limit: 1
