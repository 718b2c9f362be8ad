image:
  repository: example.invalid/cluster-autoscaler
