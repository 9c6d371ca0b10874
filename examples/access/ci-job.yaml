# A pipeline's own way into the cluster of ../aro.yaml: it may edit one namespace, and never sees the admin password.
apiVersion: crossplane.redhat-cop.com/v1alpha1
kind: ClusterAccess
metadata:
  name: deploy
  namespace: payments
spec:
  clusterRef: {kind: Aro, name: ledger}
  role: edit
  namespaces: [shop]
  deliverTo:
    secretName: deploy-kubeconfig
    vault: true # for a pipeline that runs elsewhere; see external-secrets.yaml
---
# Runs on the hub. Its pod waits until the Secret has been delivered.
apiVersion: batch/v1
kind: Job
metadata:
  name: restart-storefront
  namespace: payments
spec:
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      containers:
        - name: restart
          image: registry.k8s.io/kubectl:v1.34.1
          command: [kubectl, --namespace=shop, rollout, restart, deployment/storefront]
          env:
            - {name: KUBECONFIG, value: /access/kubeconfig}
          # A whole folder, without subPath, so that each renewed token reaches a long job.
          volumeMounts:
            - {name: access, mountPath: /access, readOnly: true}
      volumes:
        - name: access
          secret: {secretName: deploy-kubeconfig}
