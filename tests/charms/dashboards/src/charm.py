#!/usr/bin/env python3
"""A requirer of the opensearch_client interface, in format v0, that asks for kibana_server."""

import base64
import http.client
import json
import ssl

import ops
from single_kernel_opensearch_dashboards.lib.charms.data_platform_libs.v0.data_interfaces import OpenSearchRequires

SETTINGS = {"number_of_shards": 1, "auto_expand_replicas": "0-1"}
# From the version check and the migration of saved objects in Dashboards' server, and from its security plugin.
FIRST_CALLS = [
    (200, "GET", "/_cluster/health", None),
    (200, "GET", "/_nodes?filter_path=nodes.*.version,nodes.*.http.publish_address,nodes.*.ip", None),
    (200, "GET", "/_cat/plugins?format=json", None),
    (200, "GET", "/_plugins/_security/dashboardsinfo", None),
    (200, "GET", "/_plugins/_security/tenantinfo", None),
    (404, "GET", "/.kibana", None),
    (200, "GET", "/_cat/templates/opensearch_dashboards_index_template*?format=json", None),
    (200, "PUT", "/.kibana_1", {"settings": SETTINGS, "mappings": {"properties": {"type": {"type": "keyword"}}}}),
    (404, "GET", "/_alias/.kibana", None),
    (200, "POST", "/_aliases", {"actions": [{"add": {"index": ".kibana_1", "alias": ".kibana"}}]}),
    (200, "POST", "/.kibana_1/_refresh", None),
    (201, "PUT", "/.kibana/_create/config:1?refresh=true", {"type": "config"}),
    (200, "POST", "/.kibana/_search", {"query": {"term": {"type": "config"}}}),
    (200, "DELETE", "/.kibana_1", None),
]


class Dashboards(ops.CharmBase):
    """Like Canonical's charm, it takes in the answer only when the databag changes."""

    state = ops.StoredState()

    def __init__(self, framework: ops.Framework) -> None:
        super().__init__(framework)
        self.state.set_default(answer={}, entity="")
        self.opensearch = OpenSearchRequires(self, "opensearch", ".opensearch-dashboards", "kibana_server")
        self.entity = OpenSearchRequires(self, "entity", "notes", entity_type="USER")
        framework.observe(self.on["opensearch"].relation_changed, self._on_changed)
        framework.observe(self.entity.on.index_entity_created, self._on_entity)
        framework.observe(self.on.collect_unit_status, self._collect_status)
        framework.observe(self.on.start_action, self._start)

    def _on_changed(self, event: ops.RelationChangedEvent) -> None:
        answer = self.opensearch.fetch_relation_data([event.relation.id])[event.relation.id]
        if all(answer.get(field) for field in ("password", "endpoints", "tls-ca", "version")):
            self.state.answer = dict(answer)

    def _on_entity(self, event: ops.RelationEvent) -> None:
        answer = self.entity.fetch_relation_data([event.relation.id])[event.relation.id]
        call(answer, answer["entity-name"], answer["entity-password"], 200, "GET", "/notes/_mapping", None)
        self.state.entity = answer["entity-name"]

    def _collect_status(self, event: ops.CollectStatusEvent) -> None:
        event.add_status(ops.ActiveStatus(self.state.entity) if self.state.answer else ops.BlockedStatus("no answer"))

    def _start(self, event: ops.ActionEvent) -> None:
        answer = self.state.answer
        for step in FIRST_CALLS:
            call(answer, "kibanaserver", answer["password"], *step)
        event.set_results({"username": answer["username"], "password": answer["password"]})


def call(answer: dict, user: str, password: str, expected: int, method: str, path: str, body: dict | None) -> None:
    """Call the first endpoint, and fail unless it answers with the expected status."""
    context = ssl.create_default_context(cadata=answer["tls-ca"])
    connection = http.client.HTTPSConnection(answer["endpoints"].split(",")[0], context=context, timeout=60)
    login = base64.b64encode(f"{user}:{password}".encode()).decode()
    headers = {"Content-Type": "application/json", "Authorization": f"Basic {login}"}
    try:
        connection.request(method, path, body and json.dumps(body), headers)
        response = connection.getresponse()
        if response.status != expected:
            raise RuntimeError(f"{method} {path} got {response.status}: {response.read().decode()}")
    finally:
        connection.close()


if __name__ == "__main__":
    ops.main(Dashboards)
