hooks:
  description: List the hooks that this pod has had, and forget them.
  additionalProperties: false
