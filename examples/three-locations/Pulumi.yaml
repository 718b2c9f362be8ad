name: three-locations
description: One autoscaled node group, spread over three locations
runtime: nodejs
main: index.ts
