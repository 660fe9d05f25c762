name: certificates
summary: A provider of the tls-certificates interface, for tests.
description: |
  Signs every request with a self-signed CA, through charmlibs-interfaces-tls-certificates.
provides:
  certificates:
    interface: tls-certificates
