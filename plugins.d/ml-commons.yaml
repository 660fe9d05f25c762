# The keys and defaults are those of MLCommonsSettings.java in
# https://github.com/opensearch-project/ml-commons, from 2.19 to 3.8.
format: 1
name: ml-commons
description: Serves machine learning models, connectors and agents.
versions: ">=2.19, <4"
needs: opensearch-ml
on_by_default: true

options:
  only_run_on_ml_node:
    type: boolean
    description: Whether models run only on nodes with the ml role.
  max_models_per_node:
    type: integer
    description: How many models one node may hold.
    constraints: {range: 0..10000}
  native_memory_threshold:
    type: integer
    description: The percentage of memory in use above which tasks are refused.
    constraints: {range: 0..100}
  heap_threshold:
    type: integer
    description: The percentage of heap in use above which tasks are refused.
    constraints: {range: 0..100}
  auto_redeploy:
    type: boolean
    description: Whether models are deployed again after a node fails.
  allow_model_url:
    type: boolean
    description: Whether a model may be registered from a URL.
  allow_model_upload:
    type: boolean
    description: Whether a model may be uploaded as a file.
  model_access_control:
    type: boolean
    description: Whether backend roles limit access to models.
  connector_access_control:
    type: boolean
    description: Whether backend roles limit access to connectors.
  trusted_endpoints:
    type: list
    description: Regular expressions for the URLs that connectors may call.
  local_models:
    type: boolean
    description: Whether models may run in the cluster.
  remote_models:
    type: boolean
    description: Whether models may be called through connectors.
  agents:
    type: boolean
    description: Whether agents may run.
  conversation_memory:
    type: boolean
    description: Whether conversations may be stored.
  rag_pipeline:
    type: boolean
    description: Whether search pipelines may generate answers.

settings:
  plugins.ml_commons.only_run_on_ml_node:
    value: "{{ .only_run_on_ml_node }}"
    live: true
    default: true
  plugins.ml_commons.max_model_on_node:
    value: "{{ .max_models_per_node }}"
    live: true
    default: 10
  plugins.ml_commons.native_memory_threshold:
    value: "{{ .native_memory_threshold }}"
    live: true
    default: 90
  plugins.ml_commons.jvm_heap_memory_threshold:
    value: "{{ .heap_threshold }}"
    live: true
    default: 85
  plugins.ml_commons.model_auto_redeploy.enable:
    value: "{{ .auto_redeploy }}"
    live: true
    default: true
  plugins.ml_commons.allow_registering_model_via_url:
    value: "{{ .allow_model_url }}"
    live: true
    default: false
  plugins.ml_commons.allow_registering_model_via_local_file:
    value: "{{ .allow_model_upload }}"
    live: true
    default: false
  plugins.ml_commons.model_access_control_enabled:
    value: "{{ .model_access_control }}"
    live: true
    default: false
  plugins.ml_commons.connector_access_control_enabled:
    value: "{{ .connector_access_control }}"
    live: true
    default: false
  plugins.ml_commons.trusted_connector_endpoints_regex:
    value: "{{ .trusted_endpoints }}"
    live: true
  plugins.ml_commons.local_model.enabled:
    value: "{{ .local_models }}"
    live: true
    default: true
    when_off: false
  plugins.ml_commons.remote_inference.enabled:
    value: "{{ .remote_models }}"
    live: true
    default: true
    when_off: false
  plugins.ml_commons.agent_framework_enabled:
    value: "{{ .agents }}"
    live: true
    default: true
    when_off: false
  plugins.ml_commons.memory_feature_enabled:
    value: "{{ .conversation_memory }}"
    live: true
    default: true
    when_off: false
  plugins.ml_commons.rag_pipeline_feature_enabled:
    value: "{{ .rag_pipeline }}"
    live: true
    default: true
    when_off: false
