variable "model_uuid" {
  description = "The UUID of the Kubernetes model to deploy to."
  type        = string
  nullable    = false
}

variable "app_name" {
  description = "The application's name."
  type        = string
  default     = "opensearch"
  nullable    = false
}

variable "charm_name" {
  description = "The name under which Charmhub has the charm."
  type        = string
  default     = "opensearch-go-k8s"
  nullable    = false
}

variable "channel" {
  description = "The charm's channel."
  type        = string
  default     = "latest/stable"
}

variable "revision" {
  description = "The charm's revision. Null takes the channel's latest."
  type        = number
  default     = null
}

variable "base" {
  description = "The charm's base."
  type        = string
  default     = "ubuntu@24.04"
}

variable "units" {
  description = "The number of nodes."
  type        = number
  default     = 3
  nullable    = false
}

variable "trust" {
  description = "Whether the charm may use the Kubernetes API, as it must for upgrades, zones, drains and outside access."
  type        = bool
  default     = true
  nullable    = false
}

variable "config" {
  description = "The charm's options. Give one that takes YAML as yamlencode({...}) or file(...)."
  type        = map(string)
  default     = {}
  nullable    = false
}

variable "constraints" {
  description = "Juju's constraints, such as \"arch=amd64 mem=8G\"."
  type        = string
  default     = null
}

variable "resources" {
  description = "The image or revision of opensearch-image, and the revision of plugins."
  type        = map(string)
  default     = {}
  nullable    = false

  validation {
    condition     = length(setsubtract(keys(var.resources), ["opensearch-image", "plugins"])) == 0
    error_message = "The charm has no such resource: use opensearch-image or plugins."
  }
}

variable "storage_directives" {
  description = "The pool and size of opensearch-data and opensearch-logs, such as \"fast,100G\"."
  type        = map(string)
  default     = {}
  nullable    = false

  validation {
    condition     = length(setsubtract(keys(var.storage_directives), ["opensearch-data", "opensearch-logs"])) == 0
    error_message = "The charm has no such storage: use opensearch-data or opensearch-logs."
  }
}
