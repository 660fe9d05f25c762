issue:
  description: Return as "identity" a new key and a certificate for it, as PEM in base64.
  params:
    subject: {type: string, description: The subject in the form of RFC 4514.}
  required: [subject]
