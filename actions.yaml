get-password:
  description: |
    Show the password of admin or of a declared user, the URLs to call, and the CA chain
    that verifies the nodes. transport-ca is for the remote_cluster_cas of another cluster.
  params:
    username:
      type: string
      default: admin
      description: The user whose password to show.
  additionalProperties: false

set-password:
  description: Change the password of admin or of a declared user, which the API refuses to do. Run it on the leader.
  params:
    username:
      type: string
      default: admin
      description: The user whose password to change.
    password:
      type: string
      description: The new password, of 8 to 72 bytes. If left out, one is generated.
  additionalProperties: false

rotate-client-password:
  description: |
    Give the users of a related client new passwords, through its secrets. The old
    ones stop working at once. Run it on the leader.
  params:
    application:
      type: string
      description: The client, as juju status names it.
  required: [application]
  additionalProperties: false

rotate-ca:
  description: |
    Replace the charm's own CA with no restart: trust both, issue anew, drop the old.
    It returns at once, and juju status shows the stage. Run it on the leader, and in a
    large deployment on that of the main application.
  params:
    grace:
      type: string
      description: |
        How long clients have both CAs before any certificate changes, from 0s to 720h.
        If left out, 1m. Run the action again with another to change it during that wait.
  additionalProperties: false

set-tls-private-key:
  description: |
    Give this unit's node another private key, and a certificate for it, with no restart.
    A key that is malformed, too weak or wrongly encrypted is refused.
  params:
    category:
      type: string
      description: unit-http or unit-transport. app-admin is refused, as the administrator has no lasting key.
    key:
      type: string
      description: |
        A key of RSA with 2048 to 8192 bits, or of ECDSA on P-256, P-384 or P-521, as PEM or
        as base64 of PEM. It is kept at each renewal. If left out, one is generated now and at each renewal.
    password:
      type: string
      description: The password of an encrypted key.
  required: [category]
  additionalProperties: false

list-plugins:
  description: Show each plugin's state, where it comes from, and what is pending.
  additionalProperties: false

plan:
  description: |
    Show what new values of the options plugins, settings, objects, files and
    jvm_options would change, and whether each change is live, needs a restart or is
    refused. It names every mistake, and changes nothing.
  params:
    plugins:
      type: string
      description: The proposed plugins option. If left out, the current one.
    settings:
      type: string
      description: The proposed settings option. If left out, the current one.
    objects:
      type: string
      description: The proposed objects option. If left out, the current one.
    files:
      type: string
      description: The proposed files option. If left out, the current one.
    jvm-options:
      type: string
      description: The proposed jvm_options option. If left out, the current one.
  additionalProperties: false

diagnose:
  description: |
    Say what is wrong with the application, worst first, each with its evidence and a
    command. It changes nothing. Only the leader sees the statuses of the other units.
  params:
    output:
      type: string
      default: text
      enum: [text, json]
      description: The format of the findings.
  additionalProperties: false

status-detail:
  description: Show the status of every part of this unit.
  additionalProperties: false

restart:
  description: |
    Restart every node, one at a time. Changes that a node once failed to boot
    with get another try. Run it on the leader.
  params:
    force:
      type: boolean
      default: false
      description: Whether to let one node of a roll that is held go against the restart rules, in place of starting a roll. The result says what that risks.
  additionalProperties: false

create-backup:
  description: Back up the cluster to the related store.
  params:
    wait:
      type: boolean
      default: true
      description: Whether to wait until the backup is complete.
  additionalProperties: false

list-backups:
  description: List the backups in the related store.
  params:
    output:
      type: string
      default: table
      enum: [table, json]
      description: The format of the list.
  additionalProperties: false

restore:
  description: Restore a backup, or parts of it. What the backup lacks stays, as do settings, the admin user, related clients and declared objects.
  params:
    backup-id:
      type: string
      description: The backup, as list-backups shows it.
    include:
      type: string
      default: data
      description: Comma list of data, templates, pipelines, security and dashboards, or all.
    dry-run:
      type: boolean
      default: false
      description: List what would be created and replaced, and restore nothing.
    indices:
      type: string
      default: "*"
      description: |
        Comma list of the indices and data streams to restore. "*" matches any text, and a leading "-" leaves out.
        An index that exists is replaced. Audit and query logs come only if a term starts with their name.
    rename-pattern:
      type: string
      description: Regular expression for the names to change, such as "(.+)". A restore with a rename replaces nothing.
    rename-replacement:
      type: string
      description: What a match of rename-pattern becomes, such as "restored-$1".
    aliases:
      type: boolean
      default: true
      description: Whether indices get the aliases that they had in the backup. A restore with a rename brings none.
  required: [backup-id]
  additionalProperties: false

delete-backup:
  description: Delete one backup for good.
  params:
    backup-id:
      type: string
      description: The backup, as list-backups shows it.
  required: [backup-id]
  additionalProperties: false

claim-backups:
  description: Make this cluster the one that writes to a path which holds another cluster's backups.
  additionalProperties: false

pre-upgrade-check:
  description: |
    Check that the cluster can lose a node, and have the next juju refresh replace
    only the highest unit. If it fails, a refresh replaces no running node until
    the cause has gone. Run it on the leader. It needs juju trust.
  params:
    same-major:
      type: boolean
      default: false
      description: Whether the refresh stays on OpenSearch 2.x, so that indices need not be fit for 3.x.
  additionalProperties: false

resume-upgrade:
  description: Refresh the other units, one at a time, once the first is back. Run it on a refreshed unit, or on the leader.
  params:
    force:
      type: boolean
      default: false
      description: Whether the next unit goes even if the restart rules refuse. That can make data unavailable.
  additionalProperties: false

force-refresh-start:
  description: |
    Start this unit's node although its version is a downgrade or skips a major
    version. It holds for this unit and version only, and can lose the unit's data.
  additionalProperties: false
