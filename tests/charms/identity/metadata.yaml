name: identity
summary: A provider of sign-in, of CAs and of mail, for tests.
description: |
  Publishes its options through the libraries that Hydra, GLAuth, jwt-integrator and
  smtp-integrator use. It runs no server, and calls none.
provides:
  oauth:
    interface: oauth
  jwt-configuration:
    interface: jwt
  ldap:
    interface: ldap
  send-ca-cert:
    interface: certificate_transfer
  smtp:
    interface: smtp
