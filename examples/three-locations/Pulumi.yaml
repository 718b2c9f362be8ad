name: three-locations
description: One node group in each of three locations, under one autoscaler
runtime: nodejs
main: index.ts
