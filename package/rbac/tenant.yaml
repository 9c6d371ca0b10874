# Bind these with a RoleBinding in the team's namespace. The edit roles that Crossplane generates include /status, and
# whoever writes a claim's status can get an edit of a fixed field past the API server.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: slipway:tenant
rules:
  - apiGroups: [crossplane.redhat-cop.com]
    resources: [aros, rosas, clusteraccesses]
    verbs: [get, list, watch, create, update, patch, delete]
  # A claim names a Secret beside it: ARO's service principal, or ROSA's admin. A grant is delivered to one.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch, create, update, patch, delete]
  # Warnings about a claim, as kubectl describe shows them.
  - apiGroups: ["", events.k8s.io]
    resources: [events]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: slipway:viewer
rules:
  # A claim holds no secret.
  - apiGroups: [crossplane.redhat-cop.com]
    resources: [aros, rosas, clusteraccesses]
    verbs: [get, list, watch]
  - apiGroups: ["", events.k8s.io]
    resources: [events]
    verbs: [get, list, watch]
