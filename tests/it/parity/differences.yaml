# Every way in which the provider's writes may differ from the plugins'.
#
# request: the stage, and the kind of request.
# fields:  JSON pointers, of which each covers all that is under it, or ?parameters. "" is the whole request.
# by:      who sends it: Plugin, Provider, or Both with different values.
differences:
  - service: Iam
    request: Create CreateRole
    fields: [/MaxSessionDuration, /Path]
    by: Plugin
    why: The plugin spells out the defaults of IAM, which are 3600 and "/".

  - service: Azure
    request: Create PUT
    fields: &version ["?api-version"]
    by: Both
    why: &newer-api The plugins' versions of the API have no managed identities, and the provider uses one version for all.
  - {service: Azure, request: Update PATCH, fields: *version, by: Both, why: *newer-api}
  - {service: Azure, request: Rotation PATCH, fields: *version, by: Both, why: *newer-api}
  - {service: Azure, request: Delete DELETE, fields: *version, by: Both, why: *newer-api}
  - service: Azure
    request: Create PUT
    fields: [/name]
    by: Plugin
    why: The name is in the path, and the API's specification marks the field as read-only.
  - service: Azure
    request: Create PUT
    fields: [/properties/masterProfile/diskEncryptionSetId, /properties/workerProfiles/0/diskEncryptionSetId]
    by: Plugin
    why: Without a key, the plugin sends an empty string, which means the same as no field.

  - service: ClusterManager
    request: Create POST clusters
    fields: [/htpasswd/users/items/0/hashed_password]
    by: Both
    why: Each hash has a random salt.
  - service: ClusterManager
    request: Create POST clusters
    fields: [/properties/rosa_tf_commit, /properties/rosa_tf_version]
    by: Plugin
    why: They tell Red Hat which build of its plugin made the cluster.
  - service: ClusterManager
    request: Create POST clusters
    fields:
      - /properties/slipway_build
      - /properties/slipway_compute_machine_type
      - /properties/slipway_replicas
      - /properties/slipway_worker_disk_size
    by: Plugin
    why: The module's own notes, with which it takes up a cluster that is missing from its state.
  - service: ClusterManager
    request: Create POST clusters
    fields: [/properties/slipway_admin]
    by: Provider
    why: After a lost reply, this mark tells the provider which password the cluster was created with.
  - service: ClusterManager
    request: Create POST clusters
    fields: [/ingresses]
    by: Provider
    why: &private-ingress The provider asks for a private ingress with the cluster. The plugin can only change it after the install.
  - {service: ClusterManager, request: Create PATCH clusters/*/ingresses/*, fields: [""], by: Plugin, why: *private-ingress}
  - service: ClusterManager
    request: Create PATCH clusters/*/delete_protection
    fields: [""]
    by: Provider
    why: &protection Only the provider also protects the cluster from deletion in the cluster manager.
  - {service: ClusterManager, request: Delete PATCH clusters/*/delete_protection, fields: [""], by: Provider, why: *protection}
  - service: ClusterManager
    request: Create PATCH clusters/*/node_pools/*
    fields: [""]
    by: Plugin
    why: The plugin takes the first workers' pools into its state by writing back the values that they have.
  - service: ClusterManager
    request: Create POST clusters/*/node_pools
    fields: ["?fetchUserTagsOnly"]
    by: Plugin
    why: &reply-only The parameter only leaves Red Hat's own tags out of the reply.
  - {service: ClusterManager, request: Update PATCH clusters/*/node_pools/*, fields: ["?fetchUserTagsOnly"], by: Plugin, why: *reply-only}
  - service: ClusterManager
    request: Update PATCH clusters/*/node_pools/*
    fields: [/aws_node_pool/instance_type, /aws_node_pool/kind, /kubelet_configs]
    by: Plugin
    why: The plugin repeats values that have not changed. Its empty list would also remove others' kubelet configs.
  - service: ClusterManager
    request: Update PATCH clusters/*
    fields: [""]
    by: Plugin
    why: After it has scheduled an upgrade, the plugin sends a patch that changes nothing.
  - service: ClusterManager
    request: Update POST clusters/*/control_plane_upgrade_policies
    fields: [/next_run]
    by: Both
    why: Each builder schedules the upgrade some minutes after its own request.
  - service: ClusterManager
    request: Update POST clusters/*/control_plane_upgrade_policies
    fields: [/upgrade_type]
    by: Provider
    why: The provider spells out the type that the path implies.
  - service: ClusterManager
    request: Delete DELETE clusters/*/node_pools/*
    fields: [""]
    by: Plugin
    why: OpenTofu destroys each pool before the cluster. The provider leaves them to the uninstall.
