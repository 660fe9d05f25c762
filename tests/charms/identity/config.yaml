options:
  ca: {type: string, default: "", description: The CA for send-ca-cert in base64.}
  issuer: {type: string, default: "", description: The URL of the OpenID Connect server.}
  jwks: {type: string, default: "", description: The URL of its keys.}
  client-id: {type: string, default: "", description: The client that it knows.}
  signing-key: {type: string, default: "", description: The keys for jwt-configuration.}
  ldap-url: {type: string, default: "", description: "An ldaps:// URL, or an ldap:// one for StartTLS."}
  bind-dn: {type: string, default: "", description: The account that may search the directory.}
  bind-password: {type: string, default: "", description: Its password.}
