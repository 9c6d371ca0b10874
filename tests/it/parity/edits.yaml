# What is changed in an example's spec once its cluster runs. An Aro claim also gets a new client secret.
# Both builders then delete these clusters. The others stay, and are adopted.
aro.yaml:
  tags: {cost-centre: "4711"}
claims/rosa-production.yaml:
  version: 4.19.21
  machinePools:
    apps: null
    gpu: {count: 3}
