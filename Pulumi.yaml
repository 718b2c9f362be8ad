name: quickstart
description: A group of k3s workers on Hetzner Cloud, or on the simulator
runtime: nodejs
main: examples/quickstart/index.ts
