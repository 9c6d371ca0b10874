# Values for Crossplane's Helm chart.
provider:
  # The Configurations activate the kinds that they need. The chart's default is all of them, and then
  # provider-opentofu v1.0.2 runs two cleaners, each of which deletes the other's work folders.
  defaultActivations: []
# On OpenShift, which chooses the ids itself. Elsewhere these do no harm.
securityContextCrossplane: {runAsUser: null, runAsGroup: null}
securityContextRBACManager: {runAsUser: null, runAsGroup: null}
