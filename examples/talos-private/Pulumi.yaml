name: talos-private
description: Talos workers that join an existing cluster over its private network
runtime: nodejs
main: index.ts
