show:
  description: Return the answer for an index, and the number of authorities in its CA bundle.
  params:
    index: {type: string}
  required: [index]
call:
  description: |
    Call the first endpoint with the login and the CA bundle that came for an index.
    Return the status and the body, or the error if there is no HTTP answer.
  params:
    index: {type: string}
    method: {type: string, default: GET}
    path: {type: string, default: /}
    body: {type: string}
    identity: {type: string, description: "A certificate and its key to log in with instead, as PEM in base64."}
    port: {type: integer, description: A port to call instead of the endpoint's.}
  required: [index]
work:
  description: Use an index through opensearch-py as an application would, and check that another stays out of reach.
  params:
    index: {type: string}
    other: {type: string}
  required: [index, other]
stream:
  description: Write to a data stream and read it back through opensearch-py.
  params:
    index: {type: string}
  required: [index]
