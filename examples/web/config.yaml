options:
  greeting: {type: string, default: hello, description: What the file says.}
