name: k3s-cluster
description: A k3s cluster on Hetzner Cloud from nothing, with fixed workers and a CI pool
runtime: nodejs
main: index.ts
