options:
  endpoint: {type: string, default: "", description: The address of the S3 server.}
  bucket: {type: string, default: "", description: The bucket.}
  s3-uri-style: {type: string, default: path, description: path or host.}
  access-key: {type: string, default: "", description: The access key.}
  secret-key: {type: string, default: "", description: The secret key.}
