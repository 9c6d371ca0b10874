# Gives provider-slipway the tokens that a ProviderConfig's workloadIdentity and webIdentity present, at the default
# paths of --azure-token-file and --aws-token-file. The kubelet renews them, and no cloud's webhook is needed.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: DeploymentRuntimeConfig, name: provider-slipway}
    patch: |
      - op: add
        path: /spec/deploymentTemplate/spec/template/spec/volumes
        value:
          - name: azure-identity-token
            projected:
              sources:
                - serviceAccountToken: {path: azure-identity-token, audience: "api://AzureADTokenExchange"}
          - name: aws-iam-token
            projected:
              sources:
                - serviceAccountToken: {path: token, audience: sts.amazonaws.com}
      - op: add
        path: /spec/deploymentTemplate/spec/template/spec/containers/0/volumeMounts
        value:
          - {name: azure-identity-token, mountPath: /var/run/secrets/azure/tokens, readOnly: true}
          - {name: aws-iam-token, mountPath: /var/run/secrets/eks.amazonaws.com/serviceaccount, readOnly: true}
