#!/usr/bin/env python3
"""A requirer of the opensearch_client interface, in format v1."""

import base64
import http.client
import ssl
import tempfile

import ops
from dpcharmlibs.interfaces import (
    EntityPermissionModel,
    RequirerCommonModel,
    RequirerDataContractV1,
    ResourceCreatedEvent,
    ResourceEntityCreatedEvent,
    ResourceProviderModel,
    ResourceRequirerEventHandler,
    gen_hash,
)

ENDPOINT = "opensearch"
# A fixed salt gives a request the same id in every hook.
SALT = "client"


class Client(ops.CharmBase):
    """Is active once the library has announced every index that it asked for."""

    state = ops.StoredState()

    def __init__(self, framework: ops.Framework) -> None:
        super().__init__(framework)
        self.state.set_default(created=[])
        roles = str(self.config.get("extra-user-roles", "")) or None
        self.requests = [
            RequirerCommonModel(
                resource=index,
                salt=SALT,
                request_id=gen_hash(index, SALT),
                extra_user_roles=roles,
                external_node_connectivity=index == self.config["external"],
            )
            for index in str(self.config["indices"]).split()
        ]
        if self.config["entities"]:
            read = EntityPermissionModel(resource_name="logs*", resource_type="index_permissions", privileges=["read"])
            self.requests += [
                entity("reports", "USER", "reporter", entity_password="chosen-password", entity_permissions=[read]),
                entity("shifts", "GROUP", "night staff", extra_group_roles=roles),
            ]
        self.opensearch = ResourceRequirerEventHandler(self, ENDPOINT, self.requests, ResourceProviderModel)
        framework.observe(self.opensearch.on.resource_created, self._on_created)
        framework.observe(self.opensearch.on.resource_entity_created, self._on_entity)
        framework.observe(self.on.config_changed, self._ask_again)
        framework.observe(self.on[ENDPOINT].relation_broken, self._on_broken)
        framework.observe(self.on.collect_unit_status, self._collect_status)
        framework.observe(self.on.show_action, self._show)
        framework.observe(self.on.call_action, self._call)
        framework.observe(self.on.work_action, self._work)
        framework.observe(self.on.stream_action, self._work)

    def _on_created(self, event: ResourceCreatedEvent) -> None:
        # The login must work as soon as it is announced. If not, the hook fails.
        status, body = call(event.response, "GET", f"/{event.response.resource}/_mapping")
        if status != http.HTTPStatus.OK:
            raise RuntimeError(f"the new user got {status}: {body}")
        self.state.created.append(event.response.resource)

    def _on_entity(self, event: ResourceEntityCreatedEvent) -> None:
        if event.response.entity_name not in ("reporter", "night staff"):
            raise RuntimeError(f"the entity is named {event.response.entity_name}")
        self.state.created.append(event.response.resource)

    def _on_broken(self, _: ops.RelationBrokenEvent) -> None:
        self.state.created = []

    def _ask_again(self, _: ops.ConfigChangedEvent) -> None:
        relation = self.model.get_relation(ENDPOINT)
        if relation and self.unit.is_leader():
            self.opensearch.interface.write_model(relation.id, RequirerDataContractV1(requests=self.requests))

    def _collect_status(self, event: ops.CollectStatusEvent) -> None:
        missing = [request.resource for request in self.requests if request.resource not in self.state.created]
        event.add_status(ops.BlockedStatus(f"lacks {' '.join(missing)}") if missing else ops.ActiveStatus())

    def _response(self, index: str) -> ResourceProviderModel:
        relation = self.model.relations[ENDPOINT][0]
        answer = self.opensearch.interface.build_model(relation.id, component=relation.app)
        return next(response for response in answer.requests if response.resource == index)

    def _show(self, event: ops.ActionEvent) -> None:
        response = self._response(event.params["index"])
        event.set_results(
            {
                "username": response.username,
                "password": response.password,
                "endpoints": response.endpoints,
                "version": response.version,
                "authorities": str(response.tls_ca).count("BEGIN CERTIFICATE"),
            }
        )

    def _call(self, event: ops.ActionEvent) -> None:
        params = event.params
        body, identity = params.get("body", "").encode(), base64.b64decode(params.get("identity", ""))
        response = self._response(params["index"])
        try:
            status, text = call(response, params["method"], params["path"], body, identity, params.get("port"))
        except (OSError, http.client.HTTPException) as error:
            event.set_results({"error": repr(error)})
        else:
            event.set_results({"status": status, "body": text})

    def _work(self, event: ops.ActionEvent) -> None:
        # Only these actions pay for loading opensearch-py.
        import work

        index, other = event.params["index"], event.params.get("other")
        response = self._response(index)
        client = work.connect(response.endpoints, response.username, response.password, response.tls_ca)
        if other:
            work.own(client, index)
            work.keep_out(client, index, other)
        else:
            work.stream(client, index)


def entity(index: str, kind: str, name: str, **more: object) -> RequirerCommonModel:
    """Return the request for a user or a group."""
    return RequirerCommonModel(
        resource=index, salt=SALT, request_id=gen_hash(index, SALT), entity_type=kind, entity_name=name, **more
    )


def call(
    response: ResourceProviderModel,
    method: str,
    path: str,
    body: bytes = b"",
    identity: bytes = b"",
    port: int | None = None,
) -> tuple[int, str]:
    """Call the first endpoint, verified by name against the relation's CA bundle unless an identity is given."""
    context = ssl.create_default_context(cadata=response.tls_ca)
    headers = {"Content-Type": "application/json"}
    if identity:
        # The port may be one whose CA is not in the bundle, and it is the server's verdict that counts here.
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        # In TLS 1.2 a refused certificate ends the handshake, and so is told apart from a later failure.
        context.maximum_version = ssl.TLSVersion.TLSv1_2
        with tempfile.NamedTemporaryFile() as file:
            file.write(identity)
            file.flush()
            context.load_cert_chain(file.name)
    else:
        headers["Authorization"] = (
            "Basic " + base64.b64encode(f"{response.username}:{response.password}".encode()).decode()
        )
    host, _, given_port = str(response.endpoints).split(",")[0].rpartition(":")
    connection = http.client.HTTPSConnection(host, port or int(given_port), context=context, timeout=60)
    try:
        connection.request(method, path, body or None, headers)
        answer = connection.getresponse()
        return answer.status, answer.read().decode()
    finally:
        connection.close()


if __name__ == "__main__":
    ops.main(Client)
