options:
  text: {type: string, default: hello, description: A string.}
  number: {type: int, default: 3, description: An integer.}
  ratio: {type: float, default: 0.5, description: A float.}
  flag: {type: boolean, default: false, description: A boolean.}
  token: {type: secret, description: A secret.}
