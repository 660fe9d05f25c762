# The keys and defaults are those of QueryInsightsSettings.java in
# https://github.com/opensearch-project/query-insights, from 2.19 to 3.8.
format: 1
name: query-insights
description: Ranks the costliest queries.
versions: ">=2.19, <4"
needs: query-insights
on_by_default: true

options:
  latency:
    type: boolean
    description: Whether queries are ranked by latency.
  top_n_size:
    type: integer
    description: How many queries each ranking keeps.
    constraints: {range: 1..100}
  window_size:
    type: string
    description: The time that one ranking covers.
    constraints: {pattern: '(1|5|10|30)m|([1-9]|1[0-9]|2[0-4])h'}
  cpu:
    type: boolean
    description: Whether queries are ranked by processor time.
  memory:
    type: boolean
    description: Whether queries are ranked by memory use.
  group_by:
    type: string
    description: Whether similar queries count as one.
    constraints: {one_of: [none, similarity]}
  exporter:
    type: string
    description: Where past rankings go.
    constraints: {one_of: [local_index, debug, none]}
  retention_days:
    type: integer
    description: How long the local index keeps them.
    constraints: {range: 1..180}
  excluded_indices:
    type: list
    description: Patterns of indices whose queries are left out.
    versions: ">=3.1"

settings:
  search.insights.top_queries.latency.enabled:
    value: "{{ .latency }}"
    live: true
    default: true
    when_off: false
  search.insights.top_queries.latency.top_n_size:
    value: "{{ .top_n_size }}"
    live: true
    default: 10
  search.insights.top_queries.latency.window_size:
    value: "{{ .window_size }}"
    live: true
    default: 5m
  search.insights.top_queries.cpu.enabled:
    value: "{{ .cpu }}"
    live: true
    default: true
    when_off: false
  search.insights.top_queries.cpu.top_n_size:
    value: "{{ .top_n_size }}"
    live: true
    default: 10
  search.insights.top_queries.cpu.window_size:
    value: "{{ .window_size }}"
    live: true
    default: 5m
  search.insights.top_queries.memory.enabled:
    value: "{{ .memory }}"
    live: true
    default: true
    when_off: false
  search.insights.top_queries.memory.top_n_size:
    value: "{{ .top_n_size }}"
    live: true
    default: 10
  search.insights.top_queries.memory.window_size:
    value: "{{ .window_size }}"
    live: true
    default: 5m
  search.insights.top_queries.group_by:
    value: "{{ .group_by }}"
    live: true
    default: none
    versions: "<3.1"
  search.insights.top_queries.grouping.group_by:
    value: "{{ .group_by }}"
    live: true
    default: none
    versions: ">=3.1"
  search.insights.top_queries.exporter.type:
    value: "{{ .exporter }}"
    live: true
    default: local_index
  search.insights.top_queries.exporter.delete_after_days:
    value: "{{ .retention_days }}"
    live: true
    default: 7
  search.insights.top_queries.excluded_indices:
    value: "{{ .excluded_indices }}"
    live: true
    default: []
    versions: ">=3.1"
