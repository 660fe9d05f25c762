"""A charm that uses every hook tool, and drives Pebble, through ops."""

import pathlib
import sys

import checks
import ops

TOOL_LOG = pathlib.Path("tools.log")


def record_tool(event: str, args: tuple[object, ...]) -> None:
    """Note each program that is started, so that a test can see that no tool is missed."""
    if event == "subprocess.Popen":
        with TOOL_LOG.open("a") as log:
            print(pathlib.Path(str(args[0])).name, file=log)


class Conformance(ops.CharmBase):
    """Shares a password over `server`, and shows the one that it gets over `client`."""

    stored = ops.StoredState()

    def __init__(self, framework: ops.Framework) -> None:
        super().__init__(framework)
        self.stored.set_default(password="", notice="")
        self.box = self.unit.get_container("box")
        framework.observe(self.on["box"].pebble_ready, self._start_workload)
        framework.observe(self.on["box"].pebble_custom_notice, self._note)
        framework.observe(self.on["peers"].relation_created, self._introduce)
        framework.observe(self.on["server"].relation_created, self._share)
        framework.observe(self.on["client"].relation_changed, self._receive)
        framework.observe(self.on["client"].relation_broken, self._forget)
        framework.observe(self.on.secret_changed, self._follow)
        framework.observe(self.on.secret_remove, self._prune)
        framework.observe(self.on["check"].action, self._check)
        framework.observe(self.on["rotate"].action, self._rotate)
        framework.observe(self.on["grow"].action, self._grow)
        framework.observe(self.on["refuse"].action, self._refuse)
        framework.observe(self.on.collect_unit_status, self._unit_status)
        framework.observe(self.on.collect_app_status, self._app_status)

    def _start_workload(self, event: ops.PebbleReadyEvent) -> None:
        layer: ops.pebble.LayerDict = {"services": {"idle": {"override": "replace", "command": "sleep infinity"}}}
        event.workload.add_layer("idle", layer, combine=True)
        event.workload.start("idle")
        self.unit.set_workload_version("1.2.3")
        self.unit.set_ports(8080)

    def _note(self, event: ops.PebbleCustomNoticeEvent) -> None:
        self.stored.notice = event.notice.last_data["word"]

    def _introduce(self, event: ops.RelationCreatedEvent) -> None:
        event.relation.data[self.unit]["name"] = self.unit.name

    def _share(self, event: ops.RelationCreatedEvent) -> None:
        if self.unit.is_leader():
            secret = self.app.add_secret({"password": "first"}, label="shared")
            secret.grant(event.relation)
            event.relation.data[self.app]["secret"] = str(secret.id)

    def _receive(self, event: ops.RelationChangedEvent) -> None:
        if uri := event.relation.data[event.app].get("secret"):
            self.stored.password = self.model.get_secret(id=uri, label="theirs").get_content()["password"]

    def _forget(self, _: ops.RelationBrokenEvent) -> None:
        self.stored.password = ""

    def _follow(self, event: ops.SecretChangedEvent) -> None:
        content = event.secret.get_content(refresh=True)
        if event.secret.label == "theirs":
            self.stored.password = content["password"]

    def _prune(self, event: ops.SecretRemoveEvent) -> None:
        event.remove_revision()

    def _check(self, event: ops.ActionEvent) -> None:
        group = event.params["group"]
        event.log(f"checking {group}")
        getattr(checks, group)(self)
        event.set_results({"passed": group, "params": {"depth": event.params["depth"]}})

    def _rotate(self, event: ops.ActionEvent) -> None:
        self.model.get_secret(label="shared").set_content({"password": event.params["password"]})

    def _grow(self, _: ops.ActionEvent) -> None:
        self.model.storages.request("data")

    def _refuse(self, event: ops.ActionEvent) -> None:
        event.fail("as asked")

    def _unit_status(self, event: ops.CollectStatusEvent) -> None:
        if self.box.can_connect() and any(service.is_running() for service in self.box.get_services().values()):
            event.add_status(ops.ActiveStatus(f"password={self.stored.password} notice={self.stored.notice}"))
        else:
            event.add_status(ops.WaitingStatus("for the workload"))

    def _app_status(self, event: ops.CollectStatusEvent) -> None:
        event.add_status(ops.ActiveStatus(f"{self.app.planned_units()} planned"))


if __name__ == "__main__":
    sys.addaudithook(record_tool)
    ops.main(Conformance)
