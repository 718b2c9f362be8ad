apiVersion: v2
name: cluster-autoscaler
description: A stand-in for tests. It reads the upstream chart's values, as far as this package sets them.
version: 0.0.1
