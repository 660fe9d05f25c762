options:
  ca-name:
    type: string
    default: Test CA
    description: The CA's common name. A change makes a new CA, and revokes all that the old one signed.
  lifetime:
    type: int
    default: 86400
    description: The lifetime of new certificates, in seconds.
  refusal:
    type: string
    description: If set, new requests are refused with this message.
