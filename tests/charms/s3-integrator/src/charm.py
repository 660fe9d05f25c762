#!/usr/bin/env python3
"""A provider of the s3 interface that publishes its options."""

import base64
import re

import ops
from object_storage import S3Provider

ENDPOINT = "s3-credentials"
PLAIN_OPTIONS = ("endpoint", "bucket", "path", "region", "s3-uri-style", "storage-class")
KEYS = ("access-key", "secret-key")
CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----.*?-----END CERTIFICATE-----", re.DOTALL)


class ConfigError(Exception):
    """An option is missing or wrong."""


class S3Integrator(ops.CharmBase):
    """Gives every requirer the same connection."""

    def __init__(self, framework: ops.Framework) -> None:
        super().__init__(framework)
        self.provider = S3Provider(self, ENDPOINT)
        for event in (
            self.on.config_changed,
            self.on.secret_changed,
            self.on.leader_elected,
            self.on.update_status,
            self.provider.on.storage_connection_info_requested,
        ):
            framework.observe(event, self._publish)
        framework.observe(self.on.collect_unit_status, self._collect_status)

    def _publish(self, _: ops.EventBase) -> None:
        if not self.unit.is_leader():
            return
        try:
            connection = self._connection()
        except ConfigError:
            return
        for relation in self.model.relations[ENDPOINT]:
            if self.provider.is_protocol_ready(relation):
                # The library declares the ID as a string, but looks it up as a number.
                self.provider.set_storage_connection_info(relation.id, connection)  # type: ignore[arg-type]

    def _collect_status(self, event: ops.CollectStatusEvent) -> None:
        try:
            self._connection()
        except ConfigError as error:
            event.add_status(ops.BlockedStatus(str(error)))
        event.add_status(ops.ActiveStatus())

    def _connection(self) -> dict[str, str | list[str]]:
        """Return every field, with an empty text for those to delete."""
        options = {name: str(self.config.get(name, "")) for name in PLAIN_OPTIONS}
        return {**options, **self._keys(), "tls-ca-chain": self._chain() or ""}

    def _keys(self) -> dict[str, str]:
        uri = self.config.get("credentials")
        if not uri:
            raise ConfigError("set the credentials option")
        try:
            content = self.model.get_secret(id=str(uri)).get_content(refresh=True)
        except ops.ModelError as error:
            raise ConfigError("grant the secret of the credentials option") from error
        if not all(key in content for key in KEYS):
            raise ConfigError("put access-key and secret-key in the credentials secret")
        return {key: content[key] for key in KEYS}

    def _chain(self) -> list[str]:
        try:
            bundle = base64.b64decode(str(self.config.get("tls-ca-chain", ""))).decode()
        except ValueError as error:
            raise ConfigError("give tls-ca-chain in base64") from error
        return CERTIFICATE.findall(bundle)


if __name__ == "__main__":
    ops.main(S3Integrator)
