images:
  - {group: pkg.crossplane.io, path: spec/package}
