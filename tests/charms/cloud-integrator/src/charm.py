#!/usr/bin/env python3
"""A provider of the azure_storage and gcs interfaces that publishes its options."""

import ops
from object_storage import AzureStorageProvider, GCSProvider

AZURE = "azure-storage-credentials"
GCS = "gcs-credentials"
OPTIONS = {
    AZURE: ("storage-account", "container", "connection-protocol", "endpoint", "path"),
    GCS: ("bucket", "path"),
}


class CloudIntegrator(ops.CharmBase):
    """Gives every requirer the same connection."""

    def __init__(self, framework: ops.Framework) -> None:
        super().__init__(framework)
        self.providers = {AZURE: AzureStorageProvider(self, AZURE), GCS: GCSProvider(self, GCS)}
        for event in (
            self.on.config_changed,
            self.on.secret_changed,
            self.on.leader_elected,
            *(p.on.storage_connection_info_requested for p in self.providers.values()),
        ):
            framework.observe(event, self._publish)
        framework.observe(self.on.collect_unit_status, self._collect_status)

    def _publish(self, _: ops.EventBase) -> None:
        key = self._key()
        if not key or not self.unit.is_leader():
            return
        for endpoint, provider in self.providers.items():
            options = {name: str(self.config.get(name, "")) for name in OPTIONS[endpoint]}
            for relation in self.model.relations[endpoint]:
                if provider.is_protocol_ready(relation):
                    # The library declares the ID as a string, but looks it up as a number.
                    provider.set_storage_connection_info(relation.id, {**options, "secret-key": key})  # type: ignore[arg-type]

    def _collect_status(self, event: ops.CollectStatusEvent) -> None:
        if not self._key():
            event.add_status(ops.BlockedStatus("set and grant the secret of the credentials option"))
        event.add_status(ops.ActiveStatus())

    def _key(self) -> str | None:
        uri = self.config.get("credentials")
        if not uri:
            return None
        try:
            return self.model.get_secret(id=str(uri)).get_content(refresh=True).get("secret-key")
        except ops.ModelError:
            return None


if __name__ == "__main__":
    ops.main(CloudIntegrator)
