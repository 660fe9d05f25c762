#!/usr/bin/env python3
"""A provider of the tls-certificates interface with a self-signed CA."""

import base64
from datetime import timedelta

import ops
from charmlibs.interfaces import tls_certificates as tls
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization

ENDPOINT = "certificates"


class Certificates(ops.CharmBase):
    """Answers every request, on its one unit."""

    state = ops.StoredState()

    def __init__(self, framework: ops.Framework) -> None:
        super().__init__(framework)
        self.state.set_default(name="", certificate="", key="")
        self.provider = tls.TLSCertificatesProvidesV4(self, ENDPOINT)
        framework.observe(self.on.config_changed, self._answer)
        framework.observe(self.on[ENDPOINT].relation_changed, self._answer)
        framework.observe(self.on.issue_action, self._issue)

    def _authority(self) -> tuple[tls.Certificate, tls.PrivateKey]:
        name = str(self.config["ca-name"])
        if self.state.name != name:
            key = tls.PrivateKey.generate()
            attributes = tls.CertificateRequestAttributes(common_name=name, is_ca=True)
            certificate = tls.Certificate.generate_self_signed_ca(attributes, key, timedelta(days=365))
            self.state.name, self.state.certificate, self.state.key = name, str(certificate), str(key)
            self.provider.revoke_all_certificates()
        return tls.Certificate.from_string(self.state.certificate), tls.PrivateKey.from_string(self.state.key)

    def _answer(self, _: ops.EventBase) -> None:
        ca, key = self._authority()
        # A revoked request is left for the requirer to replace.
        answered = [issued.certificate_signing_request for issued in self.provider.get_provider_certificates()]
        for request in self.provider.get_certificate_requests():
            csr = request.certificate_signing_request
            if csr in answered:
                continue
            if refusal := self.config.get("refusal"):
                code = tls.CertificateRequestErrorCode.DOMAIN_NOT_ALLOWED
                error = tls.CertificateError(code=code.value, name=code.name, message=str(refusal))
                self.provider.set_relation_error(tls.ProviderCertificateError(request.relation_id, csr, error))
                continue
            leaf = csr.sign(ca, key, timedelta(seconds=int(self.config["lifetime"])))
            self.provider.set_relation_certificate(
                tls.ProviderCertificate(request.relation_id, leaf, csr, ca, [leaf, ca])
            )
        self.unit.status = ops.ActiveStatus()

    def _issue(self, event: ops.ActionEvent) -> None:
        ca, ca_key = self._authority()
        key = tls.PrivateKey.generate()
        # The library would put the parts of the subject in an order of its own.
        builder = x509.CertificateSigningRequestBuilder(x509.Name.from_rfc4514_string(event.params["subject"]))
        signer = serialization.load_pem_private_key(str(key).encode(), None)
        csr = builder.sign(signer, hashes.SHA256())  # type: ignore[arg-type]
        leaf = tls.CertificateSigningRequest.from_csr(csr).sign(ca, ca_key, timedelta(days=1))
        event.set_results({"identity": base64.b64encode(f"{leaf}\n{ca}\n{key}\n".encode()).decode()})


if __name__ == "__main__":
    ops.main(Certificates)
