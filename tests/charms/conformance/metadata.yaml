name: conformance
summary: Uses every hook tool through ops
description: Checks juju-local against a client that was written for real Juju.
containers:
  box:
    resource: image
    mounts:
      - storage: data
        location: /srv/data
resources:
  image:
    type: oci-image
  greeting:
    type: file
    filename: greeting.txt
storage:
  data:
    type: filesystem
peers:
  peers:
    interface: conformance_peers
provides:
  server:
    interface: conformance
requires:
  client:
    interface: conformance
