name: workers-yaml
description: A group of k3s workers on Hetzner Cloud, in YAML
runtime: yaml

config: # The group reads hcloud:token, or HCLOUD_TOKEN, itself.
  kubeconfig:
    type: string
    secret: true
  server:
    type: string
  token:
    type: string
    secret: true

resources:
  workers:
    type: hcloud-nodegroup:NodeGroup
    properties:
      cluster:
        name: example
        kubeconfig: ${kubeconfig}
        kubernetesVersion: 1.34.3 # No newer than your control plane.
        bootstrap:
          k3s:
            server: ${server}
            token: ${token}
      serverType: cpx32 # Change it, and `pulumi up` replaces the servers.
      location: nbg1
      minSize: 2
      nodeLabels:
        node-role.kubernetes.io/worker: "true"
      rollingUpdate:
        maxSurge: 50%

outputs:
  groupId: ${workers.groupId}
  servers: ${workers.servers}
