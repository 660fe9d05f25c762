options:
  credentials:
    type: secret
    description: A secret with the keys access-key and secret-key. A new revision rotates them.
  endpoint:
    type: string
    description: The address of the S3 server.
  bucket:
    type: string
    description: The bucket.
  path:
    type: string
    description: The path inside the bucket.
  region:
    type: string
    description: The region.
  s3-uri-style:
    type: string
    description: path or host.
  storage-class:
    type: string
    description: The storage class of new objects.
  tls-ca-chain:
    type: string
    description: The server's authorities, as a PEM bundle in base64.
