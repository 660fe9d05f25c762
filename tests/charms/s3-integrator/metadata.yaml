name: s3-integrator
summary: A provider of the s3 interface, for tests.
description: |
  Publishes its options through object-storage-charmlib, under the option names of Canonical's s3-integrator.
  Unlike that charm it never calls the S3 server, so it passes on wrong keys and missing buckets.
provides:
  s3-credentials:
    interface: s3
