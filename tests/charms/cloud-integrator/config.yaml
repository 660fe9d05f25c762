options:
  credentials:
    type: secret
    description: A secret with the key secret-key. A new revision rotates it.
  path:
    type: string
    description: The path inside the container or bucket.
  storage-account:
    type: string
    description: Azure's account.
  container:
    type: string
    description: Azure's container.
  connection-protocol:
    type: string
    default: abfss
    description: Azure's protocol.
  endpoint:
    type: string
    description: The address of Azure's Blob service.
  bucket:
    type: string
    description: Google's bucket.
