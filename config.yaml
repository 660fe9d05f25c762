options:
  plugin_opensearch_knn:
    type: boolean
    default: true
    description: |
      Whether k-NN is on. On 2.19 this applies with no restart. On 3.x, which has
      no such switch, off unloads it and the plugins that extend it in a rolling
      restart, and is refused while an index, a pipeline or a plugin needs them.
  plugins:
    type: string
    default: ""
    description: |
      YAML map from a plugin's name to true, false or a map of its options. An
      entry here wins over plugin_opensearch_knn. The list-plugins action shows
      the names.
  settings:
    type: string
    default: ""
    description: |
      YAML map of OpenSearch settings, with dotted or nested keys. Dynamic ones
      apply at once, and static ones in one rolling restart. A key that you drop
      goes back to its default.
  secure_settings:
    type: secret
    description: |
      A secret whose key "settings" holds a YAML map of keystore entries. A new
      revision is reloaded with no restart.
  objects:
    type: string
    default: ""
    description: |
      YAML map from a kind to a name to the body that OpenSearch's API takes. The
      kinds are users, roles, role_mappings, tenants, action_groups,
      component_templates, index_templates, ingest_pipelines, search_pipelines,
      stored_scripts and ism_policies. They apply with no restart, and one that you
      drop is deleted once nothing uses it. At most 3,000 objects and 2 MiB.
  files:
    type: string
    default: ""
    description: |
      YAML map from a path in each node's config folder to its text, for synonyms,
      stop words and the like. A file that you drop is removed once no index or
      template uses it. At most 200 files, of 512 KiB together.
  cluster_name:
    type: string
    default: ""
    description: |
      The cluster's name, fixed at the first start. If empty, one is made from the
      application's name, or inherited over peer-cluster.
  init_hold:
    type: boolean
    default: false
    description: |
      Start no node until peer-cluster is related to a main application, and join
      its cluster. Set it at deploy time. Later, false only lets a failover that
      has missed changes take over.
  roles:
    type: string
    default: ""
    description: |
      Comma list of cluster_manager, data, data.hot, data.warm, data.cold, ingest,
      coordinating, ml, remote_cluster_client, search and, on 3.x, warm. Empty gives
      cluster_manager, data and ingest, and ml where the image has it. Once nodes have
      started, cluster_manager and data can be added but not dropped, and search and
      warm not while an index needs them. voting_only is refused: OpenSearch has no
      such role.
  profile:
    type: string
    default: testing
    description: |
      "testing" gives a node at most 1 GiB of heap. "production" gives it half of
      its memory, up to 31 GiB, and needs 8 GiB a node, 3 cluster managers and
      3 data nodes.
  heap_size:
    type: string
    default: ""
    description: |
      Overrides the profile's heap, such as 512m or 16g. A change restarts the
      nodes one at a time.
  jvm_options:
    type: string
    default: ""
    description: |
      Options for the nodes' JVM, one to a line, such as -XX:MaxGCPauseMillis=100.
      A prefix such as 21-: keeps one to those versions of Java. A change restarts
      the nodes one at a time, and a node that does not start with it goes back.
      The heap is set by heap_size. At most 100 options and 8 KiB.
  zone_awareness:
    type: boolean
    default: false
    description: |
      Keep the copies of each shard in different zones, by the label
      topology.kubernetes.io/zone of the Kubernetes nodes. It needs juju trust. Nodes
      that started without that restart one at a time. It does not spread the pods.
  data_volume_size:
    type: string
    default: ""
    description: |
      Grows the data volume of every unit, present or later, to a size such as 200Gi.
      It needs juju trust, and a storage class that allows expansion. A volume cannot
      shrink. Empty leaves the volumes as they are.
  suspend:
    type: string
    default: ""
    description: |
      Units whose node is held stopped, for repairs with the offline tools:
      "0,2", "opensearch/0" or "opensearch-0". They stop at once, with no drain.
  pause_after_unit_refresh:
    type: string
    default: first
    description: |
      After which units a juju refresh waits for the resume-upgrade action: "first",
      "all" or "none". Set it before the refresh.
  volume_claim_delete_policy:
    type: string
    default: DeleteOnScaledownOnly
    description: |
      What happens to volume claims. "DeleteOnScaledownOnly" deletes those of units
      that were drained in a scale-down. "DeleteOnScaledownAndClusterDeletion" also
      deletes all of them, and so all data, when the application is removed. Both
      need juju trust. "Retain" keeps them, with a hazard: an old volume can rejoin
      with stale indices, which are reported, and never imported or wiped unasked.
      On Juju 4.0 no value has an effect: Juju deletes the claims of every removed
      unit, and keeps their volumes.
  certificate_lifetime:
    type: string
    default: 365d
    description: |
      How long the certificates that the charm signs are valid, such as 90d or
      12h, and at least 1m. They are renewed with no restart after two thirds of it.
  remote_cluster_cas:
    type: string
    default: ""
    description: |
      For cross-cluster search: the transport-ca that get-password shows on each other
      cluster of this charm, in PEM. It applies with no restart. The nodes of those
      clusters are trusted like this one's, so whoever controls them can read and
      change all of its data.
  certificate_extra_sans:
    type: string
    default: ""
    description: |
      Comma list of up to 100 more DNS names and IP addresses for the nodes' HTTP
      certificates, such as "search.example.com,192.0.2.7". No node restarts.
  expose_external:
    type: string
    default: "false"
    description: |
      "nodeport" or "loadbalancer" keeps a Service of that type, named <app>-external,
      for clients outside the Kubernetes cluster. It needs juju trust. "false" deletes it.
  loadbalancer_extra_annotations:
    type: string
    default: ""
    description: YAML or JSON map of annotations for that Service, while it is a load balancer.
  roles_mapping:
    type: string
    default: "{}"
    description: |
      JSON or YAML map from the subject of a token, or the DN of an LDAP user, to a
      role or a list of roles. What others have mapped to those roles stays.
  ldap_user_base:
    type: string
    default: ou=users,dc=glauth,dc=com
    description: The DN under which the users of the ldap relation are searched for.
  ldap_user_search:
    type: string
    default: (cn={0})
    description: The LDAP filter that finds a user, in which {0} stands for the login.
  ldap_user_rolename:
    type: string
    default: memberOf
    description: The attribute of a user's entry that lists its groups, which become its backend roles.
  ldap_role_name_attr:
    type: string
    default: ou
    description: The attribute of a group's entry that holds the name of its backend role.
  backup_schedule:
    type: string
    default: ""
    description: Cron expression, in UTC, for unattended backups, such as "0 3 * * *". Empty makes none.
  backup_retention:
    type: string
    default: ""
    description: |
      Which scheduled backups to keep: a count (14) or an age (36h, 30d, 8w). Empty keeps all.
      Manual backups and the last good scheduled one are always kept.
