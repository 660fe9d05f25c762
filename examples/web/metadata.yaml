name: web
summary: An example of the base charm.
description: Serves one file, made from an option and a relation. The image needs python3.
containers:
  web: {resource: image}
resources:
  image: {type: oci-image}
peers:
  peers: {interface: web_peers}
requires:
  object-store: {interface: s3}
