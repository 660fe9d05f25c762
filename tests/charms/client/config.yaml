options:
  indices:
    type: string
    default: logs
    description: The indices to ask for, separated by spaces. Each is one request.
  extra-user-roles:
    type: string
    description: The roles to ask for, separated by commas.
  entities:
    type: boolean
    default: false
    description: Whether to ask also for the user "reporter", who reads logs*, and for the group "night staff".
  external:
    type: string
    default: ""
    description: The index whose request asks for external-node-connectivity.
