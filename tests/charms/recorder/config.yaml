options:
  script:
    type: string
    description: Shell commands to run in every hook. $hook is the hook's name.
  count:
    type: int
    default: 1
    description: Any number.
  token:
    type: secret
    description: Any secret.
