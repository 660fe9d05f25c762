name: recorder
summary: Records the hooks that it gets
description: A shell charm that shows what Juju does, for the tests of juju-local.
containers:
  box:
    resource: image
    mounts:
      - storage: data
        location: /srv/data
resources:
  image:
    type: oci-image
  extra:
    type: file
    filename: extra.txt
storage:
  data:
    type: filesystem
    location: /data
peers:
  peers:
    interface: recorder_peers
provides:
  feed:
    interface: recorder
requires:
  source:
    interface: recorder
