options:
  url:
    type: string
    description: Where logs are to be pushed.
