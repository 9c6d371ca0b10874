# Values for Crossplane's Helm chart.
# At every poll Crossplane spends three requests on each Usage, of which a cluster has up to 40. Its default of a
# minute makes that most of a settled hub's load. Composites do not use this interval, and deletions do not wait for it.
args: [--poll-interval=10m]
provider:
  # The Configurations activate the kinds that they need. The chart's default is all of them, and then
  # provider-opentofu may run two cleaners, each of which deletes the other's work folders.
  defaultActivations: []
# On OpenShift, which chooses the ids itself. Elsewhere these do no harm.
securityContextCrossplane: {runAsUser: null, runAsGroup: null}
securityContextRBACManager: {runAsUser: null, runAsGroup: null}
