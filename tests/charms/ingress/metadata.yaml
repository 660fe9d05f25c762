name: ingress
summary: A provider of ingress, for tests
description: Runs Traefik with the routes that traefik-k8s would write, on the libraries that it uses.
containers:
  traefik:
    resource: image
resources:
  image:
    type: oci-image
provides:
  ingress:
    interface: ingress
requires:
  receive-ca-cert:
    interface: certificate_transfer
