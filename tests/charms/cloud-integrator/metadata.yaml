name: cloud-integrator
summary: A provider of the azure_storage and gcs interfaces, for tests.
description: |
  Publishes its options through object-storage-charmlib, under the option names of Canonical's integrators.
  It never calls a store, so it passes on wrong keys and missing buckets.
provides:
  azure-storage-credentials:
    interface: azure_storage
  gcs-credentials:
    interface: gcs
