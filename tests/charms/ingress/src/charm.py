#!/usr/bin/env python3
"""A provider of the ingress interface, in version 2, that routes by path through Traefik."""

import hashlib
import json

import ops
from charmlibs.interfaces.certificate_transfer import CertificateTransferRequires
from single_kernel_opensearch_dashboards.lib.charms.traefik_k8s.v2.ingress import IngressPerAppProvider

PORT = 18080
FOLDER = "/tmp/traefik"


class Ingress(ops.CharmBase):
    """Like traefik-k8s, it verifies each unit by its host, and restarts Traefik for a new CA."""

    def __init__(self, framework: ops.Framework) -> None:
        super().__init__(framework)
        self.ingress = IngressPerAppProvider(self)
        self.authorities = CertificateTransferRequires(self, "receive-ca-cert")
        for event in (
            self.on["traefik"].pebble_ready,
            self.ingress.on.data_provided,
            self.ingress.on.data_removed,
            self.authorities.on.certificate_set_updated,
            self.authorities.on.certificates_removed,
        ):
            framework.observe(event, self._configure)

    def _routes(self, address: str) -> dict:
        http: dict = {}
        for relation in filter(self.ingress.is_ready, self.ingress.relations):
            data = self.ingress.get_data(relation)
            app, name = data.app, f"{data.app.model}-{data.app.name}"
            balancer: dict = {"servers": [{"url": f"{app.scheme}://{unit.host}:{app.port}"} for unit in data.units]}
            router: dict = {"rule": f"PathPrefix(`/{name}`)", "service": name}
            if app.healthcheck_params:
                balancer["healthCheck"] = app.healthcheck_params.model_dump(exclude_none=True)
            if app.strip_prefix:
                http.setdefault("middlewares", {})[name] = {"stripPrefix": {"prefixes": [f"/{name}"]}}
                router["middlewares"] = [name]
            http.setdefault("routers", {})[name] = router
            http.setdefault("services", {})[name] = {"loadBalancer": balancer}
            self.ingress.publish_url(relation, f"http://{address}:{PORT}/{name}")
        return {"http": http} if http else {}

    def _configure(self, _: ops.EventBase) -> None:
        container = self.unit.get_container("traefik")
        if not container.can_connect():
            return
        address = str(self.model.get_binding("ingress").network.bind_address)
        routes = json.dumps(self._routes(address))
        # traefik-k8s writes all the certificates of a relation to one file, so only the last item stays.
        bundle = max(self.authorities.get_all_certificates(), default="")
        container.push(f"{FOLDER}/routes.yaml", routes, make_dirs=True)
        container.push(f"{FOLDER}/ca.crt", bundle)
        service = {
            "override": "replace",
            "startup": "enabled",
            "command": f"/usr/local/bin/traefik --entrypoints.web.address={address}:{PORT}"
            " --entrypoints.web.transport.lifecycle.gracetimeout=1s"
            f" --providers.file.filename={FOLDER}/routes.yaml"
            " --global.checknewversion=false --global.sendanonymoususage=false",
            "environment": {
                "SSL_CERT_FILE": f"{FOLDER}/ca.crt",
                "DIGEST": hashlib.sha256((routes + bundle).encode()).hexdigest(),
            },
        }
        container.add_layer("traefik", {"services": {"traefik": service}}, combine=True)
        container.replan()
        self.unit.status = ops.ActiveStatus()


if __name__ == "__main__":
    ops.main(Ingress)
