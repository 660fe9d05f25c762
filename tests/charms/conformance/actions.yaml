check:
  description: Run one group of checks.
  params:
    group:
      type: string
      enum: [unit, network, storage, pebble, secrets, relations, refusals]
    depth:
      type: integer
      default: 2
  required: [group]
  additionalProperties: false
rotate:
  description: Give the shared secret a new password.
  params:
    password: {type: string}
  required: [password]
  additionalProperties: false
grow:
  description: Ask for more storage, which Kubernetes refuses.
  additionalProperties: false
refuse:
  description: Fail.
  additionalProperties: false
