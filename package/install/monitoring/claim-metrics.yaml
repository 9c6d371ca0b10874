# A kube-state-metrics for the claims alone, since OpenShift's own cannot be configured.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: slipway-claim-metrics
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: slipway-claim-metrics}
  template:
    metadata:
      labels: {app.kubernetes.io/name: slipway-claim-metrics}
    spec:
      serviceAccountName: slipway-claim-metrics
      # The image runs as nobody, by name, which runAsNonRoot would refuse.
      securityContext:
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: kube-state-metrics
          image: registry.k8s.io/kube-state-metrics/kube-state-metrics:v2.17.0
          args:
            - --custom-resource-state-only
            - --custom-resource-state-config-file=/etc/claim-metrics/config.yaml
          ports:
            - {name: metrics, containerPort: 8080}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          resources:
            requests: {cpu: 10m, memory: 128Mi}
            limits: {memory: 512Mi}
          volumeMounts:
            - {name: config, mountPath: /etc/claim-metrics}
      volumes:
        - name: config
          configMap: {name: slipway-claim-metrics}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: slipway-claim-metrics
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: slipway:claim-metrics
rules:
  - apiGroups: [crossplane.redhat-cop.com]
    resources: [aros, rosas]
    verbs: [list, watch]
  # It reports on a kind only once it has seen the CRD.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: slipway:claim-metrics
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: slipway:claim-metrics
subjects:
  - kind: ServiceAccount
    name: slipway-claim-metrics
