name: bucket
summary: An example of the base charm.
description: Offers the S3 bucket in its options.
provides:
  s3-credentials: {interface: s3}
