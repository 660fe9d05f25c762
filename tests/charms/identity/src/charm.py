#!/usr/bin/env python3
"""A provider of the interfaces oauth, jwt, ldap, certificate_transfer and smtp."""

import base64

import ops
from charmlibs.interfaces.certificate_transfer import CertificateTransferProvides
from charmlibs.interfaces.ldap import LdapProvider, LdapProviderData, LdapRequestedEvent
from charmlibs.interfaces.oauth import ClientCreatedEvent, OAuthProvider
from opensearch_single_kernel.lib.charms.data_platform_libs.v0.data_interfaces import Data


class JwtProviderData(Data):
    """The provider's side of the jwt interface, which keeps the signing key in a secret."""

    def _load_secrets_from_databag(self, relation: ops.Relation) -> None:
        self._local_secret_fields = ["signing-key"]
        self._remote_secret_fields = []


class Identity(ops.CharmBase):
    """Answers only the requests that the libraries accept."""

    def __init__(self, framework: ops.Framework) -> None:
        super().__init__(framework)
        self.oauth = OAuthProvider(self)
        self.ldap = LdapProvider(self)
        self.transfer = CertificateTransferProvides(self, "send-ca-cert")
        self.jwt = JwtProviderData(self.model, "jwt-configuration")
        framework.observe(self.on.config_changed, self._reconfigure)
        framework.observe(self.on["oauth"].relation_created, self._publish_oauth)
        framework.observe(self.oauth.on.client_created, self._register_client)
        framework.observe(self.on["jwt-configuration"].relation_created, self._publish_jwt)
        framework.observe(self.ldap.on.ldap_requested, self._on_ldap_requested)
        framework.observe(self.on["send-ca-cert"].relation_changed, self._publish_ca)
        framework.observe(self.on["smtp"].relation_created, self._publish_smtp)
        self.unit.status = ops.ActiveStatus()

    def _option(self, name: str) -> str:
        return str(self.config[name])

    def _reconfigure(self, event: ops.EventBase) -> None:
        self._publish_oauth(event)
        self._publish_jwt(event)
        for relation in self.model.relations["ldap"]:
            self._publish_ldap(relation)

    def _publish_oauth(self, _: ops.EventBase) -> None:
        issuer = self._option("issuer")
        self.oauth.set_provider_info_in_relation_data(
            issuer_url=issuer,
            authorization_endpoint=f"{issuer}/authorize",
            token_endpoint=f"{issuer}/token",
            introspection_endpoint=f"{issuer}/introspect",
            userinfo_endpoint=f"{issuer}/userinfo",
            jwks_endpoint=self._option("jwks"),
            scope="openid groups",
            groups="groups",
            jwt_access_token=True,
        )

    def _register_client(self, event: ClientCreatedEvent) -> None:
        event.to_client_config().validate()
        self.oauth.set_client_credentials_in_relation_data(event.relation_id, self._option("client-id"), "unused")

    def _publish_jwt(self, _: ops.EventBase) -> None:
        for relation in self.jwt.relations:
            self.jwt.update_relation_data(
                relation.id,
                {
                    "signing-key": self._option("signing-key"),
                    "roles-key": "roles",
                    "required-audience": "search",
                    "required-issuer": "tests",
                    "jwt-clock-skew-tolerance": "5",
                },
            )

    def _on_ldap_requested(self, event: LdapRequestedEvent) -> None:
        if event.data:
            self._publish_ldap(event.relation)

    def _publish_ldap(self, relation: ops.Relation) -> None:
        url = self._option("ldap-url")
        starttls = url.startswith("ldap://")
        data = LdapProviderData(
            urls=[url] if starttls else [],
            ldaps_urls=[] if starttls else [url],
            starttls=starttls,
            base_dn=self._option("bind-dn").partition(",")[2],
            bind_dn=self._option("bind-dn"),
            bind_password=self._option("bind-password"),
            auth_method="simple",
        )
        self.ldap.update_relations_app_data(data, relation_id=relation.id)

    def _publish_ca(self, event: ops.RelationEvent) -> None:
        self.transfer.add_certificates({base64.b64decode(self._option("ca")).decode()}, event.relation.id)

    def _publish_smtp(self, event: ops.RelationEvent) -> None:
        # It is slow to load, and no other hook needs it.
        from opensearch_single_kernel.lib.charms.smtp_integrator.v0 import smtp

        secret = self.app.add_secret({"password": "the sender's password"})
        secret.grant(event.relation)
        data = smtp.SmtpRelationData(
            host="mail.example.org",
            port=587,
            user="alerts",
            password_id=secret.id,
            auth_type=smtp.AuthType.PLAIN,
            transport_security=smtp.TransportSecurity.STARTTLS,
            smtp_sender="alerts@example.org",
            recipients=["ops@example.org"],
        )
        smtp.SmtpProvides(self).update_relation_data(event.relation, data)


if __name__ == "__main__":
    ops.main(Identity)
